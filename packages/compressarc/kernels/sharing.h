// What share_up and share_down have in common. Each one's backward pass walks the other's forward path.
//
// Seventeen tensors exchange their projections in whole passes along the plan's edges. The largest holds
// most of the positions, so it meets its four neighbours in the walk that projects it, through `Faces`.
#pragma once

#include "axes.h"
#include "moments.h"
#include "products.h"

// Every tensor's projection to N channels, or the gradient of that.
template <int N>
struct Projections {
    const Plan& plan;
    float* y[TENSORS];
    Faces<N, 4> faces;

    Projections(Plan& plan, Workspace& memory, int tensors) : plan(plan), faces{plan.shape[LARGEST], {}} {
        for (int s = 0; s < tensors; ++s) y[s] = memory.take(plan.shape[s].rows * N);
    }

    void clear_faces(Workspace& memory) {
        for (const Edge& edge : plan.edges)
            if (edge.larger == LARGEST) face(edge) = memory.take_zeros(floats(edge));
    }

    // Adds each tensor to its supersets, and leaves in the faces what the largest is owed.
    template <class Add>
    void ascend(Workspace& memory, Add add) {
        for (const Edge& edge : plan.edges)
            if (edge.larger == LARGEST)
                std::copy_n(y[edge.smaller], floats(edge), face(edge) = memory.take(floats(edge)));
            else add(y[edge.larger], y[edge.smaller], edge);
    }

    // Adds each tensor to its subsets, given in the faces what the largest sends.
    template <class Sum>
    void descend(Sum sum) {
        for (auto edge = plan.edges.rbegin(); edge != plan.edges.rend(); ++edge)
            if (edge->larger == LARGEST)
                add_along<N>(y[edge->smaller], face(*edge), {1, 1, plan.shape[edge->smaller].rows});
            else sum(y[edge->smaller], y[edge->larger], *edge);
    }

  private:
    float*& face(const Edge& edge) { return faces.face[edge.axis - C]; }
    Index floats(const Edge& edge) const { return plan.shape[edge.smaller].rows * N; }
};

// out = x + norm(y) @ weight. Leaves norm(y) in y, and the normaliser on the tape.
template <int N, int K>
void add_normed(const Operand& t, float* y, const Moments<N>& moments, Workspace& tape) {
    const auto normaliser = moments.normaliser();
    normaliser.put(tape.take(2 * N));
    for_tiles(t.rows, [&](Index first, Index rows) {
        float* tile = y + first * N;
        normaliser.apply(tile, rows, tile);
        add_product<N, K>(t.x + first * K, tile, rows, t.weight(OUT), t.out + first * K);
    });
}

// Finishes all the tensors. The largest one's moments were taken while it was in the cache.
template <int N>
void add_all_normed(const Stage& stage, const Pass& pass, float* const* y, const Moments<N>& largest) {
    for_operands(stage, pass, [&](const Operand& t, auto K) {
        if (!t.out) return;
        Moments<N> moments = t.s == LARGEST ? largest : Moments<N>{};
        if (t.s != LARGEST) moments.add(y[t.s], t.rows);
        add_normed<N, K>(t, y[t.s], moments, *stage.tape);
    });
}

// The backward pass of add_normed. The constructor does the weight; `apply` then gives dy by tiles.
template <int N, int K>
class NormedGradient {
  public:
    NormedGradient(const Operand& t, const float* n, Workspace& tape) : transposed(t.weight(OUT)), n(n), g(t.g) {
        alignas(32) float d_transposed[K * N] = {};
        Totals<K> g_sum;
        for_tiles(t.rows, [&](Index first, Index rows) {
            add_outer<K, N>(g + first * K, n + first * N, rows, d_transposed);
            g_sum.add_rows(g + first * K, rows);
        });
        const Transposed<K, N> d_weight(d_transposed);
        add_floats<N * K>(t.d_weight(OUT), d_weight);

        // dn = g @ weightᵀ is linear in g, so both of its means follow from the sums just taken.
        float g_mean[K], correlation[N];
        g_sum.over(t.rows).put(g_mean);
        multiply<K, N>(g_mean, 1, transposed, [&](Index, Row<N> mean) { norm.mean = mean; });
        for (int i = 0; i < N; ++i)
            correlation[i] = total((Row<K>::at(d_weight, i) * Row<K>::at(t.weight(OUT), i)).folded()) / t.rows;
        norm.correlation = Row<N>::at(correlation);
        norm.scale = Normaliser<N>::at(tape.take(2 * N)).scale;
    }

    void apply(Index first, Index rows, float* dy) const {
        const float* tile = n + first * N;
        multiply<K, N>(g + first * K, rows, transposed, [&](Index r, Row<N> dn) INLINED {
            norm(dn, Row<N>::at(tile, r)).put(dy, r);
        });
    }

  private:
    Transposed<N, K> transposed;
    const float *n, *g;
    NormGradient<N> norm;
};

template <int N>
void project_smaller(const Stage& stage, const Pass& pass, float* const* y) {
    auto one = [&](const Operand& t, auto K) { project<K, N>(t.x, t.rows, t.weight(IN), y[t.s]); };
    for_operands(stage, pass, one, LARGEST);
}

template <int N>
void project_smaller_backward(const Stage& stage, const Pass& pass, float* const* dy) {
    auto one = [&](const Operand& t, auto K) {
        ProjectionGradient<K, N>(t.weight(IN), t.d_weight(IN)).add(t.x, dy[t.s], t.rows, t.g);
    };
    for_operands(stage, pass, one, LARGEST);
}

template <int N>
void add_smaller_normed_backward(const Stage& stage, const Pass& pass, float* const* n, float* const* dy) {
    for (int s = 0; s < LARGEST; ++s)
        if (!stage.out[s]) std::fill_n(dy[s], stage.plan->shape[s].rows * N, 0.0f);
    auto one = [&](const Operand& t, auto K) {
        if (t.out) NormedGradient<N, K>(t, n[t.s], *stage.tape).apply(0, t.rows, dy[t.s]);
    };
    for_operands(stage, pass, one, LARGEST);
}
