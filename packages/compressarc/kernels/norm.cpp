// multitensor.norm. The backward pass reads only the output, so the forward pass may run in place.
#include "moments.h"
#include "plan.h"

namespace {

template <int K>
void forward_tensor(const Operand& t, Workspace& tape) {
    Moments<K> moments;
    moments.add(t.x, t.rows);
    const auto normaliser = moments.normaliser();
    normaliser.put(tape.take(Normaliser<K>::FLOATS));
    normaliser.apply(t.x, t.rows, t.out);
}

template <int K>
void backward_tensor(const Operand& t, Workspace& tape) {
    const float* n = t.out;
    float* g = t.g;
    Totals<K> sum, correlation;
    for_tiles(t.rows, [&](Index first, Index rows) {
        sum.add_rows(g + first * K, rows);
        correlation.add(sum_over<K>(rows, [=](Index r, auto like) INLINED {
            return like.at(g + first * K, r) * like.next(n + first * K, r);
        }));
    });
    const auto scale = Normaliser<K>::at(tape.take(Normaliser<K>::FLOATS)).scale;
    const NormGradient<K> gradient{scale, sum.over(t.rows), correlation.over(t.rows)};
    for_rows<K>(t.rows,
                [=](Index r, auto like) INLINED { gradient(like.next(g, r), like.next(n, r)).put(g, r); });
}

void forward(const Stage& stage, const Pass& pass) {
    for_operands(stage, pass, [&](const Operand& t, auto K) { forward_tensor<K>(t, *stage.tape); });
}

void backward(const Stage& stage, const Pass& pass) {
    for_operands(stage, pass, [&](const Operand& t, auto K) { backward_tensor<K>(t, *stage.tape); });
}

}  // namespace

EXPORT_KERNEL(norm, forward, backward)
