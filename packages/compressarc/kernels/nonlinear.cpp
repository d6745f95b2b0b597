// layers.nonlinear. The backward pass computes the hidden layer again, which is cheaper than storing it.
#include <initializer_list>

#include "plan.h"
#include "products.h"

namespace {

constexpr int N = 16;

// 1 + e^−a for one row, as 2^k · 2^f. A sigmoid needs no second part of ln 2, which saves a fifth of `exp`.
INLINE Row<N> sigmoid_denominator(Row<N> a) {
    auto each = [](auto f) INLINED { return Row<N>::of(f); };
    using Vector = Row<N>::Vector;
    using VectorBits = std::conditional_t<Row<N>::wide, WideBits, Bits>;
    const auto x = each([&](int j) INLINED { return min(Vector{} + 87.0f, max(Vector{} - 87.0f, a.v[j])); });
    const auto rounded = each([&](int j) INLINED { return ROUNDER - x.v[j] * LOG2_E; });
    const auto f = each([&](int j) INLINED { return (ROUNDER - rounded.v[j]) - x.v[j] * LOG2_E; });
    // 2^f for |f| ≤ 1/2, minimax in relative error
    auto p = each([](int) INLINED { return Vector{} + 0.00132647333f; });
    UNROLL
    for (float c : {0.00967151264f, 0.0555073372f, 0.240222421f, 0.693146978f, 1.0f})
        p = each([&](int j) INLINED { return p.v[j] * f.v[j] + c; });
    return each([&](int j) INLINED { return p.v[j] * (Vector)((VectorBits)rounded.v[j] << 23) + 1.0f; });
}

template <int K>
void forward_tensor(const Operand& t) {
    for_tiles(t.rows, [&](Index first, Index rows) {
        const float* x = t.x + first * K;
        alignas(64) float hidden[TILE * N];
        project<K, N>(x, rows, t.weight(IN), hidden);
        for (Index r = 0; r < rows; ++r) {
            const auto a = Row<N>::at(hidden, r);
            (a / sigmoid_denominator(a)).put(hidden, r);
        }
        add_product<N, K>(x, hidden, rows, t.weight(OUT), t.out + first * K);
    });
}

template <int K>
void backward_tensor(const Operand& t) {
    const Transposed<N, K> out_transposed(t.weight(OUT));
    const ProjectionGradient<K, N> input(t.weight(IN), t.d_weight(IN));
    alignas(64) float d_out_transposed[K * N] = {};
    for_tiles(t.rows, [&](Index first, Index rows) {
        const float* x = t.x + first * K;
        float* g = t.g + first * K;
        alignas(64) float hidden[TILE * N], d_hidden[TILE * N];
        project<K, N>(x, rows, t.weight(IN), hidden);
        // A short loop for the sigmoid alone lets the processor overlap its long chains across rows.
        const auto one = Row<N>::of([](int) { return Row<N>::Vector{} + 1.0f; });
        for (Index r = 0; r < rows; ++r) (one / sigmoid_denominator(Row<N>::at(hidden, r))).put(d_hidden, r);
        multiply<K, N>(g, rows, out_transposed, [&](Index r, Row<N> d_silu) INLINED {
            const auto sigmoid = Row<N>::at(d_hidden, r), silu = Row<N>::at(hidden, r) * sigmoid;
            silu.put(hidden, r);
            (d_silu * (sigmoid + silu * (one - sigmoid))).put(d_hidden, r);
        });
        add_outer<K, N>(g, hidden, rows, d_out_transposed);
        input.add(x, d_hidden, rows, g);
    });
    add_floats<N * K>(t.d_weight(OUT), Transposed<K, N>(d_out_transposed));
}

void forward(const Stage& stage, const Pass& pass) {
    for_operands(stage, pass, [](const Operand& t, auto K) { forward_tensor<K>(t); });
}

void backward(const Stage& stage, const Pass& pass) {
    for_operands(stage, pass, [](const Operand& t, auto K) { backward_tensor<K>(t); });
}

}  // namespace

EXPORT_KERNEL(nonlinear, forward, backward)
