// Eight floats at a time, in the vector types of GCC and Clang. Each vector path compiles this same source.
#pragma once

#include <cmath>
#include <cstddef>
#include <cstdint>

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

#ifdef __clang__
#define SHUFFLE(a, b, ...) __builtin_shufflevector(a, b, __VA_ARGS__)
#else
#define SHUFFLE(a, b, ...) __builtin_shuffle(a, b, Mask{__VA_ARGS__})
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

// The N channels of one position.
template <int N>
struct Row {
    static constexpr int vectors = N / 8;
    V v[vectors];

    template <class F>
    static INLINE Row of(F f) {
        Row row;
        UNROLL
        for (int j = 0; j < vectors; ++j) row.v[j] = f(j);
        return row;
    }
    static INLINE Row zero() {
        return of([](int) INLINED { return V{}; });
    }
    static INLINE Row at(const float* rows, Index i = 0) {
        return of([&](int j) INLINED { return load(rows + i * N + 8 * j); });
    }
    INLINE void put(float* rows, Index i = 0) const {
        UNROLL
        for (int j = 0; j < vectors; ++j) store(rows + i * N + 8 * j, v[j]);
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
        V sum = v[0];
        UNROLL
        for (int j = 1; j < vectors; ++j) sum += v[j];
        return sum;
    }
};

// Kernels work on this many rows at a time, so that what one pass leaves is in the first cache for the next.
constexpr Index TILE = 128;

template <class F>
INLINE void for_tiles(Index rows, F f, Index tile = TILE) {
    for (Index first = 0; first < rows; first += tile) f(first, rows - first < tile ? rows - first : tile);
}
