// What products.h does in place of its own loops where there is AVX-512.
#pragma once

#include "vectors.h"

#ifdef __AVX512F__

// With 32 wide registers, a matrix of up to 24 stays in them.
template <int In, int Stride, int MatrixStride, class Emit>
INLINE void multiply_wide(const float* x, Index rows, const float* matrix, Emit emit) {
    Row<16> weights[In];
    UNROLL
    for (int i = 0; i < In; ++i) weights[i] = Row<16>::at(matrix + i * MatrixStride);
    auto some = [&](Index first, auto block) INLINED {
        constexpr int count = block;
        Row<16> sums[count];
        const float* from = x + first * Stride;
        if constexpr (Stride == In) fetch_ahead<count * In>(from);
        UNROLL
        for (int i = 0; i < In; ++i) {
            UNROLL
            for (int r = 0; r < count; ++r)
                sums[r] = i ? sums[r] + weights[i] * from[r * Stride + i] : weights[0] * from[r * Stride];
        }
        UNROLL
        for (int r = 0; r < count; ++r) emit(first + r, sums[r]);
    };
    const Index blocked = rows / 4 * 4;
    for (Index r = 0; r < blocked; r += 4) some(r, std::integral_constant<int, 4>{});
    for (Index r = blocked; r < rows; ++r) some(r, std::integral_constant<int, 1>{});
}

// Eight outputs fill half a vector, so each has two lanes: one for the even inputs, and one for the odd.
template <int In, int Stride, int MatrixStride, class Emit>
INLINE void multiply_narrow(const float* x, Index rows, const float* matrix, Emit emit) {
    Wide weights[In / 2];
    UNROLL
    for (int i = 0; i < In / 2; ++i) {
        const Wide two =
            joined(load(matrix + 2 * i * MatrixStride), load(matrix + (2 * i + 1) * MatrixStride));
        weights[i] = SHUFFLE(two, two, 0, 8, 1, 9, 2, 10, 3, 11, 4, 12, 5, 13, 6, 14, 7, 15);
    }
    auto lanes = [&](Index r) INLINED {
        Wide sum = wide_pair(x + r * Stride) * weights[0];
        UNROLL
        for (int i = 1; i < In / 2; ++i) sum += wide_pair(x + r * Stride + 2 * i) * weights[i];
        return sum;
    };
    auto emit_two = [&](Index r, Wide a, Wide b) INLINED {
        const Row<16> both{evens(a, b) + odds(a, b)};
        if constexpr (std::is_invocable_v<Emit, Index, Row<16>>) emit(r / 2, both);
        else emit(r, Row<8>{both.part(0)}), emit(r + 1, Row<8>{both.part(1)});
    };
    const Index blocked = rows / 4 * 4;
    for (Index r = 0; r < blocked; r += 4) {
        if constexpr (Stride <= 8) fetch_ahead<4 * Stride>(x + r * Stride);
        const Wide a = lanes(r), b = lanes(r + 1), c = lanes(r + 2), d = lanes(r + 3);
        emit_two(r, a, b), emit_two(r + 2, c, d);
    }
    for (Index r = blocked; r < rows; ++r) {
        const Wide a = lanes(r);
        emit(r, Row<8>{half_of(evens(a, a) + odds(a, a), 0)});
    }
}

// As in `multiply_narrow`, a wide vector has two lanes for each column of b, and so serves two columns of a.
template <int A, int StrideA, int StrideB, int SumStride>
INLINE void add_narrow_outer(const float* a, const float* b, Index rows, float* sum) {
    constexpr int pairs = A / 2, chains = pairs < 8 ? (pairs > 1 ? 8 / pairs : 4) : 1;
    Wide sums[chains][pairs];
    UNROLL
    for (int k = 0; k < chains * pairs; ++k) sums[k / pairs][k % pairs] = Wide{};
    auto add = [&](int chain, Index r) INLINED {
        const Wide row = _mm512_castps256_ps512(load(b + r * StrideB));
        const Wide doubled = SHUFFLE(row, row, 0, 0, 1, 1, 2, 2, 3, 3, 4, 4, 5, 5, 6, 6, 7, 7);
        UNROLL
        for (int i = 0; i < pairs; ++i) sums[chain][i] += doubled * wide_pair(a + r * StrideA + 2 * i);
    };
    Index r = 0;
    for (; r + chains <= rows; r += chains) {
        if constexpr (StrideA <= 16)
            fetch_ahead<chains * StrideA>(a + r * StrideA), fetch_ahead<chains * StrideB>(b + r * StrideB);
        UNROLL
        for (int chain = 0; chain < chains; ++chain) add(chain, r + chain);
    }
    for (; r < rows; ++r) add(0, r);
    UNROLL
    for (int i = 0; i < pairs; ++i) {
        Wide all = sums[0][i];
        UNROLL
        for (int chain = 1; chain < chains; ++chain) all += sums[chain][i];
        add_to(sum + 2 * i * SumStride, half_of(evens(all, all), 0));
        add_to(sum + (2 * i + 1) * SumStride, half_of(odds(all, all), 0));
    }
}

#endif
