// What share_up and share_down have in common. Each one's backward pass walks the other's forward path.
//
// Seventeen tensors exchange their projections in whole passes along the plan's edges. The largest holds
// most of the positions, and its passes are bound by memory. So its projection is never stored: it meets
// its four neighbours a tile at a time, through `Faces`.
#pragma once

#include "axes.h"
#include "normed_output.h"

// The faces of the largest tensor, with N channels.
template <int N>
struct LargestFaces : Faces<N, 4> {
    Index rows[4];

    LargestFaces(const Plan& plan, Workspace& memory) : Faces<N, 4>{plan.shape[LARGEST], {}} {
        for (int f = 0; f < 4; ++f) {
            rows[f] = this->shape.rows / this->shape.lengths[f];
            this->face[f] = memory.take(rows[f] * N);
        }
    }
    void clear() {
        for (int f = 0; f < 4; ++f) std::fill_n(this->face[f], rows[f] * N, 0.0f);
    }
};

// The smaller tensors' projections to N channels, or the gradients of those.
template <int N>
struct Projections {
    const Stage& stage;
    const Pass& pass;
    const Plan& plan;
    float* y[LARGEST];

    Projections(const Stage& stage, const Pass& pass, Workspace& memory)
        : stage(stage), pass(pass), plan(*stage.plan) {
        for (int s = 0; s < LARGEST; ++s) y[s] = memory.take(plan.shape[s].rows * N);
    }

    // y = x @ in. A tensor that takes no part in the last layer counts as zero.
    void project_in() {
        for (int s = 0; s < LARGEST; ++s)
            if (stage.weights[s][IN] < 0) clear(s);
        for_smaller([&](const Operand& t, auto K) { project<K, N>(t.x, t.rows, t.weight(IN), y[t.s]); });
    }

    void project_in_backward() const {
        for_smaller([&](const Operand& t, auto K) {
            ProjectionGradient<K, N>(t.weight(IN), t.d_weight(IN)).add(t.x, y[t.s], t.rows, t.g);
        });
    }

    // out = x + norm(y) @ out. Leaves norm(y) in y.
    void add_normed() {
        for_smaller([&](const Operand& t, auto K) {
            if (t.out) ::add_normed<N, K>(t, y[t.s], *stage.tape);
        });
    }

    void add_normed_backward(const Projections& normed) {
        for (int s = 0; s < LARGEST; ++s)
            if (!stage.out[s]) clear(s);
        for_smaller([&](const Operand& t, auto K) {
            if (t.out) ::add_normed_backward<N, K>(t, normed.y[t.s], y[t.s], *stage.tape);
        });
    }

    // Adds each tensor to its supersets, and leaves in the faces what the largest is owed.
    template <class Add>
    void ascend(LargestFaces<N>& faces, Add add) {
        for (const Edge& edge : plan.edges)
            if (const int f = edge.axis - C; edge.larger == LARGEST)
                std::copy_n(y[edge.smaller], faces.rows[f] * N, faces.face[f]);
            else add(y[edge.larger], y[edge.smaller], edge);
    }

    // Adds each tensor to its subsets, given in the faces what the largest sends.
    template <class Sum>
    void descend(const LargestFaces<N>& faces, Sum sum) {
        for (auto edge = plan.edges.rbegin(); edge != plan.edges.rend(); ++edge)
            if (const int f = edge->axis - C; edge->larger == LARGEST)
                add_along<N>(y[edge->smaller], faces.face[f], {1, 1, faces.rows[f]});
            else sum(y[edge->smaller], y[edge->larger], *edge);
    }

  private:
    void clear(int s) { std::fill_n(y[s], plan.shape[s].rows * N, 0.0f); }

    template <class F>
    void for_smaller(F f) const {
        for_operands(stage, pass, f, LARGEST);
    }
};
