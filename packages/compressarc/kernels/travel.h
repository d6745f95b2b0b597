// scans._travel: the frame that cummax and shift share.
//
// Slices d and d + 4 run along the same lines, so their four channels each fill one vector a cell. Half of
// its lanes travel in direction d and half against it.
#pragma once

#include "moments.h"
#include "plan.h"
#include "products.h"

// Takes the lanes that travel in direction d from one vector, and the others from another.
INLINE V by_heading(V onward, V against) { return SHUFFLE(onward, against, 0, 1, 10, 11, 12, 13, 6, 7); }

// [a @ matrix, b @ matrix] for an 8 × 4 matrix. Rotating each half in place fills every lane.
class PairProjection {
  public:
    template <class Entry>
    explicit PairProjection(Entry entry) {
        for (int i = 0; i < 8; ++i)
            for (int lane = 0; lane < 16; ++lane)
                diagonals[i][lane] = entry(i / 4 * 4 + (i + lane) % 4, lane % 4);
    }

    INLINE Row<8> operator()(Row<8> first, Row<8> second) const {
        const V a = first.v[0], b = second.v[0];
        auto rotations = [&](V v, int i) INLINED {
            return v * load(diagonals[i]) + SHUFFLE(v, v, 1, 2, 3, 0, 5, 6, 7, 4) * load(diagonals[i + 1]) +
                   SHUFFLE(v, v, 2, 3, 0, 1, 6, 7, 4, 5) * load(diagonals[i + 2]) +
                   SHUFFLE(v, v, 3, 0, 1, 2, 7, 4, 5, 6) * load(diagonals[i + 3]);
        };
        return {rotations(SHUFFLE(a, b, 0, 1, 2, 3, 8, 9, 10, 11), 0) +
                rotations(SHUFFLE(a, b, 4, 5, 6, 7, 12, 13, 14, 15), 4)};
    }

#ifdef __AVX512F__
    INLINE Row<16> operator()(Row<16> first, Row<16> second) const {
        const Wide a = first.v[0], b = second.v[0];
        auto rotations = [&](Wide v, int i) INLINED {
            Wide sum = v * Row<16>::at(diagonals[i]).v[0];
            UNROLL
            for (int k = 1; k < 4; ++k) {
                v = SHUFFLE(v, v, 1, 2, 3, 0, 5, 6, 7, 4, 9, 10, 11, 8, 13, 14, 15, 12);
                sum += v * Row<16>::at(diagonals[i + k]).v[0];
            }
            return sum;
        };
        return {rotations(SHUFFLE(a, b, 0, 1, 2, 3, 16, 17, 18, 19, 8, 9, 10, 11, 24, 25, 26, 27), 0) +
                rotations(SHUFFLE(a, b, 4, 5, 6, 7, 20, 21, 22, 23, 12, 13, 14, 15, 28, 29, 30, 31), 4)};
    }
#endif

  private:
    alignas(64) float diagonals[8][16];
};

// One pair of slices of one example and colour.
struct Plane {
    const Direction& direction;
    const float* mask;
    Index cells;
};

// `Move` gives forward(plane, y, result) and backward(plane, y, d_result, dy), on one vector a cell, and says
// whether backward reads y. dy comes back masked.
// A zero vector follows the last cell of d_result, and of y if it isn't kept.
template <class Move>
class Travel {
    static constexpr int REORDER[4] = {0, 2, 1, 3};

  public:
    static void forward(const Stage& stage, const Pass& pass) {
        for (int s : {EDHW, LARGEST}) Travel(stage, pass, s).run_forward();
    }
    static void backward(const Stage& stage, const Pass& pass) {
        for (int s : {EDHW, LARGEST}) Travel(stage, pass, s).run_backward();
    }

  private:
    Plan& plan;
    const Operand t;
    const Index cells, floats;  // of one plane
    const bool keep;
    float *result, *saved_normaliser, *saved_y;

    Travel(const Stage& stage, const Pass& pass, int s)
        : plan(*stage.plan),
          t(stage, pass, s),
          cells(plan.cells),
          floats(8 * cells),
          keep(Move::READS_INPUT && pass.training),
          result(stage.tape->take(4 * t.rows)),
          saved_normaliser(stage.tape->take(Normaliser<8>::FLOATS)),
          saved_y(keep ? stage.tape->take(4 * t.rows) : nullptr) {}

    // f(plane, where it starts in the result, where its two slices start in x)
    template <class F>
    INLINE void for_planes(F f) const {
        const Index planes = t.rows / (2 * cells), per_example = planes / plan.length[E];
        for (Index e = 0, p = 0; e < plan.length[E]; ++e)
            for (Index k = 0; k < per_example; ++k, ++p) {
                const Index slice = (p / 4 * 8 + p % 4) * floats;
                const Plane plane{plan.directions[p % 4], plan.puzzle.mask + e * cells, cells};
                f(plane, p * floats, slice, slice + 4 * floats);
            }
    }

    float* bordered_plane() {
        float* plane = plan.scratch.take(floats + 8);
        store(plane + floats, V{});
        return plane;
    }

    void run_forward() {
        const float* in = t.weight(IN);
        const PairProjection project_in([&](int i, int channel) { return in[4 * i + REORDER[channel]]; });
        float* passing = bordered_plane();
        Moments<8> moments;
        for_planes([&](const Plane& plane, Index at, Index a, Index b) {
            float* y = keep ? saved_y + at : passing;
            const float *xa = t.x + a, *xb = t.x + b, *moved = result + at;
            for_rows<8>(plane.cells, [=, mask = plane.mask](Index i, auto like) INLINED {
                __builtin_prefetch(moved + i * like.size);
                (project_in(like.next(xa, i), like.next(xb, i)) * for_each_row(like, mask, i)).put_next(y, i);
            });
            Move::forward(plane, y, result + at);
            if (&plane.direction == &plan.directions[3]) moments.add(result + at - 3 * floats, 4 * cells);
        });
        moments.join_halves();
        const auto normaliser = moments.normaliser();
        normaliser.put(saved_normaliser);
        for_planes([&](const Plane&, Index at, Index a, Index b) {
            float* n = result + at;
            normaliser.apply(n, cells, n);
            add_product<4, 8, 8>(t.x + a, n, cells, t.weight(OUT), t.out + a);
            add_product<4, 8, 8>(t.x + b, n + 4, cells, t.weight(OUT), t.out + b);
        });
    }

    // The gradient of `out`, and from it what the norm's backward pass needs.
    NormGradient<8> output_gradient(const PairProjection& project_back) const {
        alignas(64) float d_out[4 * 8] = {};
        Totals<8> g_sum;
        for_planes([&](const Plane&, Index at, Index a, Index b) {
            add_outer<4, 8, 8>(result + at, t.g + a, cells, d_out);
            add_outer<4, 8, 8>(result + at + 4, t.g + b, cells, d_out);
            g_sum.add(sum_of<8>(t.g + a, cells) + sum_of<8>(t.g + b, cells));
        });
        add_floats<4 * 8>(t.d_weight(OUT), d_out);
        V correlation = {};
        for (int lane = 0; lane < 8; ++lane)
            correlation[lane] =
                total(load(d_out + lane % 4 * 8) * load(t.weight(OUT) + lane % 4 * 8)) / t.rows;
        const auto g_mean = g_sum.over(t.rows);
        return {Normaliser<8>::at(saved_normaliser).scale, project_back(g_mean, g_mean), {correlation}};
    }

    void run_backward() {
        const float* out = t.weight(OUT);
        const PairProjection project_back([&](int i, int channel) { return out[8 * channel + i]; });
        const NormGradient<8> norm = output_gradient(project_back);

        alignas(64) float undo[4 * 8], in_transposed[4 * 8], d_in_transposed[4 * 8] = {};
        for (int k = 0; k < 32; ++k) in_transposed[k] = t.weight(IN)[4 * (k % 8) + REORDER[k / 8]];
        for (int k = 0; k < 32; ++k) undo[k] = -out[k];
        float *d_result = bordered_plane(), *dy = plan.scratch.take(floats);
        for_planes([&](const Plane& plane, Index at, Index a, Index b) {
            float *ga = t.g + a, *gb = t.g + b;
            const float *n = result + at, *y = keep ? saved_y + at : nullptr;
            for_rows<8>(plane.cells, [=](Index i, auto like) INLINED {
                if (y) __builtin_prefetch(y + i * like.size);
                norm(project_back(like.next(ga, i), like.next(gb, i)), like.next(n, i)).put(d_result, i);
            });
            if (t.in_place()) {
                add_product<4, 8, 8>(t.x + a, n, cells, undo, t.out + a);
                add_product<4, 8, 8>(t.x + b, n + 4, cells, undo, t.out + b);
            }
            Move::backward(plane, y, d_result, dy);
            add_outer<4, 8, 8>(dy, t.x + a, cells, d_in_transposed);
            add_outer<4, 8, 8>(dy + 4, t.x + b, cells, d_in_transposed);
            add_product<4, 8, 8>(ga, dy, cells, in_transposed, ga);
            add_product<4, 8, 8>(gb, dy + 4, cells, in_transposed, gb);
        });
        for (int k = 0; k < 32; ++k) t.d_weight(IN)[4 * (k % 8) + REORDER[k / 8]] += d_in_transposed[k];
    }
};
