// Broadcasts and sums along the axes of a tensor whose rows have N floats.
#pragma once

#include <algorithm>

#include "plan.h"

// larger += smaller, repeated along the axis.
template <int N>
void add_along(float* __restrict larger, const float* __restrict smaller, Along along) {
    const Index width = along.inner * N;
    for (Index o = 0; o < along.outer; ++o, smaller += width) {
        if (N == 2 && along.inner == 1) {
            const float a = smaller[0], b = smaller[1];
            const V repeated = {a, b, a, b, a, b, a, b};
            Index k = 0;
            for (; k + 4 <= along.length; k += 4, larger += 8) add_to(larger, repeated);
            for (; k < along.length; ++k, larger += 2) larger[0] += a, larger[1] += b;
            continue;
        }
        for (Index k = 0; k < along.length; ++k, larger += width) {
            Index i = 0;
            if constexpr (HAS_WIDE)
                for (; i + 16 <= width; i += 16)
                    fetch_ahead<16>(larger + i), Row<16>::at(smaller + i).add_to(larger + i);
            for (; i + 8 <= width; i += 8) add_to(larger + i, load(smaller + i));
            if constexpr (N % 8)
                for (; i < width; i += 2) larger[i] += smaller[i], larger[i + 1] += smaller[i + 1];
        }
    }
}

// smaller = larger summed along the axis, plus what it held if `Keep`.
template <int N, bool Keep>
void sum_along(float* __restrict smaller, const float* __restrict larger, Along along) {
    const Index width = along.inner * N;
    for (Index o = 0; o < along.outer; ++o, smaller += width, larger += along.length * width) {
        Index i = 0;
        auto sum_columns = [&](auto sum) INLINED {
            constexpr int floats = sizeof sum / sizeof(float);
            for (; i + floats <= width; i += floats) {
                sum = Keep ? sum.at(smaller + i) : sum.zero();
                for (Index k = 0; k < along.length; ++k) sum = sum + sum.at(larger + k * width + i);
                sum.put(smaller + i);
            }
        };
        sum_columns(Row<32>{});
        if constexpr (N % 32) sum_columns(Row < N % 16 ? 8 : 16 > {});
        if constexpr (N % 8)
            for (; i < width; i += 2) {
                float a = Keep ? smaller[i] : 0, b = Keep ? smaller[i + 1] : 0;
                for (Index k = 0; k < along.length; ++k)
                    a += larger[k * width + i], b += larger[k * width + i + 1];
                smaller[i] = a, smaller[i + 1] = b;
            }
    }
}

// Some whole lines of a tensor, and their rows.
struct LineTile {
    Index first_line, lines, first, rows;
};

template <class F>
INLINE void for_line_tiles(const TensorShape& shape, Index rows, F f) {
    const Index length = shape.line_length();
    auto one = [&](Index line, Index lines) INLINED {
        f(LineTile{line, lines, line * length, lines * length});
    };
    for_tiles(rows / length, one, TILE / length);
}

struct Unweighted {
    template <class R>
    INLINE R operator()(int, const Line&, Index, R row) const {
        return row;
    }
};

// The faces of a tensor with `Axes` axes besides e. One walk over the tensor serves them all.
// weigh(face, line, place, row) may scale what passes between a face and a position.
template <int N, int Axes>
struct Faces {
    const TensorShape& shape;
    float* face[Axes];

    // visit(r, the sum of the faces at row r), where r counts from the start of the tile.
    template <class Visit, class Weigh = Unweighted>
    INLINE void spread(LineTile tile, Visit visit, Weigh weigh = {}) const {
        const Index length = shape.line_length();
        for (Index l = 0; l < tile.lines; ++l) {
            const Line line = shape.lines[tile.first_line + l];
            const auto constant = Row<N>::at(face[Axes - 1], tile.first_line + l);
            const float* from[Axes];
            UNROLL
            for (int a = 0; a < Axes - 1; ++a) from[a] = face[a] + Index{line.in_face[a]} * N;
            for (Index i = 0; i < length; ++i) {
                auto sum = weigh(Axes - 1, line, i, constant);
                UNROLL
                for (int a = 0; a < Axes - 1; ++a) sum = sum + weigh(a, line, i, Row<N>::at(from[a], i));
                visit(l * length + i, sum);
            }
        }
    }

    // Adds value(r) to each face at row r, where r counts from the start of the tile.
    template <class Value, class Weigh = Unweighted>
    INLINE void collect(LineTile tile, Value value, Weigh weigh = {}) const {
        const Index length = shape.line_length();
        for (Index l = 0; l < tile.lines; ++l) {
            const Line line = shape.lines[tile.first_line + l];
            auto sum = Row<N>::zero();
            float* into[Axes];
            UNROLL
            for (int a = 0; a < Axes - 1; ++a) into[a] = face[a] + Index{line.in_face[a]} * N;
            for (Index i = 0; i < length; ++i) {
                const Row<N> row = value(l * length + i);
                UNROLL
                for (int a = 0; a < Axes - 1; ++a) weigh(a, line, i, row).add_to(into[a], i);
                sum = sum + weigh(Axes - 1, line, i, row);
            }
            sum.add_to(face[Axes - 1], tile.first_line + l);
        }
    }
};
