// scans._travel: the frame that cummax and shift share.
//
// Slices d and d + 4 run along the same lines, so their four channels each fill half a vector a cell. Half of
// those lanes travel in direction d, and half against it.
#pragma once

#include "launch.h"
#include "linear.h"
#include "moments.h"

// Eight floats for each of the first four directions.
using Cell = Vecs<2>;

// Takes the lanes that travel in direction d from one vector, and the others from another.
INLINE Vec by_heading(const Vec& onward, const Vec& against) {
    return shuffled(onward, against, [](int l) { return (l + 2) % 8 < 4 ? l : LANES + l; });
}

// `Move` gives forward(plan, mask, y, result) and backward(plan, mask, y, d_result, dy), on the cells of one
// example and colour, and says whether backward reads y. dy comes back masked.
// A zero cell follows the last of d_result, and of y if it isn't kept.
template <class Move>
class Travel {
    struct EvenChannelsFirst {
        static constexpr int at(int channel, int column) { return 4 * channel + column % 2 * 2 + column / 2; }
    };
    using In = Linear<8, 4, EvenChannelsFirst>;
    using Out = OutLinear<8, 4>;
    using Site = Vecs<4>;
    enum { RESULT, Y, MOMENTS, G_SUM, D_IN, D_OUT, BORDERED, DY };

  public:
    static void forward(const Launch& launch) {
        launch.for_pieces(job<&Travel::move>, job<&Travel::add_normed>);
    }

    static void backward(const Launch& launch) {
        launch.for_pieces(job<&Travel::measure_gradient>, job<&Travel::pass_back>);
        launch.for_tensors(job<&Travel::add_weights>);
    }

  private:
    template <void (Travel::*Method)() const>
    static constexpr auto job = [](const auto& t) {
        if constexpr (std::decay_t<decltype(t)>::K == 8) (Travel(t).*Method)();
    };

    const Operand<8>& t;
    const Index cells;
    Cell *const result, *const kept_y;

    explicit Travel(const Operand<8>& t)
        : t(t),
          cells(t.plan.cells),
          result(t.tape.take<Cell>(RESULT, t.sites)),
          kept_y(Move::READS_INPUT && t.pass.training ? t.tape.take<Cell>(Y, t.sites) : nullptr) {}

    template <class Matrix>
    static INLINE Cell narrowed(const Matrix& matrix, const Site& x) {
        return Cell::of([&](int j)
                            INLINED { return merged<4>(matrix.terms(x[j])[0], matrix.terms(x[j + 2])[0]); });
    }

    // f(j, the four channels of the positions of a site's j-th vector, twice)
    template <class F>
    static INLINE void widen(const Cell cell, F f) {
        unrolled<4>([&](auto j) INLINED {
            f(j, shuffled(cell[j % 2], cell[j % 2],
                          [](int l) { return (l & 11) + decltype(j)::value / 2 * 4; }));
        });
    }

    template <class Matrix>
    static INLINE void add_back(const Matrix& matrix, const Cell& y, const Site& base, Site& out) {
        widen(y, [&](int j, const Vec& wide) INLINED { out[j] = matrix.back({wide}, base[j]); });
    }

    static INLINE void add_outer(Vecs<4>& sum, const Site& x, const Cell& y) {
        widen(y, [&](int j, const Vec& wide)
                     INLINED { unrolled<4>([&](auto f) INLINED { sum[f] += flipped<f>(x[j]) * wide; }); });
    }

    // f(the first site of an example's colour, its mask)
    template <class F>
    void for_planes(F f) const {
        const Index an_example = t.tensor.sites / t.plan.length[E];
        for (Index at = 0; at < t.sites; at += cells)
            f(at, t.plan.puzzle.mask + (t.first + at) / an_example * cells);
    }

    Cell* bordered_plane() const {
        Cell* plane = t.scratch.take<Cell>(BORDERED, cells + 1);
        plane[cells] = {};
        return plane;
    }

    Normaliser<2> normaliser() const {
        const auto one = t.total_on_tape<Moments<1>>(MOMENTS).template normaliser<4>();
        return {
            {one.mean[0], one.mean[0]}, {one.scale[0], one.scale[0]}, {one.remainder[0], one.remainder[0]}};
    }

    void move() const {
        const In weights(t.weight(IN));
        Moments<1>& moments = *t.tape.take_zeros<Moments<1>>(MOMENTS);
        Cell* passing = bordered_plane();
        for_planes([&](Index at, const float* mask) {
            const In in = weights;
            const Site* x = reinterpret_cast<const Site*>(t.x) + at;
            Cell *y = kept_y ? kept_y + at : passing, *moved = result + at;
            for (Index i = 0, end = cells; i < end; ++i)
                next<0>(moved, i), next(y, i) = narrowed(in, next(x, i)) * mask[i];
            Move::forward(t.plan, mask, y, moved);
            if (cells >= TILE) moments.add(2 * cells, near(reinterpret_cast<const Vecs<1>*>(moved)));
        });
        if (cells < TILE) moments.add(2 * t.sites, near(reinterpret_cast<const Vecs<1>*>(result)));
    }

    void add_normed() const {
        const Out weights(t.weight(OUT)), out = weights;
        const auto normalise = normaliser();
        const Site* x = reinterpret_cast<const Site*>(t.x);
        const Cell* moved = result;
        Site* updated = reinterpret_cast<Site*>(t.out);
        for (Index i = 0, end = t.sites; i < end; ++i)
            add_back(out, normalise(next(moved, i)), next(x, i), updated[i]);
    }

    // The gradient of `out`, and the sum of g.
    void measure_gradient() const {
        Out& d_out = *t.passing.take_zeros<Out>(D_OUT);
        Vec& g_sum = *t.passing.take_zeros<Vec>(G_SUM);
        const auto normalise = normaliser();
        for_tiles(t.sites, [&](Index first, Index count) {
            const Site* g = reinterpret_cast<const Site*>(t.g) + first;
            const Cell* moved = result + first;
            Vecs<4> sum{};
            Vec plain{};
            for (Index i = 0; i < count; ++i) {
                add_outer(sum, next(g, i), normalise(next(moved, i)));
                plain += added_up(g[i]);
            }
            d_out.weights[0] += sum, g_sum += plain;
        });
    }

    void pass_back() const {
        const In in_weights(t.weight(IN));
        const Out out_weights(t.weight(OUT));
        const float share = 1.0f / t.tensor.positions;
        const Vec mean = out_weights(folded<8>(t.total_in_passing<Vec>(G_SUM)) * share)[0];
        const Vec correlation = t.total_in_passing<Out>(D_OUT).column_products(out_weights)[0] * share;
        const auto normalise = normaliser();
        const NormGradient<2> gradient{normalise.scale, {mean, mean}, {correlation, correlation}};

        In& d_in = *t.passing.take_zeros<In>(D_IN);
        Cell *d_result = bordered_plane(), *dy = t.scratch.take<Cell>(DY, cells);
        for_planes([&](Index at, const float* mask) {
            const In in = in_weights;
            const Out out = out_weights;
            const Index count = cells;
            const Site* x = reinterpret_cast<const Site*>(t.x) + at;
            Site *g = reinterpret_cast<Site*>(t.g) + at,
                 *undone = t.in_place() ? const_cast<Site*>(x) : nullptr;
            const Cell *moved = result + at, *y = kept_y ? kept_y + at : nullptr;
            for (Index i = 0; i < count; ++i) {
                if (Move::READS_INPUT) next<0>(y, i);
                const Cell n = normalise(next(moved, i));
                d_result[i] = gradient(narrowed(out, next(g, i)), n);
                if (undone) add_back(out, 0.0f - n, next(x, i), undone[i]);
            }
            Move::backward(t.plan, mask, y, d_result, dy);
            Vecs<4> sum{};
            for (Index i = 0; i < count; ++i) add_outer(sum, x[i], dy[i]);
            for (Index i = 0; i < count; ++i) add_back(in, dy[i], g[i], g[i]);
            d_in.weights[0] += sum;
        });
    }

    void add_weights() const {
        t.total_in_passing<In>(D_IN).add_to(t.d_weight(IN));
        t.total_in_passing<Out>(D_OUT).add_to(t.d_weight(OUT));
    }
};
