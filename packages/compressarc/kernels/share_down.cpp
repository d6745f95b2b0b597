// layers.share_down
#include <optional>

#include "sharing.h"

namespace {

constexpr int N = 8, K = 8;

// The weight of a position of the largest tensor in the average over each of its axes.
struct Averaging {
    float over_colours;
    const float *over_rows, *over_columns;

    explicit Averaging(const Plan& plan)
        : over_colours(1.0f / plan.length[C]), over_rows(plan.averaging_over[H]),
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

// In the last layer the tensors without rows or columns take no part, and count as zero.
void clear_unused(const Stage& stage, float* const* y) {
    for (int s = 0; s < LARGEST; ++s)
        if (stage.weights[s][IN] < 0) std::fill_n(y[s], stage.plan->shape[s].rows * N, 0.0f);
}

void forward(const Stage& stage, const Pass& pass) {
    Plan& plan = *stage.plan;
    Projections<N> sums(plan, *stage.tape, TENSORS);

    const Operand t(stage, pass, LARGEST);
    const Index width = plan.length[W];
    Moments<N> moments;
    sums.clear_faces(plan.scratch);
    sums.faces.for_line_tiles(t.rows, [&](Index line, Index lines) {
        float* y = sums.y[LARGEST] + (t.out ? line * width * N : 0);
        project<K, N>(t.x + line * width * K, lines * width, t.weight(IN), y);
        sums.faces.collect(line, lines, [=](Index r) INLINED { return Row<N>::at(y, r); }, Averaging(plan));
        if (t.out) moments.add(y, lines * width);
    });

    clear_unused(stage, sums.y);
    project_smaller<N>(stage, pass, sums.y);
    sums.descend(add_average);
    add_all_normed<N>(stage, pass, sums.y, moments);
}

void backward(const Stage& stage, const Pass& pass) {
    Plan& plan = *stage.plan;
    const Projections<N> normed(plan, *stage.tape, TENSORS);
    Projections<N> d(plan, plan.scratch, LARGEST);
    add_smaller_normed_backward<N>(stage, pass, normed.y, d.y);
    d.ascend(plan.scratch, add_average_backward);
    project_smaller_backward<N>(stage, pass, d.y);

    const Operand t(stage, pass, LARGEST);
    const Index width = plan.length[W];
    std::optional<NormedGradient<N, K>> output;
    if (t.out) output.emplace(t, normed.y[LARGEST], *stage.tape);
    const ProjectionGradient<K, N> input(t.weight(IN), t.d_weight(IN));
    d.faces.for_line_tiles(t.rows, [&](Index line, Index lines) {
        const Index first = line * width;
        alignas(32) float dy[TILE * N];
        if (output) output->apply(first, lines * width, dy);
        else std::fill_n(dy, lines * width * N, 0.0f);
        d.faces.spread(line, lines, [&](Index r, Row<N> back) INLINED { back.add_to(dy, r); }, Averaging(plan));
        input.add(t.x + first * K, dy, lines * width, t.g + first * K);
    });
}

}  // namespace

EXPORT_KERNEL(share_down, forward, backward)
