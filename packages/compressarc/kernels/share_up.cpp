// layers.share_up
#include "sharing.h"

namespace {

constexpr int N = 16, K = 8;

void forward(const Stage& stage, const Pass& pass) {
    Plan& plan = *stage.plan;
    Projections<N> sums(plan, *stage.tape, TENSORS);
    project_smaller<N>(stage, pass, sums.y);
    sums.ascend(plan.scratch, [](float* larger, const float* smaller, const Edge& edge) {
        add_along<N>(larger, smaller, edge.along);
    });

    const Operand t(stage, pass, LARGEST);
    const Index width = plan.length[W];
    Moments<N> moments;
    sums.faces.for_line_tiles(t.rows, [&](Index line, Index lines) {
        float* y = sums.y[LARGEST] + line * width * N;
        project<K, N>(t.x + line * width * K, lines * width, t.weight(IN), y);
        sums.faces.spread(line, lines, [=](Index r, Row<N> heard) INLINED { heard.add_to(y, r); });
        moments.add(y, lines * width);
    });
    add_all_normed<N>(stage, pass, sums.y, moments);
}

void backward(const Stage& stage, const Pass& pass) {
    Plan& plan = *stage.plan;
    const Projections<N> normed(plan, *stage.tape, TENSORS);
    Projections<N> d(plan, plan.scratch, LARGEST);
    add_smaller_normed_backward<N>(stage, pass, normed.y, d.y);

    const Operand t(stage, pass, LARGEST);
    const Index width = plan.length[W];
    const NormedGradient<N, K> output(t, normed.y[LARGEST], *stage.tape);
    const ProjectionGradient<K, N> input(t.weight(IN), t.d_weight(IN));
    d.clear_faces(plan.scratch);
    d.faces.for_line_tiles(t.rows, [&](Index line, Index lines) {
        const Index first = line * width;
        alignas(32) float dy[TILE * N];
        output.apply(first, lines * width, dy);
        d.faces.collect(line, lines, [&](Index r) INLINED { return Row<N>::at(dy, r); });
        input.add(t.x + first * K, dy, lines * width, t.g + first * K);
    });

    d.descend([](float* smaller, const float* larger, const Edge& edge) {
        sum_along<N, true>(smaller, larger, edge.along);
    });
    project_smaller_backward<N>(stage, pass, d.y);
}

}  // namespace

EXPORT_KERNEL(share_up, forward, backward)
