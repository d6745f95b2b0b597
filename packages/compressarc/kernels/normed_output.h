// layers._add_normed: out = x + norm(y) @ out, from N channels to K.
#pragma once

#include "moments.h"
#include "plan.h"
#include "products.h"

// The gradient of y, which needs two sums over the whole tensor first.
template <int N, int K>
class NormedGradient {
  public:
    // Given gᵀ @ norm(y) and the sum of g. Adds the first to the gradient of the weight.
    NormedGradient(const Operand& t, const float* g_by_n, const Totals<K>& g_sum, Row<N> scale)
        : transposed(t.weight(OUT)) {
        const Transposed<K, N> d_weight(g_by_n);
        add_floats<N * K>(t.d_weight(OUT), d_weight);

        // dn = g @ outᵀ is linear in g, so both of its means follow from those sums.
        float g_mean[K], correlation[N];
        g_sum.over(t.rows).put(g_mean);
        multiply<K, N>(g_mean, 1, transposed, [&](Index, Row<N> mean) { norm.mean = mean; });
        for (int i = 0; i < N; ++i)
            correlation[i] =
                total((Row<K>::at(d_weight, i) * Row<K>::at(t.weight(OUT), i)).folded()) / t.rows;
        norm.correlation = Row<N>::at(correlation);
        norm.scale = t.rows > 1 ? scale : Row<N>::zero();  // one position has no gradient, only rounding
    }

    // `n` is norm(y) for these rows. It may be `dy`.
    void apply(const float* g, const float* n, Index rows, float* dy) const {
        multiply<K, N>(g, rows, transposed,
                       [=, norm = norm](Index r, auto dn) INLINED { norm(dn, dn.at(n, r)).put(dy, r); });
    }

  private:
    Transposed<N, K> transposed;
    NormGradient<N> norm;
};

// Leaves norm(y) in y.
template <int N, int K>
void add_normed(const Operand& t, float* y, Workspace& tape) {
    Moments<N> moments;
    moments.add(y, t.rows);
    const auto normaliser = moments.normaliser();
    normaliser.put(tape.take(normaliser.FLOATS));
    for_tiles(t.rows, [&](Index first, Index rows) {
        float* tile = y + first * N;
        normaliser.apply(tile, rows, tile);
        add_product<N, K>(t.x + first * K, tile, rows, t.weight(OUT), t.out + first * K);
    });
}

template <int N, int K>
void add_normed_backward(const Operand& t, const float* n, float* dy, Workspace& tape) {
    alignas(64) float g_by_n[K * N] = {};
    Totals<K> g_sum;
    for_tiles(t.rows, [&](Index first, Index rows) {
        add_outer<K, N>(t.g + first * K, n + first * N, rows, g_by_n);
        g_sum.add_rows(t.g + first * K, rows);
    });
    const auto scale = Normaliser<N>::at(tape.take(Normaliser<N>::FLOATS)).scale;
    NormedGradient<N, K>(t, g_by_n, g_sum, scale).apply(t.g, n, t.rows, dy);
}

// The same without y, for y = x @ in + more, with 8 channels in x. Once its moments are known the norm is
// affine, so out = x + x @ through + more @ scaled + bias.
template <int N>
struct FoldedOutput {
    alignas(64) float scaled[N * 8], through[8 * 8];
    Row<8> bias = Row<8>::zero();

    FoldedOutput(const Operand& t, const Normaliser<N>& normaliser) {
        float scale[N], at_zero[N];
        normaliser.scale.put(scale);
        normaliser(Row<N>::zero()).put(at_zero);
        for (int i = 0; i < N; ++i) {
            const auto row = Row<8>::at(t.weight(OUT), i);
            (row * scale[i]).put(scaled, i);
            bias = bias + row * at_zero[i];
        }
        project<N, 8>(t.weight(IN), 8, scaled, through);
    }

    void apply(const float* x, Index rows, float* out) const {
        multiply<8, 8>(x, rows, through, [=, bias = bias](Index r, auto update) INLINED {
            (update.at(x, r) + (update + update.repeating(bias))).put_next(out, r);
        });
    }
};

// The sums that its backward pass needs.
template <int N>
struct FoldedSums {
    alignas(64) float g_by_x[8 * 8] = {}, g_by_more[8 * N] = {};
    Totals<8> g_sum;

    void add(const float* g, const float* x, Index rows) {
        add_outer<8, 8>(g, x, rows, g_by_x);
        g_sum.add_rows(g, rows);
    }

    NormedGradient<N, 8> gradient(const Operand& t, const Normaliser<N>& normaliser) const {
        alignas(64) float g_by_n[8 * N];
        multiply<8, N>(g_by_x, 8, t.weight(IN), [&](Index k, Row<N> product) {
            const auto g_by_y = product + Row<N>::at(g_by_more, k);
            (g_by_y * normaliser.scale + normaliser(Row<N>::zero()) * float(g_sum.sums[k])).put(g_by_n, k);
        });
        return {t, g_by_n, g_sum, normaliser.scale};
    }
};
