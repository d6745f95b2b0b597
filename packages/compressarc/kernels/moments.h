// Means and variances over all the positions of a tensor: in float within a tile, in double across tiles.
#pragma once

#include "vectors.h"

template <int N, class Term>
INLINE Row<N> sum_rows(Index rows, Term term) {
    Row<N> a = Row<N>::zero(), b = a, c = a, d = a;
    Index r = 0;
    if constexpr (N <= 16)  // wider sums would run out of registers
        for (; r + 4 <= rows; r += 4)
            a = a + term(r), b = b + term(r + 1), c = c + term(r + 2), d = d + term(r + 3);
    for (; r + 2 <= rows; r += 2) a = a + term(r), b = b + term(r + 1);
    if (r < rows) a = a + term(r);
    return (a + b) + (c + d);
}

template <int N>
struct Totals {
    double sums[N] = {};

    INLINE void add(Row<N> row) {
        float values[N];
        row.put(values);
        for (int i = 0; i < N; ++i) sums[i] += values[i];
    }
    INLINE void add_rows(const float* x, Index rows) {
        add(sum_rows<N>(rows, [=](Index r) INLINED { return Row<N>::at(x, r); }));
    }
    Row<N> over(double count) const {
        float values[N];
        for (int i = 0; i < N; ++i) values[i] = sums[i] / count;
        return Row<N>::at(values);
    }
};

constexpr double NORM_EPSILON = 1e-8;

// What `norm` does to each channel.
template <int N>
struct Normaliser {
    static constexpr int FLOATS = 3 * N;
    Row<N> mean, scale;
    Row<N> remainder;  // what rounding the mean left, scaled: the backward pass would magnify it

    static Normaliser at(const float* p) { return {Row<N>::at(p, 0), Row<N>::at(p, 1), Row<N>::at(p, 2)}; }
    void put(float* p) const { mean.put(p, 0), scale.put(p, 1), remainder.put(p, 2); }
    INLINE Row<N> operator()(Row<N> x) const { return (x - mean) * scale - remainder; }
    void apply(const float* x, Index rows, float* out) const {
        const Normaliser normalise = *this;
        for (Index r = 0; r < rows; ++r) normalise(Row<N>::at(x, r)).put(out, r);
    }
};

// Each tile is centred on its own mean, and tiles are merged by the update of Chan, Golub and LeVeque.
template <int N>
struct Moments {
    double count = 0, mean[N] = {}, squares[N] = {};

    void add(const float* x, Index rows) {
        for_tiles(rows, [&](Index first, Index n) {
            const float* tile = x + first * N;
            auto centre = sum_rows<N>(n, [=](Index r) INLINED { return Row<N>::at(tile, r); }) * (1.0f / n);
            float centres[N], sums[2 * N];  // of the deviations, then of their squares
            centre.put(centres);
            sum_rows<2 * N>(n, [=](Index r) INLINED {
                const auto deviation = Row<N>::at(tile, r) - centre, square = deviation * deviation;
                return Row<2 * N>::of(
                    [&](int j) INLINED { return (j < N / 8 ? deviation : square).v[j % (N / 8)]; });
            }).put(sums);
            double tile_mean[N], tile_squares[N];
            for (int i = 0; i < N; ++i) {
                const double shift = sums[i] * (1.0 / n);
                tile_mean[i] = centres[i] + shift, tile_squares[i] = sums[N + i] - sums[i] * shift;
            }
            merge(n, tile_mean, tile_squares);
        });
    }

    // For rows that hold two positions of four channels each.
    void join_halves() {
        double other_mean[N], other_squares[N];
        for (int i = 0; i < N; ++i) other_mean[i] = mean[i ^ 4], other_squares[i] = squares[i ^ 4];
        merge(count, other_mean, other_squares);
    }

    Normaliser<N> normaliser() const {
        float saved[Normaliser<N>::FLOATS];
        for (int i = 0; i < N; ++i) {
            const double scale = 1 / std::sqrt(squares[i] / count + NORM_EPSILON);
            saved[i] = mean[i], saved[N + i] = scale, saved[2 * N + i] = (mean[i] - saved[i]) * scale;
        }
        return Normaliser<N>::at(saved);
    }

  private:
    INLINE void merge(double n, const double* other_mean, const double* other_squares) {
        const double share = n / (count + n), before = count;
        for (int i = 0; i < N; ++i) {
            const double gap = other_mean[i] - mean[i];
            mean[i] += gap * share;
            squares[i] += other_squares[i] + gap * gap * before * share;
        }
        count += n;
    }
};

// The backward pass of n = norm(x), given the means of dn and of dn·n.
template <int N>
struct NormGradient {
    Row<N> scale, mean, correlation;

    INLINE Row<N> operator()(Row<N> dn, Row<N> n) const { return (dn - mean - n * correlation) * scale; }
};
