// multitensor.norm. The backward pass reads only the output, so the forward pass may run in place.
#include "launch.h"
#include "moments.h"

namespace {

enum { MOMENTS, SUMS };

template <int K>
Normaliser<1> normaliser_of(const Operand<K>& t) {
    return t.template total_on_tape<Moments<1>>(MOMENTS).template normaliser<K>();
}

template <int K>
void measure(const Operand<K>& t) {
    t.tape.template take_zeros<Moments<1>>(MOMENTS)->add(
        t.vectors, [x = t.x](Index i) INLINED { return Vecs<1>{next(x, i)}; });
}

template <int K>
void normalise(const Operand<K>& t) {
    const auto normaliser = normaliser_of(t);
    const Vec* x = t.x;
    Vec* out = t.out;
    for (Index i = 0, count = t.vectors; i < count; ++i) next(out, i) = normaliser({next(x, i)})[0];
}

template <int K>
void measure_gradient(const Operand<K>& t) {
    auto& sums = *t.passing.template take_zeros<Vecs<2>>(SUMS);
    for_tiles(t.vectors, [&](Index first, Index count) {
        sums += sum_of(count, [g = t.g + first, n = t.out + first](Index i)
                                  INLINED { return Vecs<2>{next(g, i), g[i] * next(n, i)}; });
    });
}

template <int K>
void pass_back(const Operand<K>& t) {
    const auto means = t.template total_in_passing<Vecs<2>>(SUMS) / float(t.tensor.positions);
    const NormGradient<1> gradient{normaliser_of(t).scale, {folded<K>(means[0])}, {folded<K>(means[1])}};
    const Vec* n = t.out;
    Vec* g = t.g;
    for (Index i = 0, count = t.vectors; i < count; ++i) g[i] = gradient({next(g, i)}, {next(n, i)})[0];
}

void forward(const Launch& launch) { launch.for_pieces(EACH(measure), EACH(normalise)); }

void backward(const Launch& launch) { launch.for_pieces(EACH(measure_gradient), EACH(pass_back)); }

}  // namespace

EXPORT_KERNEL(norm, forward, backward)
