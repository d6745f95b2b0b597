// TorchNetwork.heads
#include "launch.h"
#include "linear.h"

namespace {

constexpr float LOGIT_BIAS_SCALE = 100, BEYOND_GRIDS = 1000;
enum { WEIGHT, BIAS };
using Weight = Linear<16, 2>;

// One example's part of a head.
struct Part {
    int tensor, head;
    Index example, first, rows, first_in_head;
    float bias_scale;
};

template <class F>
void for_parts(const Plan& plan, F f) {
    const Index coloured = plan.length[C] * plan.cells, height = plan.length[H], width = plan.length[W];
    for (Index e = 0; e < plan.length[E]; ++e) {
        f(Part{ECHW, 0, e, e * coloured, coloured, e * coloured + (e + 1) * plan.cells, LOGIT_BIAS_SCALE});
        f(Part{EH, 1, e, e * height, height, e * height, 1});
        f(Part{EW, 2, e, e * width, width, e * width, 1});
    }
}

void forward(const Launch& launch) {
    const Plan& plan = launch.plan;
    for_parts(plan, [&](const Part& p) {
        const std::int64_t* starts = launch.stage.weights[p.tensor];
        const float* bias = launch.pass.theta + starts[BIAS];
        float* y = launch.pass.heads[p.head] + 2 * p.first_in_head;
        Weight(launch.pass.theta + starts[WEIGHT])
            .project(p.rows, far(launch.stage.x[p.tensor] + p.first),
                     [&](Index i, const Vecs<1>& row) INLINED {
                         for (int side = 0; side < 2; ++side)
                             y[2 * i + side] = row[0][side] + p.bias_scale * bias[side];
                     });
        if (p.head == 0) return void(std::fill_n(y - 2 * plan.cells, 2 * plan.cells, 0.0f));  // black
        const std::int32_t* extent = plan.puzzle.extent + 4 * p.example + (p.head - 1);
        for (Index i = 2 * std::max(extent[0], extent[2]); i < 2 * p.rows; ++i) y[i] -= BEYOND_GRIDS;
    });
}

// The first kernel of a backward pass, so it starts every tensor's gradient.
void backward(const Launch& launch) {
    const Plan& plan = launch.plan;
    launch.plan.team->run(plan.pieces.size(), [&](int job, int) {
        const Piece& piece = plan.pieces[plan.largest_first[job]];
        const int width = plan.tensors[piece.tensor].vectors_a_site();
        std::memset(launch.stage.g[piece.tensor] + piece.first * width, 0, piece.sites * width * sizeof(Vec));
    });
    for_parts(plan, [&](const Part& p) {
        const std::int64_t* starts = launch.stage.weights[p.tensor];
        const float* dy = launch.pass.d_heads[p.head] + 2 * p.first_in_head;
        const Weight weight(launch.pass.theta + starts[WEIGHT]);
        Weight d_weight{};
        for_tiles(p.rows, [&](Index first, Index count) {
            auto pair = [from = dy + 2 * first](Index i) INLINED {
                return Vecs<1>{shuffled(splat(from[2 * i]), splat(from[2 * i + 1]),
                                        [](int l) { return l % 2 * LANES + l; })};
            };
            add_gradients(weight, count, launch.stage.x[p.tensor] + p.first + first, pair,
                          launch.stage.g[p.tensor] + p.first + first, d_weight);
        });
        d_weight.add_to(launch.pass.d_theta + starts[WEIGHT]);
        double sums[2] = {};
        for (Index r = 0; r < p.rows; ++r) sums[0] += dy[2 * r], sums[1] += dy[2 * r + 1];
        for (int side = 0; side < 2; ++side)
            launch.pass.d_theta[starts[BIAS] + side] += p.bias_scale * sums[side];
    });
}

}  // namespace

EXPORT_KERNEL(heads, forward, backward)
