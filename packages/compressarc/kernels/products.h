// Products of many short rows with one small matrix: the shapes that BLAS serves badly.
#pragma once

#include "vectors.h"
#include "wide_products.h"

// A matrix of `Rows` × `Columns` floats, held transposed.
template <int Rows, int Columns>
struct Transposed {
    alignas(64) float values[Columns * Rows];

    explicit Transposed(const float* matrix) {
        for (int j = 0; j < Columns; ++j)
            for (int i = 0; i < Rows; ++i) values[j * Rows + i] = matrix[i * Columns + j];
    }
    operator const float*() const { return values; }
};

template <int N>
INLINE void add_floats(float* __restrict sum, const float* __restrict more) {
    for (int i = 0; i < N; ++i) sum[i] += more[i];
}

template <int In, int Out, int Stride, int Block, class Emit>
INLINE void multiply_block(const float* x, Index first, const float* matrix, Emit emit) {
    Row<Out> sums[Block];
    x += first * Stride;
    if constexpr (Stride <= 16) fetch_ahead<Block * Stride>(x);
    UNROLL
    for (int r = 0; r < Block; ++r) sums[r] = Row<Out>::at(matrix) * x[r * Stride];
    auto add = [&](int i) INLINED {
        const auto weights = Row<Out>::at(matrix, i);
        UNROLL
        for (int r = 0; r < Block; ++r) sums[r] = sums[r] + weights * x[r * Stride + i];
    };
    if constexpr (In * Out <= 32) {
        UNROLL
        for (int i = 1; i < In; ++i) add(i);
    } else {
        // Unrolled, this makes compilers hoist the matrix out of the caller's loop, and spill it.
        ROLLED
        for (int i = 1; i < In; ++i) add(i);
    }
    UNROLL
    for (int r = 0; r < Block; ++r) emit(first + r, sums[r]);
}

// With one vector of outputs, a product is bound by loading each input. So inputs are broadcast two at a
// time: one sum takes them where they fall, and the other for the neighbouring lanes.
template <int In, int Stride, int Block, class Emit>
INLINE void multiply_pairs(const float* x, Index first, const V* crossed, Emit emit) {
    V own[Block], others[Block];
    x += first * Stride;
    if constexpr (Stride <= 8) fetch_ahead<Block * Stride>(x);
    UNROLL
    for (int r = 0; r < Block; ++r) {
        const V pair = splat_pair(x + r * Stride);
        own[r] = pair * crossed[0], others[r] = pair * crossed[1];
    }
    ROLLED
    for (int i = 2; i < In; i += 2) {
        UNROLL
        for (int r = 0; r < Block; ++r) {
            const V pair = splat_pair(x + r * Stride + i);
            own[r] += pair * crossed[i], others[r] += pair * crossed[i + 1];
        }
    }
    UNROLL
    for (int r = 0; r < Block; ++r) emit(first + r, Row<8>{own[r] + swap_neighbours(others[r])});
}

// emit(r, x[r] @ matrix) for each row r. Rows of x are `Stride` floats apart. An `emit` that takes any type
// of row may be given two at once, as in `for_rows`.
template <int In, int Out, int Stride = In, class Emit>
INLINE void multiply(const float* x, Index rows, const float* matrix, Emit emit) {
#ifdef __AVX512F__
    if constexpr (Out == 16) return multiply_wide<In, Stride, Out>(x, rows, matrix, emit);
    if constexpr (Out == 8) return multiply_narrow<In, Stride, Out>(x, rows, matrix, emit);
#endif
    // Four rows give enough independent sums to hide the latency of a multiply-add.
    const Index blocked = rows / 4 * 4;
    if constexpr (Out == 8 && In >= 8) {
        V crossed[In];
        for (int i = 0; i < In; i += 2) {
            const V a = load(matrix + 8 * i), b = load(matrix + 8 * i + 8);
            crossed[i] = SHUFFLE(a, b, 0, 9, 2, 11, 4, 13, 6, 15);
            crossed[i + 1] = SHUFFLE(a, b, 1, 8, 3, 10, 5, 12, 7, 14);
        }
        for (Index r = 0; r < blocked; r += 4) multiply_pairs<In, Stride, 4>(x, r, crossed, emit);
        for (Index r = blocked; r < rows; ++r) multiply_pairs<In, Stride, 1>(x, r, crossed, emit);
    } else {
        for (Index r = 0; r < blocked; r += 4) multiply_block<In, Out, Stride, 4>(x, r, matrix, emit);
        for (Index r = blocked; r < rows; ++r) multiply_block<In, Out, Stride, 1>(x, r, matrix, emit);
    }
}

// y = x @ matrix
template <int In, int Out>
void project(const float* x, Index rows, const float* matrix, float* y) {
    multiply<In, Out>(x, rows, matrix, [=](Index r, auto row) INLINED { row.put_next(y, r); });
}

// out = base + x @ matrix. `out` may be `base`.
template <int In, int Out, int Stride = In>
void add_product(const float* base, const float* x, Index rows, const float* matrix, float* out) {
    multiply<In, Out, Stride>(x, rows, matrix,
                              [=](Index r, auto row) INLINED { (row.next(base, r) + row).put_next(out, r); });
}

// sum += aᵀ @ b, where a has A columns and b has B.
template <int A, int B, int StrideA = A, int StrideB = B, int SumStride = B>
void add_outer(const float* a, const float* b, Index rows, float* sum) {
#ifdef __AVX512F__
    if constexpr (B == 8) return add_narrow_outer<A, StrideA, StrideB, SumStride>(a, b, rows, sum);
    if constexpr (B == 24) {
        add_outer<A, 16, StrideA, StrideB, B>(a, b, rows, sum);
        return add_outer<A, 8, StrideA, StrideB, B>(a, b + 16, rows, sum + 16);
    }
#endif
    constexpr int wanted = Row<B>::wide && A > 8 ? A : Row<B>::vectors == 1 ? 8 : 4;
    constexpr int block = A < wanted ? A : wanted, chains = wanted / block;
    for (int first = 0; first < A; first += block) {
        Row<B> sums[chains][block];
        UNROLL
        for (int k = 0; k < chains * block; ++k) sums[k / block][k % block] = Row<B>::zero();
        auto add = [&](int chain, Index r) INLINED {
            const auto row = Row<B>::at(b + r * StrideB);
            UNROLL
            for (int i = 0; i < block; ++i)
                sums[chain][i] = sums[chain][i] + row * a[r * StrideA + first + i];
        };
        Index r = 0;
        for (; r + chains <= rows; r += chains) {
            if constexpr (StrideA <= 16)
                fetch_ahead<chains * StrideA>(a + r * StrideA),
                    fetch_ahead<chains * StrideB>(b + r * StrideB);
            UNROLL
            for (int chain = 0; chain < chains; ++chain) add(chain, r + chain);
        }
        for (; r < rows; ++r) add(0, r);
        UNROLL
        for (int i = 0; i < block; ++i) {
            UNROLL
            for (int chain = 1; chain < chains; ++chain) sums[0][i] = sums[0][i] + sums[chain][i];
            sums[0][i].add_to(sum + (first + i) * SumStride);
        }
    }
}

// The backward pass of y = x @ matrix: adds to the gradients of x and of the matrix.
template <int In, int Out>
struct ProjectionGradient {
    Transposed<In, Out> transposed;
    float* d_matrix;

    ProjectionGradient(const float* matrix, float* d_matrix) : transposed(matrix), d_matrix(d_matrix) {}

    void add(const float* x, const float* dy, Index rows, float* dx) const {
        for_tiles(rows, [&](Index first, Index count) {
            const float* tile = dy + first * Out;
            if constexpr (Out % 8 == 0) {
                add_outer<In, Out>(x + first * In, tile, count, d_matrix);
            } else {
                float d_transposed[Out * In] = {};
                add_outer<Out, In>(tile, x + first * In, count, d_transposed);
                add_floats<In * Out>(d_matrix, Transposed<Out, In>(d_transposed));
            }
            add_product<Out, In>(dx + first * In, tile, count, transposed, dx + first * In);
        });
    }
};

// y[r][channel] = the total of the vector terms(r, channel), for two channels.
template <class Terms>
INLINE void pair_totals(Index rows, float* y, Terms terms) {
    auto one_row = [&](Index r) INLINED {
        V a = terms(r, 0), b = terms(r, 1);
        return SHUFFLE(a, b, 0, 8, 1, 9, 4, 12, 5, 13) + SHUFFLE(a, b, 2, 10, 3, 11, 6, 14, 7, 15);
    };
    auto two_rows = [&](Index r) INLINED {
        V a = one_row(r), b = one_row(r + 1);
        return SHUFFLE(a, b, 0, 1, 8, 9, 4, 5, 12, 13) + SHUFFLE(a, b, 2, 3, 10, 11, 6, 7, 14, 15);
    };
    Index r = 0;
    for (; r + 4 <= rows; r += 4) {
        V a = two_rows(r), b = two_rows(r + 2);
        fetch_ahead<8>(y + 2 * r);
        store(y + 2 * r, SHUFFLE(a, b, 0, 1, 2, 3, 12, 13, 14, 15) + SHUFFLE(a, b, 4, 5, 6, 7, 8, 9, 10, 11));
    }
    for (; r < rows; ++r) {
        y[2 * r] = total(terms(r, 0));
        y[2 * r + 1] = total(terms(r, 1));
    }
}

// y = x @ matrix, for a matrix with two columns.
template <int In>
void project_to_pair(const float* x, Index rows, const float* matrix, float* y) {
    const Transposed<In, 2> transposed(matrix);
    const Row<In> columns[2] = {Row<In>::at(transposed, 0), Row<In>::at(transposed, 1)};
    pair_totals(rows, y, [&](Index r, int channel) INLINED {
        return ((channel ? Row<In>::at(x, r) : Row<In>::next(x, r)) * columns[channel]).folded();
    });
}
