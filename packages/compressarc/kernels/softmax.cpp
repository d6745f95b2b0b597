// layers.softmax, without ever forming the concatenation.
//
// With e = exp(y − shift), the softmax over a subset S of the axes is e · r_S, where r_S = 1 / Σ_S e lacks
// those axes. So the update is Σ_channel e · (Σ_S r_S · out_S): one exponential a value, times a sum of
// small tables, which fold into the tensor's faces.
//
// That needs one shift to suit every subset. When values lie too far apart for that, the same code runs once
// for each subset, with that subset's own maxima as the shift.
#include "axes.h"
#include "products.h"

namespace {

constexpr float HEADROOM = 60;          // no exponent is above this, which leaves room for sums and gradients
constexpr float SMALLEST_SUM = 1e-26f;  // about e^−60: what underflows is then below e^−27 of its sum
constexpr Index BATCH_ROWS = 4096;      // a tensor up to this size has all its examples done at once

// f(i, v) replaces the floats of `values` eight at a time. Arrays here have room for the last vector.
template <class F>
INLINE void map_floats(float* values, Index floats, F f) {
    for (Index i = 0; i < floats; i += 8) store(values + i, f(i, load(values + i)));
}

constexpr Index padded(Index floats) { return (floats + 7) / 8 * 8; }

// A table for each subset of the axes, as bits: the tensor without those axes. Table 0 is the whole tensor.
// Each table's parent lacks all but the last of the same axes, so the tables form a tree.
template <int Axes>
struct Subsets {
    static constexpr int COUNT = 1 << Axes;
    Index rows[COUNT], start[COUNT + 1];
    int parent[COUNT], block[COUNT];  // `block` is the subset's place among the rows of `out`
    Along along[COUNT];

    Subsets(const TensorShape& shape, Index examples) {
        rows[0] = shape.rows / shape.examples * examples;
        for (int s = 1; s < COUNT; ++s) {
            const int axis = 31 - __builtin_clz(s);
            Index inner = 1;
            for (int later = axis + 1; later < Axes; ++later) inner *= shape.lengths[later];
            parent[s] = s ^ 1 << axis;
            rows[s] = rows[parent[s]] / shape.lengths[axis];
            along[s] = {rows[s] / inner, shape.lengths[axis], inner};
            block[s] = 0;
            for (int other = 1; other < COUNT; ++other) block[s] += comes_before(other, s);
        }
        start[0] = 0;
        for (int s = 0; s < COUNT; ++s) start[s + 1] = start[s] + padded(2 * rows[s]) / 2;
    }

    static bool comes_before(int a, int b) {
        const int size_a = __builtin_popcount(a), size_b = __builtin_popcount(b);
        return size_a != size_b ? size_a < size_b : (a ^ b) & -(a ^ b) & a;
    }
};

template <int K, int Axes>
class Softmax {
    static constexpr int COUNT = 1 << Axes, WIDE = 2 * K, ALL = 0;

  public:
    Softmax(const Operand& t, Index examples, Workspace& scratch)
        : t(t),
          subsets(t.shape, examples),
          rows(subsets.rows[0]),
          scratch(scratch),
          scope(scratch),
          mixtures(wide_tables()) {}

    void forward(Index first, Workspace& tape) {
        const float* x = t.x + first * K;
        float* out = t.out + first * K;
        take(tape);
        project_to_pair<K>(x, rows, t.weight(IN), weights);
        *shared = share_one_shift();
        if (*shared) return add_update(x, out);
        project_to_pair<K>(x, rows, t.weight(IN), weights);
        for_each_subset([&] { add_update(x, out), x = out; });
    }

    void backward(Index first, Workspace& tape) {
        const Workspace::Scope temporaries(scratch);
        const float* x = t.x + first * K;
        float *g = t.g + first * K, *dy = scratch.take_zeros(padded(2 * rows));
        take(tape);
        float* undone = t.in_place() ? t.out + first * K : nullptr;
        if (*shared) add_gradient(g, dy, undone);
        else for_each_subset([&] { add_gradient(g, dy, undone); });
        ProjectionGradient<K, 2>(t.weight(IN), t.d_weight(IN)).add(x, dy, rows, g);
    }

  private:
    const Operand& t;
    const Subsets<Axes> subsets;
    const Index rows;
    Workspace& scratch;
    const Workspace::Scope scope;
    float* const mixtures;  // r_S · out_S for both channels, for every subset
    float* weights;         // e in table 0, and r_S in the others
    float* shared;          // whether one shift served all the subsets

    Index narrow_floats() const { return 2 * subsets.start[COUNT]; }
    float* narrow(float* tables, int s) const { return tables + 2 * subsets.start[s]; }
    float* wide(float* tables, int s) const { return tables + WIDE * (subsets.start[s] - subsets.start[1]); }
    float* wide_tables() { return scratch.take(WIDE * (subsets.start[COUNT] - subsets.start[1])); }

    void take(Workspace& tape) {
        weights = tape.take(narrow_floats() + 1);
        shared = weights + narrow_floats();
    }

    Faces<WIDE, Axes> faces(float* tables) const {
        Faces<WIDE, Axes> faces{t.shape, {}};
        for (int axis = 0; axis < Axes; ++axis) faces.face[axis] = wide(tables, 1 << axis);
        return faces;
    }

    // Fills a table's padding with copies of its last row, which disturb no maximum or minimum.
    void pad(float* tables, int s) const {
        float* table = narrow(tables, s);
        for (Index i = 2 * subsets.rows[s]; i % 8; ++i) table[i] = table[i - 2];
    }

    // Turns y into e and r. Returns whether every sum was large enough to be exact.
    bool share_one_shift() {
        pad(weights, 0);
        V high = load(weights), low = high;
        for (Index i = 8; i < 2 * rows; i += 8)
            high = max(high, load(weights + i)), low = min(low, load(weights + i));
        high = max(high, swap_halves(high)), low = min(low, swap_halves(low));
        high = max(high, SHUFFLE(high, high, 2, 3, 0, 1, 6, 7, 4, 5));
        low = min(low, SHUFFLE(low, low, 2, 3, 0, 1, 6, 7, 4, 5));
        const V shift = high - min((high - low) * 0.5f, splat(HEADROOM));
        map_floats(weights, 2 * rows, [=](Index, V y) INLINED { return exp(y - shift); });
        return invert_sums(ALL) >= SMALLEST_SUM;
    }

    // Sets r for one subset, with 0 for the others, or for all. Returns the smallest sum.
    float invert_sums(int only) {
        for (int s = 1; s < COUNT; ++s) {
            sum_along<2, false>(narrow(weights, s), narrow(weights, subsets.parent[s]), subsets.along[s]);
            pad(weights, s);
        }
        V least = splat(1);
        for (int s = 1; s < COUNT; ++s)
            map_floats(narrow(weights, s), 2 * subsets.rows[s], [&](Index, V sum) INLINED {
                least = min(sum, least);
                return only == ALL || only == s ? 1.0f / sum : V{};
            });
        return std::min({least[0], least[1], least[2], least[3], least[4], least[5], least[6], least[7]});
    }

    // Calls f with e and r set for each subset in turn. Before and after, table 0 holds y.
    template <class F>
    void for_each_subset(F f) {
        const Workspace::Scope temporaries(scratch);
        float* maxima = scratch.take(narrow_floats());
        std::copy_n(weights, 2 * rows, maxima);
        pad(maxima, 0);
        for (int s = 1; s < COUNT; ++s) {
            const auto [outer, length, inner] = subsets.along[s];
            const float* from = narrow(maxima, subsets.parent[s]);
            float* into = narrow(maxima, s);
            for (Index o = 0; o < outer; ++o, into += 2 * inner) {
                std::copy_n(from, 2 * inner, into);
                for (Index k = 0; k < length; ++k, from += 2 * inner)
                    for (Index i = 0; i < 2 * inner; ++i) into[i] = std::max(into[i], from[i]);
            }
        }
        for (int s = 1; s < COUNT; ++s) {
            std::fill_n(weights, narrow_floats(), 0.0f);
            std::copy_n(narrow(maxima, s), 2 * subsets.rows[s], narrow(weights, s));
            spread_to_root(weights);
            pad(weights, 0);
            map_floats(weights, 2 * rows,
                       [=](Index i, V top) INLINED { return exp(load(maxima + i) - top); });
            invert_sums(s);
            f();
        }
        std::copy_n(maxima, 2 * rows, weights);
    }

    void spread_to_root(float* tables) const {
        for (int s = COUNT - 1; s > 0; --s)
            add_along<2>(narrow(tables, subsets.parent[s]), narrow(tables, s), subsets.along[s]);
    }

    // The first half of a wide row times pair[0], and the second times pair[1].
    static INLINE Row<WIDE> scaled(Row<WIDE> row, const float* pair) {
        if constexpr (IN_PAIRS<K>) return row * each_of_two(pair);
        else return Row<WIDE>::of([&](int j) INLINED { return row.v[j] * pair[j / Row<K>::vectors]; });
    }

    static INLINE Row<K> half(const Row<WIDE>& row, int channel) {
        if constexpr (IN_PAIRS<K>) return {row.part(channel)};
        else return Row<K>::of([&](int j) INLINED { return row.v[channel * Row<K>::vectors + j]; });
    }

    static INLINE Row<WIDE> twice(Row<K> row) { return Row<WIDE>::repeating(row); }

    static INLINE Row<K> update(Row<WIDE> mixture, const float* e) {
        return half(mixture, 0) * e[0] + half(mixture, 1) * e[1];
    }

    void mix() {
        for (int s = 1; s < COUNT; ++s) {
            const auto out = Row<WIDE>::at(t.weight(OUT), subsets.block[s]);
            const float* r = narrow(weights, s);
            float* table = wide(mixtures, s);
            for (Index i = 0, n = subsets.rows[s]; i < n; ++i) scaled(out, r + 2 * i).put(table, i);
        }
        for (int s = COUNT - 1; s > 0; --s)
            if (subsets.parent[s])
                add_along<WIDE>(wide(mixtures, subsets.parent[s]), wide(mixtures, s), subsets.along[s]);
    }

    void add_update(const float* x, float* out) {
        mix();
        const float* e = weights;
        faces(mixtures).spread({0, rows / t.shape.line_length(), 0, rows},
                               [=](Index r, Row<WIDE> mixture) INLINED {
                                   (Row<K>::next(x, r) + update(mixture, e + 2 * r)).put(out, r);
                               });
    }

    // If `undone` is given, the update is taken out of it again.
    void add_gradient(const float* g, float* dy, float* undone) {
        const Workspace::Scope temporaries(scratch);
        float *d_mixtures = wide_tables(), *d_sums = scratch.take(narrow_floats());
        mix();
        for (int axis = 0; axis < Axes; ++axis)
            std::fill_n(wide(d_mixtures, 1 << axis), WIDE * subsets.rows[1 << axis], 0.0f);

        // Table 0 of d_sums starts as the gradient of e with the tables held fixed.
        const auto from = faces(mixtures), into = faces(d_mixtures);
        for_line_tiles(t.shape, rows, [&](LineTile tile) {
            const float *g_tile = g + tile.first * K, *e = weights + 2 * tile.first;
            float* const x = undone ? undone + tile.first * K : nullptr;
            V terms[TILE][2];
            from.spread(tile, [&](Index r, Row<WIDE> mixture) INLINED {
                UNROLL
                for (int c = 0; c < 2; ++c) terms[r][c] = (half(mixture, c) * Row<K>::at(g_tile, r)).folded();
                fetch_ahead<K>(g_tile + r * K), fetch_ahead<2>(e + 2 * r);
                if (x) (Row<K>::next(x, r) - update(mixture, e + 2 * r)).put(x, r);
            });
            pair_totals(tile.rows, d_sums + 2 * tile.first,
                        [&](Index r, int c) INLINED { return terms[r][c]; });
            into.collect(tile,
                         [=](Index r) INLINED { return scaled(twice(Row<K>::at(g_tile, r)), e + 2 * r); });
        });

        for (int s = 1; s < COUNT; ++s) {
            if (subsets.parent[s])
                sum_along<WIDE, false>(wide(d_mixtures, s), wide(d_mixtures, subsets.parent[s]),
                                       subsets.along[s]);
            add_table_gradient(s, wide(d_mixtures, s), narrow(d_sums, s));
        }
        spread_to_root(d_sums);
        pad(d_sums, 0);
        const float* e = weights;
        map_floats(dy, 2 * rows,
                   [=](Index i, V sum) INLINED { return sum + load(e + i) * load(d_sums + i); });
    }

    // From the gradient of r_S · out_S to those of out_S and of Σ_S e. r is applied once at a time, as r²
    // could overflow.
    void add_table_gradient(int s, const float* d_mixture, float* d_sum) {
        const auto out = Row<WIDE>::at(t.weight(OUT), subsets.block[s]);
        const float* r = narrow(weights, s);
        Row<K> d_out[2] = {Row<K>::zero(), Row<K>::zero()};
        pair_totals(subsets.rows[s], d_sum, [&](Index i, int c) INLINED {
            const auto term = Row<K>::at(d_mixture, 2 * i + c) * r[2 * i + c];
            d_out[c] = d_out[c] + term;
            return (term * half(out, c)).folded();
        });
        for (int c = 0; c < 2; ++c) d_out[c].add_to(t.d_weight(OUT), 2 * subsets.block[s] + c);
        for (Index i = 0; i < 2 * subsets.rows[s]; ++i) d_sum[i] *= -r[i];
    }
};

template <bool Forward, int K, int Axes = 1>
void run_tensor(const Operand& t, const Stage& stage) {
    if constexpr (Axes < (K == 8 ? 4 : 3))
        if (t.shape.lengths.size() > Axes) return run_tensor<Forward, K, Axes + 1>(t, stage);
    const Index examples = t.rows <= BATCH_ROWS ? t.shape.examples : 1;
    Softmax<K, Axes> softmax(t, examples, stage.plan->scratch);
    for (Index first = 0; first < t.rows; first += t.rows / t.shape.examples * examples) {
        if (!t.pass.training) stage.tape->rewind();
        if constexpr (Forward) softmax.forward(first, *stage.tape);
        else softmax.backward(first, *stage.tape);
    }
}

template <bool Forward>
void run(const Stage& stage, const Pass& pass) {
    for_operands(stage, pass, [&](const Operand& t, auto K) { run_tensor<Forward, K>(t, stage); });
}

}  // namespace

EXPORT_KERNEL(softmax, run<true>, run<false>)
