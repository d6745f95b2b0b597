// TorchNetwork.heads
#include <algorithm>

#include "plan.h"
#include "products.h"

namespace {

constexpr int K = 16;
constexpr float LOGIT_BIAS_SCALE = 100, BEYOND_GRIDS = 1000;
enum { WEIGHT, BIAS };

// f(operand, head, first row of x, first row of the head, rows, the bias's scale), for each example.
template <class F>
void for_examples(const Stage& stage, const Pass& pass, F f) {
    const Plan& plan = *stage.plan;
    const Operand colours(stage, pass, ECHW), rows(stage, pass, EH), columns(stage, pass, EW);
    const Index coloured = plan.length[C] * plan.cells, height = plan.length[H], width = plan.length[W];
    for (Index e = 0; e < plan.length[E]; ++e) {
        f(colours, 0, e * coloured, e * coloured + (e + 1) * plan.cells, coloured, LOGIT_BIAS_SCALE);
        f(rows, 1, e * height, e * height, height, 1.0f);
        f(columns, 2, e * width, e * width, width, 1.0f);
    }
}

void forward(const Stage& stage, const Pass& pass) {
    const Plan& plan = *stage.plan;
    for_examples(stage, pass, [&](const Operand& t, int head, Index from, Index to, Index rows, float scale) {
        float* y = pass.heads[head] + 2 * to;
        project_to_pair<K>(t.x + from * K, rows, t.weight(WEIGHT), y);
        const float bias[2] = {scale * t.weight(BIAS)[0], scale * t.weight(BIAS)[1]};
        for (Index r = 0; r < rows; ++r) y[2 * r] += bias[0], y[2 * r + 1] += bias[1];

        if (head == 0) return void(std::fill_n(y - 2 * plan.cells, 2 * plan.cells, 0.0f));  // black
        const std::int32_t* extent = plan.puzzle.extent + 4 * (from / rows) + (head - 1);
        for (Index i = 2 * std::max(extent[0], extent[2]); i < 2 * rows; ++i) y[i] -= BEYOND_GRIDS;
    });
}

// The first kernel of a backward pass, so it starts every tensor's gradient.
void backward(const Stage& stage, const Pass& pass) {
    for (int s = 0; s < TENSORS; ++s)
        std::fill_n(stage.g[s], stage.plan->shape[s].rows * stage.plan->shape[s].channels, 0.0f);
    for_examples(stage, pass, [&](const Operand& t, int head, Index from, Index to, Index rows, float scale) {
        const float* dy = pass.d_heads[head] + 2 * to;
        ProjectionGradient<K, 2>(t.weight(WEIGHT), t.d_weight(WEIGHT))
            .add(t.x + from * K, dy, rows, t.g + from * K);
        double sums[2] = {};
        for (Index r = 0; r < rows; ++r) sums[0] += dy[2 * r], sums[1] += dy[2 * r + 1];
        for (int side = 0; side < 2; ++side) t.d_weight(BIAS)[side] += scale * sums[side];
    });
}

}  // namespace

EXPORT_KERNEL(heads, forward, backward)
