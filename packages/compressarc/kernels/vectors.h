// Eight floats at a time, or sixteen with AVX-512, in the vector types of GCC and Clang. Each vector path
// compiles this same source.
#pragma once

#include <cmath>
#include <cstddef>
#include <cstdint>
#include <type_traits>

#ifdef __AVX2__
#include <immintrin.h>
#endif

#define INLINE inline __attribute__((always_inline))
#define INLINED __attribute__((always_inline))
#define UNROLL _Pragma("GCC unroll 32")
#define ROLLED _Pragma("GCC unroll 1")

using Index = std::ptrdiff_t;
using V = float __attribute__((vector_size(32)));
using Mask = std::int32_t __attribute__((vector_size(32)));
using Bits = std::uint32_t __attribute__((vector_size(32)));
typedef float UnalignedV __attribute__((vector_size(32), aligned(4)));

using Wide = float __attribute__((vector_size(64)));
using WideMask = std::int32_t __attribute__((vector_size(64)));
using WideBits = std::uint32_t __attribute__((vector_size(64)));
typedef float UnalignedWide __attribute__((vector_size(64), aligned(4)));

#ifdef __clang__
#define SHUFFLE(a, b, ...) __builtin_shufflevector(a, b, __VA_ARGS__)
#else
#define SHUFFLE(a, b, ...) __builtin_shuffle(a, b, decltype(a < b){__VA_ARGS__})
#endif

INLINE V load(const float* p) { return *reinterpret_cast<const UnalignedV*>(p); }
INLINE void store(float* p, V v) { *reinterpret_cast<UnalignedV*>(p) = v; }
INLINE void add_to(float* p, V v) { store(p, load(p) + v); }
INLINE V splat(float x) { return V{x, x, x, x, x, x, x, x}; }
INLINE V swap_halves(V v) { return SHUFFLE(v, v, 4, 5, 6, 7, 0, 1, 2, 3); }
INLINE V swap_neighbours(V v) { return SHUFFLE(v, v, 1, 0, 3, 2, 5, 4, 7, 6); }
INLINE V splat_pair(const float* p) {
    using Doubles = double __attribute__((vector_size(32)));
    double pair;
    __builtin_memcpy(&pair, p, sizeof pair);
    return (V)Doubles{pair, pair, pair, pair};
}
INLINE float total(V v) { return ((v[0] + v[4]) + (v[2] + v[6])) + ((v[1] + v[5]) + (v[3] + v[7])); }
INLINE V where(Mask mask, V v) { return (V)(mask & (Mask)v); }
INLINE V select(Mask mask, V yes, V no) { return (V)((mask & (Mask)yes) | (~mask & (Mask)no)); }

// A NaN in `b` comes through, so that a run that diverges says so.
#ifdef __AVX2__
INLINE V max(V a, V b) { return _mm256_max_ps(a, b); }
INLINE V min(V a, V b) { return _mm256_min_ps(a, b); }
INLINE V sqrt(V v) { return _mm256_sqrt_ps(v); }
#else
INLINE V max(V a, V b) {
    for (int i = 0; i < 8; ++i) b[i] = a[i] > b[i] ? a[i] : b[i];
    return b;
}
INLINE V min(V a, V b) {
    for (int i = 0; i < 8; ++i) b[i] = a[i] < b[i] ? a[i] : b[i];
    return b;
}
INLINE V sqrt(V v) {
    for (int i = 0; i < 8; ++i) v[i] = std::sqrt(v[i]);
    return v;
}
#endif

#ifdef __AVX512F__
constexpr bool HAS_WIDE = true;
// The masked forms spare GCC 12 a false warning about the plain ones.
INLINE Wide max(Wide a, Wide b) { return _mm512_maskz_max_ps(0xffff, a, b); }
INLINE Wide min(Wide a, Wide b) { return _mm512_maskz_min_ps(0xffff, a, b); }
INLINE Wide joined(V a, V b) {
    return (Wide)_mm512_maskz_insertf64x4(0xff, _mm512_castpd256_pd512((__m256d)a), (__m256d)b, 1);
}
INLINE V half_of(Wide w, int half) {
    return (V)(half ? _mm512_maskz_extractf64x4_pd(0xff, (__m512d)w, 1)
                    : _mm512_maskz_extractf64x4_pd(0xff, (__m512d)w, 0));
}
INLINE Wide evens(Wide a, Wide b) {
    return SHUFFLE(a, b, 0, 2, 4, 6, 8, 10, 12, 14, 16, 18, 20, 22, 24, 26, 28, 30);
}
INLINE Wide odds(Wide a, Wide b) {
    return SHUFFLE(a, b, 1, 3, 5, 7, 9, 11, 13, 15, 17, 19, 21, 23, 25, 27, 29, 31);
}
INLINE Wide wide_pair(const float* p) {
    double pair;
    __builtin_memcpy(&pair, p, sizeof pair);
    return (Wide)_mm512_set1_pd(pair);
}
#else
constexpr bool HAS_WIDE = false;
#endif

constexpr float LOG2_E = 1.44269504f;
// Adding this rounds to a whole number, and leaves it in the low bits with the bias of a float's exponent.
constexpr float ROUNDER = 12582912.0f + 127;

// e^x as 2^k · (1 + fraction), to about one unit in the last place. x is clamped to the range of a float.
struct Exponential {
    V power, fraction;

    INLINE explicit Exponential(V x) {
        x = min(splat(88.0f), max(splat(-87.0f), x));
        V rounded = x * LOG2_E + ROUNDER;
        V k = rounded - ROUNDER;
        V r = (x - k * 0.69140625f) - k * 1.74093056e-3f;  // ln 2 in two parts; the first product is exact
        // A Chebyshev interpolant of (e^r − 1 − r) / r² for |r| ≤ ln 2 / 2.
        V p = 0.5f + r * (0.166665767f + r * (0.0416665542f + r * (0.00836323288f + r * 0.00139262508f)));
        fraction = r + r * r * p;
        power = (V)((Bits)rounded << 23);
    }
    INLINE V value() const { return power * fraction + power; }
    INLINE V minus_one() const { return power * fraction + (power - 1.0f); }
};

INLINE V exp(V x) { return Exponential(x).value(); }

// Asks for what a loop will read a little later, given the `Floats` that it reads now. A loop with many loads
// to a cache line has too few lines on their way from memory.
template <int Floats, int Ahead = 1024>
INLINE void fetch_ahead(const float* p) {
    const auto start = reinterpret_cast<std::uintptr_t>(p);  // it may pass the end, which does no harm
    UNROLL
    for (int i = 0; i < Floats; i += 16)
        __builtin_prefetch(reinterpret_cast<const void*>(start + 4 * (Ahead + i)));
}

// The N channels of one position, or those of several positions that lie together.
template <int N>
struct Row {
    static constexpr bool wide = HAS_WIDE && N % 16 == 0;
    static constexpr int size = N, width = wide ? 16 : 8, vectors = N / width;
    using Vector = std::conditional_t<wide, Wide, V>;
    Vector v[vectors];

    template <class F>
    static INLINE Row of(F f) {
        Row row;
        UNROLL
        for (int j = 0; j < vectors; ++j) row.v[j] = f(j);
        return row;
    }
    // From f(j) for each eight floats.
    template <class F>
    static INLINE Row of_parts(F f) {
        if constexpr (wide) return of([&](int j) INLINED { return joined(f(2 * j), f(2 * j + 1)); });
        else return of(f);
    }
    INLINE V part(int j) const {
        if constexpr (wide) return half_of(v[j / 2], j % 2);
        else return v[j];
    }
    template <int M>
    static INLINE Row repeating(const Row<M>& row) {
        if constexpr (Row<M>::wide == wide) return of([&](int j) INLINED { return row.v[j % row.vectors]; });
        else return of_parts([&](int j) INLINED { return row.part(j % (M / 8)); });
    }
    static INLINE Row zero() {
        return of([](int) INLINED { return Vector{}; });
    }
    static INLINE Row at(const float* rows, Index i = 0) {
        return of([&](int j) INLINED -> Vector {
            if constexpr (wide) return *reinterpret_cast<const UnalignedWide*>(rows + i * N + 16 * j);
            else return load(rows + i * N + 8 * j);
        });
    }
    // `at` and `put` for a walk through an array that is likely to be in no cache.
    static INLINE Row next(const float* rows, Index i) { return fetch_ahead<N>(rows + i * N), at(rows, i); }
    INLINE void put_next(float* rows, Index i) const { fetch_ahead<N>(rows + i * N), put(rows, i); }
    INLINE void put(float* rows, Index i = 0) const {
        UNROLL
        for (int j = 0; j < vectors; ++j)
            if constexpr (wide) *reinterpret_cast<UnalignedWide*>(rows + i * N + 16 * j) = v[j];
            else store(rows + i * N + 8 * j, v[j]);
    }
    INLINE void add_to(float* rows, Index i = 0) const { (at(rows, i) + *this).put(rows, i); }

    INLINE Row operator+(const Row& b) const {
        return of([&](int j) INLINED { return v[j] + b.v[j]; });
    }
    INLINE Row operator-(const Row& b) const {
        return of([&](int j) INLINED { return v[j] - b.v[j]; });
    }
    INLINE Row operator*(const Row& b) const {
        return of([&](int j) INLINED { return v[j] * b.v[j]; });
    }
    INLINE Row operator/(const Row& b) const {
        return of([&](int j) INLINED { return v[j] / b.v[j]; });
    }
    INLINE Row operator*(float b) const {
        return of([&](int j) INLINED { return v[j] * b; });
    }

    // One vector with the same total as the row.
    INLINE V folded() const {
        V sum = part(0);
        UNROLL
        for (int j = 1; j < N / 8; ++j) sum += part(j);
        return sum;
    }
};

// Eight of p[0], and then eight of p[1].
INLINE Row<16> each_of_two(const float* p) {
#ifdef __AVX512F__
    const Wide pair = wide_pair(p);
    return {SHUFFLE(pair, pair, 0, 0, 0, 0, 0, 0, 0, 0, 1, 1, 1, 1, 1, 1, 1, 1)};
#else
    return {splat(p[0]), splat(p[1])};
#endif
}

// From one number for each row of eight channels, those of the r-th `like`.
INLINE float for_each_row(Row<8>, const float* numbers, Index r) { return numbers[r]; }
INLINE Row<16> for_each_row(Row<16>, const float* numbers, Index r) { return each_of_two(numbers + 2 * r); }

// Whether rows of N channels are best taken two at a time, as one Row<16>.
template <int N>
constexpr bool IN_PAIRS = HAS_WIDE&& N == 8;

// f(r, like) over the rows. The type of `like` says how many it is given at once, and r counts in those.
template <int N, class F>
INLINE void for_rows(Index rows, F f) {
    if constexpr (IN_PAIRS<N>) {
        for (Index r = 0; r < rows / 2; ++r) f(r, Row<16>{});
        if (rows % 2) f(rows - 1, Row<8>{});
    } else {
        for (Index r = 0; r < rows; ++r) f(r, Row<N>{});
    }
}

// Kernels work on this many rows at a time, so that what one pass leaves is in the first cache for the next.
constexpr Index TILE = 128;

template <class F>
INLINE void for_tiles(Index rows, F f, Index tile = TILE) {
    for (Index first = 0; first < rows; first += tile) f(first, rows - first < tile ? rows - first : tile);
}
