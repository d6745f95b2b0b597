// layers.share_down
#include "sharing.h"

namespace {

constexpr int N = 8, K = 8;

// The weight of a position of the largest tensor in the average over each of its axes.
struct Averaging {
    float over_colours;
    const float *over_rows, *over_columns;

    explicit Averaging(const Plan& plan)
        : over_colours(1.0f / plan.length[C]),
          over_rows(plan.averaging_over[H]),
          over_columns(plan.averaging_over[W]) {}

    INLINE Row<N> operator()(int face, const Line& line, Index place, Row<N> row) const {
        switch (face + C) {
            case C: return row * over_colours;
            case D: return row * 0.125f;
            case H: return row * over_rows[line.cell + place];
            default: return row * over_columns[line.cell + place];
        }
    }
};

void add_average(float* smaller, const float* larger, const Edge& edge) {
    const auto [outer, length, inner] = edge.along;
    const float* weights = edge.averaging.data();
    for (Index o = 0; o < outer; ++o)
        for (Index i = 0; i < inner; ++i) {
            auto sum = Row<N>::at(smaller, o * inner + i);
            for (Index k = 0, r = o * length * inner + i; k < length; ++k, r += inner)
                sum = sum + Row<N>::at(larger, r) * weights[r];
            sum.put(smaller, o * inner + i);
        }
}

void add_average_backward(float* larger, const float* smaller, const Edge& edge) {
    const auto [outer, length, inner] = edge.along;
    const float* weights = edge.averaging.data();
    for (Index o = 0, r = 0; o < outer; ++o)
        for (Index k = 0; k < length; ++k)
            for (Index i = 0; i < inner; ++i, ++r)
                (Row<N>::at(smaller, o * inner + i) * weights[r]).add_to(larger, r);
}

void forward(const Stage& stage, const Pass& pass) {
    Plan& plan = *stage.plan;
    const Operand t(stage, pass, LARGEST);
    LargestFaces<N> averages(plan, plan.scratch);
    averages.clear();
    Moments<N> moments;
    for_line_tiles(t.shape, t.rows, [&](LineTile tile) {
        alignas(64) float y[TILE * N];
        project<K, N>(t.x + tile.first * K, tile.rows, t.weight(IN), y);
        averages.collect(
            tile, [&](Index r) INLINED { return Row<N>::at(y, r); }, Averaging(plan));
        if (t.out) moments.add(y, tile.rows);
    });
    if (t.out) {
        const auto normaliser = moments.normaliser();
        normaliser.put(stage.tape->take(normaliser.FLOATS));
        FoldedOutput<N>(t, normaliser).apply(t.x, t.rows, t.out);
    }

    Projections<N> sums(stage, pass, *stage.tape);
    sums.project_in();
    sums.descend(averages, add_average);
    sums.add_normed();
}

void backward(const Stage& stage, const Pass& pass) {
    Plan& plan = *stage.plan;
    const Operand t(stage, pass, LARGEST);
    const float* saved_normaliser = t.out ? stage.tape->take(Normaliser<N>::FLOATS) : nullptr;
    const Projections<N> normed(stage, pass, *stage.tape);
    Projections<N> d_sums(stage, pass, plan.scratch);
    LargestFaces<N> d_averages(plan, plan.scratch);
    d_sums.add_normed_backward(normed);
    d_sums.ascend(d_averages, add_average_backward);
    d_sums.project_in_backward();

    // Passes back what the averages are owed, added to the gradient that start(tile, dy) writes.
    auto finish = [&](auto start) {
        const ProjectionGradient<K, N> input(t.weight(IN), t.d_weight(IN));
        for_line_tiles(t.shape, t.rows, [&](LineTile tile) {
            alignas(64) float dy[TILE * N];
            start(tile, dy);
            d_averages.spread(
                tile, [&](Index r, Row<N> row) INLINED { row.add_to(dy, r); }, Averaging(plan));
            input.add(t.x + tile.first * K, dy, tile.rows, t.g + tile.first * K);
        });
    };
    if (!t.out) return finish([](LineTile tile, float* dy) { std::fill_n(dy, tile.rows * N, 0.0f); });

    FoldedSums<N> sums;
    for_tiles(t.rows, [&](Index first, Index rows) { sums.add(t.g + first * K, t.x + first * K, rows); });
    const auto normaliser = Normaliser<N>::at(saved_normaliser);
    const auto output = sums.gradient(t, normaliser);
    finish([&](LineTile tile, float* dy) {
        multiply<K, N>(t.x + tile.first * K, tile.rows, t.weight(IN),
                       [=](Index r, auto y) INLINED { normaliser(y).put(dy, r); });
        output.apply(t.g + tile.first * K, dy, tile.rows, dy);
    });
}

}  // namespace

EXPORT_KERNEL(share_down, forward, backward)
