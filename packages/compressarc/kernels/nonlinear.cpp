// layers.nonlinear. The backward pass computes the hidden layer again, which is cheaper than storing it.
#include "launch.h"
#include "linear.h"

namespace {

constexpr int N = 16;
enum { D_IN, D_OUT };

// 1 + e^−a, as 2^k · 2^f. A sigmoid needs no second part of ln 2, which saves a fifth of `exp`.
INLINE Vec sigmoid_denominator(const Vec& a) {
    const Vec x = min(splat(87), max(splat(-87), a));
    const Vec rounded = ROUNDER - x * LOG2_E, f = (ROUNDER - rounded) - x * LOG2_E;
    // 2^f for |f| ≤ 1/2, minimax in relative error
    const Vec high = 0.0555073372f + f * (0.00967151264f + f * 0.00132647333f);
    return (1.0f + f * (0.693146978f + f * (0.240222421f + f * high))) * power_of_two(rounded) + 1.0f;
}

template <int K>
void forward_piece(const Operand<K>& t) {
    using Hidden = typename Linear<K, N>::Hidden;
    const Linear<K, N> in(t.weight(IN));
    const OutLinear<K, N> out(t.weight(OUT));
    for_tiles(t.vectors, [&](Index first, Index count) {
        Hidden hidden[TILE];
        in.project(count, far(t.x + first), into(hidden));
        // A short loop for the sigmoid alone lets the processor overlap its long chains.
        for (Index i = 0; i < count; ++i)
            hidden[i] =
                Hidden::of([&](int h) INLINED { return hidden[i][h] / sigmoid_denominator(hidden[i][h]); });
        out.add_back(count, t.x + first, near(hidden), t.out + first);
    });
}

template <int K>
void backward_piece(const Operand<K>& t) {
    using Hidden = typename Linear<K, N>::Hidden;
    const Linear<K, N> in(t.weight(IN));
    const OutLinear<K, N> out(t.weight(OUT));
    auto& d_in = *t.passing.template take_zeros<Linear<K, N>>(D_IN);
    auto& d_out = *t.passing.template take_zeros<OutLinear<K, N>>(D_OUT);
    for_tiles(t.vectors, [&](Index first, Index count) {
        Hidden hidden[TILE], d_hidden[TILE];
        in.project(count, far(t.x + first), into(hidden));
        for (Index i = 0; i < count; ++i) {
            const Hidden a = hidden[i];
            const Hidden sigmoid =
                Hidden::of([&](int h) INLINED { return 1.0f / sigmoid_denominator(a[h]); });
            const Hidden silu = hidden[i] = a * sigmoid;
            d_hidden[i] = sigmoid + silu * (1.0f - sigmoid);
        }
        out.project(count, far(t.g + first),
                    [&](Index i, const Hidden& d_silu) INLINED { d_hidden[i] = d_hidden[i] * d_silu; });
        d_out.add_outer(count, near(t.g + first), near(hidden));
        add_gradients(in, count, t.x + first, near(d_hidden), t.g + first, d_in);
    });
}

template <int K>
void add_weights(const Operand<K>& t) {
    t.template total_in_passing<Linear<K, N>>(D_IN).add_to(t.d_weight(IN));
    t.template total_in_passing<OutLinear<K, N>>(D_OUT).add_to(t.d_weight(OUT));
}

void forward(const Launch& launch) { launch.for_pieces(EACH(forward_piece)); }

void backward(const Launch& launch) {
    launch.for_pieces(EACH(backward_piece));
    launch.for_tensors(EACH(add_weights));
}

}  // namespace

EXPORT_KERNEL(nonlinear, forward, backward)
