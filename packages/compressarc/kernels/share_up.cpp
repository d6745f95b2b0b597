// layers.share_up
#include "sharing.h"

namespace {

constexpr int N = 16, K = 8;

// The largest tensor's sum, on some of its lines.
void largest_sum(const Operand& t, const LargestFaces<N>& heard, LineTile tile, float* y) {
    project<K, N>(t.x + tile.first * K, tile.rows, t.weight(IN), y);
    heard.spread(tile, [=](Index r, Row<N> row) INLINED { row.add_to(y, r); });
}

void forward(const Stage& stage, const Pass& pass) {
    Plan& plan = *stage.plan;
    Projections<N> sums(stage, pass, *stage.tape);
    LargestFaces<N> heard(plan, *stage.tape);
    sums.project_in();
    sums.ascend(heard, [](float* larger, const float* smaller, const Edge& edge) {
        add_along<N>(larger, smaller, edge.along);
    });
    sums.add_normed();

    const Operand t(stage, pass, LARGEST);
    Moments<N> moments;
    for_line_tiles(t.shape, t.rows, [&](LineTile tile) {
        alignas(64) float y[TILE * N];
        largest_sum(t, heard, tile, y);
        moments.add(y, tile.rows);
    });
    const auto normaliser = moments.normaliser();
    normaliser.put(stage.tape->take(normaliser.FLOATS));

    const FoldedOutput<N> output(t, normaliser);
    LargestFaces<K> updates(plan, plan.scratch);
    for (int f = 0; f < 4; ++f) project<N, K>(heard.face[f], heard.rows[f], output.scaled, updates.face[f]);
    for_line_tiles(t.shape, t.rows, [&](LineTile tile) {
        float* out = t.out + tile.first * K;
        output.apply(t.x + tile.first * K, tile.rows, out);
        updates.spread(tile, [=](Index r, Row<K> update) INLINED { update.add_to(out, r); });
    });
}

NormedGradient<N, K> largest_gradient(const Operand& t, Plan& plan, const LargestFaces<N>& heard,
                                      const Normaliser<N>& normaliser) {
    FoldedSums<N> sums;
    LargestFaces<K> d_updates(plan, plan.scratch);
    d_updates.clear();
    for_line_tiles(t.shape, t.rows, [&](LineTile tile) {
        const float* g = t.g + tile.first * K;
        sums.add(g, t.x + tile.first * K, tile.rows);
        d_updates.collect(tile, [=](Index r) INLINED { return Row<K>::at(g, r); });
    });
    for (int f = 0; f < 4; ++f)
        for_tiles(heard.rows[f], [&](Index first, Index rows) {
            add_outer<K, N>(d_updates.face[f] + first * K, heard.face[f] + first * N, rows, sums.g_by_more);
        });
    return sums.gradient(t, normaliser);
}

void backward(const Stage& stage, const Pass& pass) {
    Plan& plan = *stage.plan;
    const Projections<N> normed(stage, pass, *stage.tape);
    const LargestFaces<N> heard(plan, *stage.tape);
    Projections<N> d_sums(stage, pass, plan.scratch);
    d_sums.add_normed_backward(normed);

    const Operand t(stage, pass, LARGEST);
    const auto normaliser = Normaliser<N>::at(stage.tape->take(Normaliser<N>::FLOATS));
    const auto output = largest_gradient(t, plan, heard, normaliser);
    const ProjectionGradient<K, N> input(t.weight(IN), t.d_weight(IN));
    LargestFaces<N> d_heard(plan, plan.scratch);
    d_heard.clear();
    for_line_tiles(t.shape, t.rows, [&](LineTile tile) {
        float* g = t.g + tile.first * K;
        alignas(64) float y[TILE * N];  // the sum, then its norm, then its gradient
        largest_sum(t, heard, tile, y);
        normaliser.apply(y, tile.rows, y);
        output.apply(g, y, tile.rows, y);
        d_heard.collect(tile, [&](Index r) INLINED { return Row<N>::at(y, r); });
        input.add(t.x + tile.first * K, y, tile.rows, g);
    });

    d_sums.descend(d_heard, [](float* smaller, const float* larger, const Edge& edge) {
        sum_along<N, true>(smaller, larger, edge.along);
    });
    d_sums.project_in_backward();
}

}  // namespace

EXPORT_KERNEL(share_up, forward, backward)
