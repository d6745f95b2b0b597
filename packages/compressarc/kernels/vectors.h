// Sixteen floats at a time, in as many of the processor's vectors as that takes. Each vector path compiles
// this same source.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <type_traits>
#include <utility>

#ifdef __AVX2__
#include <immintrin.h>
#endif

#define INLINE inline __attribute__((always_inline))
#define INLINED __attribute__((always_inline))

using Index = std::ptrdiff_t;

constexpr int LANES = 16;
#if defined(__AVX512F__)
constexpr int NATIVE = 16;
#elif defined(__AVX2__)
constexpr int NATIVE = 8;
#else
constexpr int NATIVE = 4;
#endif
constexpr int PARTS = LANES / NATIVE;

using Native = float __attribute__((vector_size(4 * NATIVE)));
using NativeBits = std::uint32_t __attribute__((vector_size(4 * NATIVE)));
typedef float UnalignedNative __attribute__((vector_size(4 * NATIVE), aligned(4)));

template <class F, int... I>
INLINE void unrolled([[maybe_unused]] F f, std::integer_sequence<int, I...>) {
    (f(std::integral_constant<int, I>{}), ...);
}

// f(i) for each i below N, as a compile-time constant.
template <int N, class F>
INLINE void unrolled(F f) {
    unrolled(f, std::make_integer_sequence<int, N>{});
}

// For a type that has `of`, and keeps its items in the array `items`: item by item, or each with one float.
#define OPERATOR(Type, items, sign)                                           \
    friend INLINE Type operator sign(const Type& a, const Type& b) {          \
        return of([&](int i) INLINED { return a.items[i] sign b.items[i]; }); \
    }                                                                         \
    friend INLINE Type operator sign(const Type& a, float b) {                \
        return of([&](int i) INLINED { return a.items[i] sign b; });          \
    }                                                                         \
    friend INLINE Type operator sign(float a, const Type& b) {                \
        return of([&](int i) INLINED { return a sign b.items[i]; });          \
    }
#define ARITHMETIC(Type, items) \
    OPERATOR(Type, items, +)    \
    OPERATOR(Type, items, -)    \
    OPERATOR(Type, items, *)    \
    OPERATOR(Type, items, /)

// N things that are added and multiplied side by side.
template <class T, int N>
struct Several {
    T v[N];

    template <class F>
    static INLINE Several of(F f) {
        Several result;
        unrolled<N>([&](auto i) INLINED { result.v[i] = f(i); });
        return result;
    }
    INLINE T& operator[](int i) { return v[i]; }
    INLINE const T& operator[](int i) const { return v[i]; }
    INLINE void operator+=(const Several& more) { *this = *this + more; }

    ARITHMETIC(Several, v)
};

// One position of 16 channels, or two positions of 8.
struct Vec {
    Native part[PARTS];

    template <class F>
    static INLINE Vec of(F f) {
        Vec result;
        unrolled<PARTS>([&](auto p) INLINED { result.part[p] = f(p); });
        return result;
    }
    INLINE float operator[](int lane) const { return part[lane / NATIVE][lane % NATIVE]; }
    INLINE void operator+=(const Vec& more) { *this = *this + more; }

    ARITHMETIC(Vec, part)
};

template <int N>
using Vecs = Several<Vec, N>;

template <class T, int N>
INLINE T added_up(const Several<T, N>& terms) {
    T sum = terms[0];
    unrolled<N - 1>([&](int n) INLINED { sum += terms[n + 1]; });
    return sum;
}

INLINE Vec splat(float x) { return x - Vec{}; }

INLINE Vec load(const float* p) {
    return Vec::of([=](int n) INLINED -> Native { return reinterpret_cast<const UnalignedNative*>(p)[n]; });
}

INLINE void store(float* p, Vec v) {
    unrolled<PARTS>([&](int n) INLINED { reinterpret_cast<UnalignedNative*>(p)[n] = v.part[n]; });
}

// Stores only the first so many lanes.
template <int Count>
INLINE void store_first(float* p, Vec v) {
    constexpr int each = std::min(Count, NATIVE);
    unrolled<Count / each>([&](int n) INLINED {
        const Native part = v.part[n];
        std::memcpy(p + n * each, &part, 4 * each);
    });
}

// Eight floats from each place.
INLINE Vec load_halves(const float* low, const float* high) {
#ifdef __AVX512F__
    const auto half = [](const float* p) INLINED { return (__m256d)_mm256_loadu_ps(p); };
    return {(Native)_mm512_maskz_insertf64x4(0xff, _mm512_castpd256_pd512(half(low)), half(high), 1)};
#else
    return Vec::of([=](int n) INLINED -> Native {
        return reinterpret_cast<const UnalignedNative*>(2 * n < PARTS ? low : high)[n % (PARTS / 2)];
    });
#endif
}

// Four floats, four times.
INLINE Vec load_quarter(const float* p) {
#if defined(__AVX512F__)
    return {_mm512_maskz_broadcast_f32x4(0xffff, _mm_loadu_ps(p))};  // the plain form gets a false warning
#else
    return Vec::of([=](int) INLINED {
        Native part;
        unrolled<NATIVE>([&](int lane) INLINED { part[lane] = p[lane % 4]; });
        return part;
    });
#endif
}

// A native vector of the result draws on at most two, which `source` finds.
template <class From>
constexpr int source(From from, int part, bool second) {
    const int first = from(part * NATIVE) / NATIVE;
    for (int lane = part * NATIVE; second && lane < (part + 1) * NATIVE; ++lane)
        if (from(lane) / NATIVE != first) return from(lane) / NATIVE;
    return first;
}

template <int Part, class From, int... L>
INLINE Native shuffled_part(const Vec& a, const Vec& b, From from, std::integer_sequence<int, L...>) {
    constexpr int first = source(from, Part, false), second = source(from, Part, true);
    constexpr int lanes[] = {from(Part * NATIVE + L)...};
    static_assert(((lanes[L] / NATIVE == first || lanes[L] / NATIVE == second) && ...));
    const Native x = (first < PARTS ? a : b).part[first % PARTS];
    const Native y = (second < PARTS ? a : b).part[second % PARTS];
#ifdef __clang__
    return __builtin_shufflevector(x, y, (lanes[L] % NATIVE + NATIVE * (lanes[L] / NATIVE != first))...);
#else
    return __builtin_shuffle(x, y,
                             NativeBits{(lanes[L] % NATIVE + NATIVE * (lanes[L] / NATIVE != first))...});
#endif
}

template <class From, int... P>
INLINE Vec shuffled(const Vec& a, const Vec& b, From from, std::integer_sequence<int, P...>) {
    return {shuffled_part<P>(a, b, from, std::make_integer_sequence<int, NATIVE>{})...};
}

// Lane l takes lane from(l) of a, whose lanes go on into b.
template <class From>
INLINE Vec shuffled(const Vec& a, const Vec& b, From from) {
    return shuffled(a, b, from, std::make_integer_sequence<int, PARTS>{});
}

// Lane l takes lane l ^ Bits.
template <int Bits>
INLINE Vec flipped(const Vec& v) {
    return shuffled(v, v, [](int l) { return l ^ Bits; });
}

INLINE Vec lows(const Vec& a, const Vec& b) {
    return shuffled(a, b, [](int l) { return l < 8 ? l : l + 8; });
}

INLINE Vec highs(const Vec& a, const Vec& b) {
    return shuffled(a, b, [](int l) { return l < 8 ? l + 8 : l + 16; });
}

INLINE void store_halves(float* low, float* high, Vec v) {
    store_first<8>(low, v);
    store_first<8>(high, flipped<8>(v));
}

// Gives each lane the sum of those that are a multiple of `Period` away, within its run of `Run` lanes.
template <int Period, int Run = LANES>
INLINE Vec folded(const Vec& v) {
    if constexpr (Period >= Run) return v;
    else return folded<2 * Period, Run>(v + flipped<Period>(v));
}

// The sums of lanes l and l ^ Bit: those of a where l lacks that bit, and those of b where it has it.
template <int Bit>
INLINE Vec merged(const Vec& a, const Vec& b) {
    return shuffled(a, b, [](int l) { return l & Bit ? LANES + l : l; }) +
           shuffled(a, b, [](int l) { return l & Bit ? LANES + (l ^ Bit) : l ^ Bit; });
}

INLINE float total(const Vec& v) { return folded<1>(v)[0]; }

// A NaN in `b` comes through, so that a run that diverges says so.
#if defined(__AVX512F__)
INLINE Native max(Native a, Native b) { return _mm512_maskz_max_ps(0xffff, a, b); }
INLINE Native min(Native a, Native b) { return _mm512_maskz_min_ps(0xffff, a, b); }
INLINE Native sqrt(Native v) { return _mm512_maskz_sqrt_ps(0xffff, v); }
#elif defined(__AVX2__)
INLINE Native max(Native a, Native b) { return _mm256_max_ps(a, b); }
INLINE Native min(Native a, Native b) { return _mm256_min_ps(a, b); }
INLINE Native sqrt(Native v) { return _mm256_sqrt_ps(v); }
#else
INLINE Native max(Native a, Native b) { return a > b ? a : b; }
INLINE Native min(Native a, Native b) { return a < b ? a : b; }
INLINE Native sqrt(Native v) {
    return Native{std::sqrt(v[0]), std::sqrt(v[1]), std::sqrt(v[2]), std::sqrt(v[3])};
}
#endif

INLINE Vec max(const Vec& a, const Vec& b) {
    return Vec::of([&](int p) INLINED { return max(a.part[p], b.part[p]); });
}

INLINE Vec min(const Vec& a, const Vec& b) {
    return Vec::of([&](int p) INLINED { return min(a.part[p], b.part[p]); });
}

INLINE Vec sqrt(const Vec& v) {
    return Vec::of([&](int p) INLINED { return sqrt(v.part[p]); });
}

INLINE Vec if_equal(const Vec& a, const Vec& b, const Vec& yes, const Vec& no) {
    return Vec::of([&](int p) INLINED { return a.part[p] == b.part[p] ? yes.part[p] : no.part[p]; });
}

constexpr float LOG2_E = 1.44269504f;
// Adding this rounds to a whole number, and leaves it in the low bits with the bias of a float's exponent.
constexpr float ROUNDER = 12582912.0f + 127;

// 2^k, from k + ROUNDER.
INLINE Vec power_of_two(const Vec& rounded) {
    return Vec::of([&](int p) INLINED { return (Native)((NativeBits)rounded.part[p] << 23); });
}

// e^x as 2^k · (1 + fraction), to about one unit in the last place. x is clamped to the range of a float.
struct Exponential {
    Vec power, fraction;

    INLINE explicit Exponential(Vec x) {
        x = min(splat(88.0f), max(splat(-87.0f), x));
        const Vec rounded = x * LOG2_E + ROUNDER, k = rounded - ROUNDER;
        const Vec r = (x - k * 0.69140625f) - k * 1.74093056e-3f;  // ln 2 in two parts; the first is exact
        // A Chebyshev interpolant of (e^r − 1 − r) / r² for |r| ≤ ln 2 / 2.
        const Vec p =
            0.5f + r * (0.166665767f + r * (0.0416665542f + r * (0.00836323288f + r * 0.00139262508f)));
        fraction = r + r * r * p;
        power = power_of_two(rounded);
    }
    INLINE Vec value() const { return power * fraction + power; }
    INLINE Vec minus_one() const { return power * fraction + (power - 1.0f); }
};

INLINE Vec exp(const Vec& x) { return Exponential(x).value(); }

// Kernels work on this many vectors at a time, so that what one loop leaves is in the first cache for the
// next.
constexpr Index TILE = 64;

template <class F>
INLINE void for_tiles(Index count, F f, Index tile = TILE) {
    for (Index first = 0; first < count; first += tile) f(first, std::min(count - first, tile));
}

// array[i], in a walk through an array that is likely to be in no near cache. It asks for what lies ahead.
template <int Ahead = TILE, class T>
INLINE T& next(T* array, Index i) {
    const auto address =
        reinterpret_cast<std::uintptr_t>(array + i);  // it may pass the end, which does no harm
    unrolled<sizeof(T) / sizeof(Vec)>([&](int n) INLINED {
        __builtin_prefetch(reinterpret_cast<const void*>(address + (Ahead + n) * sizeof(Vec)));
    });
    return array[i];
}

// Of term(i), in enough independent sums to hide the latency of an addition.
template <class Term>
INLINE auto sum_of(Index count, Term term) {
    using T = std::decay_t<decltype(term(0))>;
    constexpr int chains = std::clamp<int>(8 * sizeof(Native) / sizeof(T), 1, 4);
    Several<T, chains> sums{};
    Index i = 0;
    for (; i + chains <= count; i += chains) unrolled<chains>([&](int c) INLINED { sums[c] += term(i + c); });
    for (; i < count; ++i) sums[0] += term(i);
    return added_up(sums);
}
