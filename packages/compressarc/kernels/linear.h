// Products with one small matrix, made in registers.
//
// A lane is multiplied only by its own weights. So the input is flipped in four ways, and the results are
// flipped back and added, which brings each channel to each column with few shuffles.
#pragma once

#include <array>

#include "vectors.h"

// Where the entries of a matrix from K channels to N lie: as `x @ in`, or as `y @ out` the other way.
template <int K, int N>
struct Inward {
    static constexpr int at(int channel, int column) { return channel * N + column; }
};

template <int K, int N>
struct Outward {
    static constexpr int at(int channel, int column) { return column * K + channel; }
};

// A matrix from K channels to N, or its gradient.
//
// The K channels of two positions, or of one, fill a vector. So do the N, repeated if there are fewer. With 8
// and 16 they fill two: the first eight columns of both positions, and then the others.
template <int K, int N, class Order = Inward<K, N>>
class Linear {
  public:
    static constexpr int FLIPS = std::min(N, 4), GROUPS = N / FLIPS, WIDTH = N > K ? 2 : 1;
    using Hidden = Vecs<WIDTH>;
    using Terms = Vecs<GROUPS>;
    using Flips = Vecs<FLIPS>;

    Several<Flips, GROUPS> weights;

    Linear() = default;
    explicit Linear(const float* matrix) { read(matrix); }

    void read(const float* matrix) {
        static constexpr auto places = table();
        float* floats = reinterpret_cast<float*>(&weights);
        for (int i = 0; i < COUNT; ++i) floats[i] = matrix[places[i]];
    }

    void add_to(float* matrix) const {
        static constexpr auto places = table();
        const float* floats = reinterpret_cast<const float*>(&weights);
        for (int i = 0; i < COUNT; i += LANES)
            for (int l = i; l < i + K; ++l)
                matrix[places[l]] += K == 8 ? floats[l] + floats[l + 8] : floats[l];
    }

    INLINE void operator+=(const Linear& more) { weights += more.weights; }

    // What `gathered` adds up. Each group of FLIPS lanes has its own channels' share.
    INLINE Terms terms(const Vec& x) const {
        const Flips flips = flips_of(x);
        return Terms::of([&](int g) INLINED {
            Vec sum = weight(g, 0) * flips[0];
            unrolled<FLIPS - 1>([&](int f) INLINED { sum += weight(g, f + 1) * flips[f + 1]; });
            return sum;
        });
    }

    // x @ matrix
    INLINE Hidden operator()(const Vec& x) const { return gathered(terms(x)); }

    // base + y @ matrixᵀ. Adding −0 changes nothing, so compilers leave it out.
    INLINE Vec back(const Hidden& y, const Vec& base = splat(-0.0f)) const {
        const Terms spread = scattered(y);
        const Flips sums = Flips::of([&](auto f) INLINED {
            Vec sum = f ? weight(0, f) * spread[0] : weight(0, f) * spread[0] + base;
            unrolled<GROUPS - 1>([&](int g) INLINED { sum += weight(g + 1, f) * spread[g + 1]; });
            return sum;
        });
        if constexpr (FLIPS == 2) return sums[0] + flipped<1>(sums[1]);
        else return (sums[0] + flipped<1>(sums[1])) + (flipped<2>(sums[2]) + flipped<3>(sums[3]));
    }

    // emit(i, x(i) @ matrix). Like the next two, it has a copy of the weights, which stays in registers.
    template <class X, class Emit>
    INLINE void project(Index count, X x, Emit emit) const {
        const Linear copy = *this;
        for (Index i = 0; i < count; ++i) emit(i, copy(x(i)));
    }

    // out[i] = base[i] + y(i) @ matrixᵀ. `out` may be `base`.
    template <class Y>
    INLINE void add_back(Index count, const Vec* base, Y y, Vec* out) const {
        const Linear copy = *this;
        for (Index i = 0; i < count; ++i) next(out, i) = copy.back(y(i), next(base, i));
    }

    // matrix += x(i)ᵀ @ y(i), over all i. Narrow vectors take a few sums at a time, for lack of registers.
    template <class X, class Y>
    INLINE void add_outer(Index count, X x, Y y) {
        constexpr int together = std::min(PARTS == 1 ? 4 : 2, GROUPS);
        unrolled<PARTS * GROUPS / together>([&](auto turn) INLINED {
            constexpr int p = turn % PARTS, first = turn / PARTS * together;
            Several<Native, together * FLIPS> sums{};
            for (Index i = 0; i < count; ++i) {
                const Flips flips = flips_of(x(i));
                const Terms spread = scattered(y(i));
                sums += sums.of([&](int n) INLINED {
                    return flips[n % FLIPS].part[p] * spread[first + n / FLIPS].part[p];
                });
            }
            unrolled<together * FLIPS>(
                [&](int n) INLINED { weights[first + n / FLIPS][n % FLIPS].part[p] += sums[n]; });
        });
    }

    // For each column, the sum over the channels of this gradient times the matrix.
    Hidden column_products(const Linear& matrix) const {
        const Hidden sums =
            gathered(Terms::of([&](int g) INLINED { return added_up(weights[g] * matrix.weights[g]); }));
        return Hidden::of([&](int h) INLINED { return folded<K>(sums[h]); });
    }

    static INLINE Flips flips_of(const Vec& x) {
        return Flips::of([&](auto f) INLINED { return flipped<f>(x); });
    }

  private:
    static constexpr int COUNT = GROUPS * FLIPS * LANES;
    static constexpr int DISTINCT = std::max(K / NATIVE, 1);  // parts of a weight; two positions share theirs

    INLINE Vec weight(int group, int flip) const {
        return Vec::of([&](int p) INLINED { return weights[group][flip].part[p % DISTINCT]; });
    }

    static constexpr auto table() {
        std::array<std::uint16_t, COUNT> places{};
        for (int i = 0; i < COUNT; ++i) {
            const int lane = i % K, flip = i / LANES % FLIPS, group = i / LANES / FLIPS;
            places[i] = Order::at(lane ^ flip, (lane ^ 4 * group) % N);
        }
        return places;
    }

    static INLINE Hidden gathered(const Terms& t) {
        if constexpr (GROUPS == 1) return {folded<N, K>(t[0])};
        else if constexpr (GROUPS == 2) return {folded<N, K>(t[0] + flipped<4>(t[1]))};
        else if constexpr (WIDTH == 2) return {t[0] + flipped<4>(t[1]), t[2] + flipped<4>(t[3])};
        else return {(t[0] + flipped<4>(t[1])) + (flipped<8>(t[2]) + flipped<12>(t[3]))};
    }

    static INLINE Terms scattered(const Hidden& y) {
        return Terms::of([&](auto g) INLINED { return flipped<4 * g % K>(y[4 * g / K]); });
    }
};

template <int K, int N>
using OutLinear = Linear<K, N, Outward<K, N>>;

// The backward pass of y = x @ matrix on a tile: adds to the gradients of x and of the matrix.
template <class Matrix, class Y>
INLINE void add_gradients(const Matrix& matrix, Index count, const Vec* x, Y dy, Vec* dx, Matrix& d_matrix) {
    d_matrix.add_outer(count, [=](Index i) INLINED { return next(x, i); }, dy);
    matrix.add_back(count, dx, dy, dx);
}

// Reads a tile that is near, or an array that is far.
template <class T>
INLINE auto near(const T* tile) {
    return [=](Index i) INLINED { return tile[i]; };
}

template <class T>
INLINE auto far(const T* array) {
    return [=](Index i) INLINED { return next(array, i); };
}

template <class T>
INLINE auto into(T* tile) {
    return [=](Index i, const T& value) INLINED { tile[i] = value; };
}
