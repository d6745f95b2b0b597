// Means and variances over all the positions of a tensor: in float within a tile, in double across tiles.
#pragma once

#include "vectors.h"

template <int N, class Term>
INLINE Row<N> sum_rows(Index rows, Term term) {
    Row<N> a = Row<N>::zero(), b = a, c = a, d = a;
    Index r = 0;
    if constexpr (Row<N>::vectors <= 2)  // wider sums would run out of registers
        for (; r + 4 <= rows; r += 4)
            a = a + term(r), b = b + term(r + 1), c = c + term(r + 2), d = d + term(r + 3);
    for (; r + 2 <= rows; r += 2) a = a + term(r), b = b + term(r + 1);
    if (r < rows) a = a + term(r);
    return (a + b) + (c + d);
}

// The same, of term(r, like) as in `for_rows`.
template <int N, class Term>
INLINE Row<N> sum_over(Index rows, Term term) {
    if constexpr (IN_PAIRS<N>) {
        const Row<8> sum{
            sum_rows<16>(rows / 2, [&](Index r) INLINED { return term(r, Row<16>{}); }).folded()};
        return rows % 2 ? sum + term(rows - 1, Row<8>{}) : sum;
    } else {
        return sum_rows<N>(rows, [&](Index r) INLINED { return term(r, Row<N>{}); });
    }
}

template <int N>
INLINE Row<N> sum_of(const float* x, Index rows) {
    return sum_over<N>(rows, [=](Index r, auto like) INLINED { return like.next(x, r); });
}

template <int N>
struct Totals {
    double sums[N] = {};

    INLINE void add(Row<N> row) {
        float values[N];
        row.put(values);
        for (int i = 0; i < N; ++i) sums[i] += values[i];
    }
    INLINE void add_rows(const float* x, Index rows) { add(sum_of<N>(x, rows)); }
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
    template <int M>
    INLINE Row<M> operator()(Row<M> x) const {
        return (x - x.repeating(mean)) * x.repeating(scale) - x.repeating(remainder);
    }
    void apply(const float* x, Index rows, float* out) const {
        const Normaliser normalise = *this;
        for_rows<N>(rows, [&](Index r, auto like) INLINED { normalise(like.next(x, r)).put(out, r); });
    }
};

// Each tile is centred on its own mean, and tiles are merged by the update of Chan, Golub and LeVeque.
template <int N>
struct Moments {
    double count = 0, mean[N] = {}, squares[N] = {};

    void add(const float* x, Index rows) {
        for_tiles(rows, [&](Index first, Index n) {
            const float* tile = x + first * N;
            const auto centre = sum_of<N>(tile, n) * (1.0f / n);
            float centres[N], sums[2 * N];  // of the deviations, then of their squares
            centre.put(centres);
            sum_deviations(tile, n, centre, sums);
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
    static INLINE void sum_deviations(const float* x, Index rows, Row<N> centre, float* sums) {
        constexpr int M = HAS_WIDE ? 32 : 16, together = M / N;  // enough independent sums to fill the pipes
        const auto centres = Row<M>::repeating(centre);
        Row<M> plain = Row<M>::zero(), squared = plain, more_plain = plain, more_squared = plain;
        Index r = 0;
        for (; r + 2 * together <= rows; r += 2 * together) {
            const auto a = Row<M>::at(x + r * N) - centres, b = Row<M>::at(x + r * N + M) - centres;
            plain = plain + a, squared = squared + a * a;
            more_plain = more_plain + b, more_squared = more_squared + b * b;
        }
        float all[2 * M];
        (plain + more_plain).put(all), (squared + more_squared).put(all + M);
        Row<N> first = Row<N>::at(all), second = Row<N>::at(all + M);
        for (int k = 1; k < together; ++k)
            first = first + first.at(all, k), second = second + second.at(all + M, k);
        for (; r < rows; ++r) {
            const auto a = Row<N>::at(x, r) - centre;
            first = first + a, second = second + a * a;
        }
        first.put(sums), second.put(sums + N);
    }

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

    template <int M>
    INLINE Row<M> operator()(Row<M> dn, Row<M> n) const {
        return (dn - n.repeating(mean) - n * n.repeating(correlation)) * n.repeating(scale);
    }
};
