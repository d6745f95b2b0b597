// layers.nonlinear. The backward pass computes the hidden layer again, which is cheaper than storing it.
#include "plan.h"
#include "products.h"

namespace {

constexpr int N = 16;

template <int K>
void forward_tensor(const Operand& t) {
    for_tiles(t.rows, [&](Index first, Index rows) {
        const float* x = t.x + first * K;
        alignas(32) float hidden[TILE * N];
        project<K, N>(x, rows, t.weight(IN), hidden);
        for (Index i = 0; i < rows * N; i += 8) {
            const V a = load(hidden + i);
            store(hidden + i, a / (1.0f + exp(-a)));
        }
        add_product<N, K>(x, hidden, rows, t.weight(OUT), t.out + first * K);
    });
}

template <int K>
void backward_tensor(const Operand& t) {
    const Transposed<N, K> out_transposed(t.weight(OUT));
    const ProjectionGradient<K, N> input(t.weight(IN), t.d_weight(IN));
    for_tiles(t.rows, [&](Index first, Index rows) {
        const float* x = t.x + first * K;
        float* g = t.g + first * K;
        alignas(32) float hidden[TILE * N], d_hidden[TILE * N];
        project<K, N>(x, rows, t.weight(IN), hidden);
        project<K, N>(g, rows, out_transposed, d_hidden);
        for (Index i = 0; i < rows * N; i += 8) {
            const V a = load(hidden + i), sigmoid = 1.0f / (1.0f + exp(-a)), silu = a * sigmoid;
            store(hidden + i, silu);
            store(d_hidden + i, load(d_hidden + i) * (sigmoid + silu * (1.0f - sigmoid)));
        }
        add_outer<N, K>(hidden, g, rows, t.d_weight(OUT));
        input.add(x, d_hidden, rows, g);
    });
}

void forward(const Stage& stage, const Pass& pass) {
    for_operands(stage, pass, [](const Operand& t, auto K) { forward_tensor<K>(t); });
}

void backward(const Stage& stage, const Pass& pass) {
    for_operands(stage, pass, [](const Operand& t, auto K) { backward_tensor<K>(t); });
}

}  // namespace

EXPORT_KERNEL(nonlinear, forward, backward)
