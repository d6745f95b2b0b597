// layers.softmax, without ever forming the concatenation.
//
// With e = exp(y − shift), the softmax over a subset S of the axes is e · r_S, where r_S = 1 / Σ_S e lacks
// those axes. So the update is e @ (Σ_S r_S · out_S): one exponential a value, times a *mixture* of the
// matrices, which is a sum of small tables.
//
// That needs one shift to suit every subset. When values lie too far apart for that, the same code runs once
// for each subset, with that subset's own maxima as the shift.
#include "launch.h"
#include "linear.h"

namespace {

constexpr float HEADROOM = 60;          // no exponent is above this, which leaves room for sums and gradients
constexpr float SMALLEST_SUM = 1e-26f;  // about e^−60: what underflows is then below e^−27 of its sum
constexpr int ALL = 0, DIRECTIONS = 1 << D;
enum { WEIGHTS, IS_SHARED, MIXTURES, D_MIXTURES, D_SUMS, DY, VALUES, MAXIMA };
enum { D_IN, D_OUT };

// Where a subset's rows are in `out`: the smaller subsets first, and then in the order of their axes.
int block_of(int subset, int axes) {
    int before = 0;
    for (int other = axes; other; other = (other - 1) & axes) {
        const int larger = __builtin_popcount(subset) - __builtin_popcount(other), differ = subset ^ other;
        before += larger ? larger > 0 : bool(differ & -differ & other);
    }
    return before;
}

// A site's two channels are one *narrow* vector. With directions, its lane 2j + c has channel c for the j-th
// vector's first position, and the other half for its second. Without them, it repeats the two channels.
template <int K>
class Softmax {
    static constexpr int J = Operand<K>::A_SITE, MOST = 8;
    using In = Linear<K, 2>;
    using Out = OutLinear<K, 2>;
    using Pair = typename In::Flips;
    using Mixture = Several<Pair, J>;
    using Site = Vecs<J>;

    // For a subset of the axes other than d. The first is the empty one. A table's children lack a later
    // axis.
    struct Table {
        int subset, children = 0, child[3];
        Index sites, start;
        const std::int32_t* place[3];  // of each site, in each child
        Pair out, out_with_d;          // zero where there is no such subset
        Vec *r, *r_with_d;             // the first table's `r` holds e
    };

  public:
    using Outs = Several<Pair, 2 * MOST>;

    explicit Softmax(const Operand<K>& t) : t(t), axes(t.tensor.axes & ~(1 << E)) {
        add_table(0, t.sites);
        Vec* weights = t.tape.template take<Vec>(WEIGHTS, (K == 8 ? 2 : 1) * sites);
        for (int n = 0; n < count; ++n)
            tables[n].r = weights + tables[n].start, tables[n].r_with_d = tables[n].r + (K == 8) * sites;
        e = weights;
        is_shared = t.tape.template take<bool>(IS_SHARED);
    }

    void forward() {
        project();
        if ((*is_shared = share_one_shift())) return add_update(t.x);
        project();
        const Vec* x = t.x;
        for_each_subset([&] { add_update(x), x = t.out; });
    }

    void backward() {
        Outs& d_out = *t.passing.template take_zeros<Outs>(D_OUT);
        In& d_in = *t.passing.template take_zeros<In>(D_IN);
        Vec* dy = t.scratch.template take<Vec>(DY, t.sites);
        if (*is_shared) {
            pass_back_mixing(d_out, into(dy));
        } else {
            std::fill_n(dy, t.sites, Vec{});
            for_each_subset(
                [&] { pass_back_mixing(d_out, [=](Index i, const Vec& more) { dy[i] += more; }); });
        }
        const In in(t.weight(IN));
        const Site* x = reinterpret_cast<const Site*>(t.x);
        Site* g = reinterpret_cast<Site*>(t.g);
        for_tiles(t.sites, [&](Index first, Index length) {
            Pair sum{};
            for (Index i = first; i < first + length; ++i) {
                next(x, i), next(g, i);
                unrolled<J>([&](auto j) INLINED {
                    const Vec spread = widened(dy[i], j);
                    sum += scaled(In::flips_of(x[i][j]), spread);
                    g[i][j] = in.back({spread}, g[i][j]);
                });
            }
            d_in.weights[0] += sum;
        });
    }

    void add_weights() const {
        t.template total_in_passing<In>(D_IN).add_to(t.d_weight(IN));
        const Outs d_out = t.template total_in_passing<Outs>(D_OUT);
        for (int n = 0; n < 2 * count; ++n)
            if (const int subset = tables[n / 2].subset | n % 2 * DIRECTIONS; is_subset(subset)) {
                Out gradient;
                gradient.weights[0] = d_out[n];
                gradient.add_to(t.d_weight(OUT) + 2 * K * block_of(subset, axes));
            }
    }

  private:
    const Operand<K>& t;
    const int axes;
    Table tables[MOST];  // each comes before its children
    int count = 0;
    Index sites = 0;  // of all the tables
    Vec* e;
    bool* is_shared;  // whether one shift served all the subsets

    bool is_subset(int subset) const { return subset && !(subset & ~axes); }

    int add_table(int subset, Index length) {
        const int n = count++;
        Table& table = tables[n];
        auto out = [&](int of) {
            return is_subset(of) ? Out(t.weight(OUT) + 2 * K * block_of(of, axes)).weights[0] : Pair{};
        };
        table.subset = subset, table.sites = length, table.start = sites, sites += length;
        table.out = out(subset), table.out_with_d = out(subset | DIRECTIONS);
        for (int axis : {C, H, W})
            if (axes >> axis & 1 && subset < 1 << axis) {
                table.place[table.children] = t.plan.sites_of(t.tensor.axes & ~subset).without[axis].data();
                table.child[table.children++] = add_table(subset | 1 << axis, length / t.plan.length[axis]);
            }
        return n;
    }

    static INLINE Pair scaled(const Pair& pair, const Vec& by) { return {pair[0] * by, pair[1] * by}; }
    static INLINE Vec dot(const Pair& a, const Pair& b) { return a[0] * b[0] + a[1] * b[1]; }

    // For a site's j-th vector, its positions' two channels, repeated.
    template <class Constant>
    static INLINE Vec widened(const Vec& narrow, Constant) {
        if constexpr (K == 16) return narrow;
        else return shuffled(narrow, narrow, [](int l) { return (l & 9) + 2 * Constant::value; });
    }

    // Adds up each position's even lanes, and its odd ones.
    static INLINE Vec narrowed(const Site& terms) {
        if constexpr (K == 16) return folded<2>(terms[0]);
        else return merged<4>(merged<2>(terms[0], terms[1]), merged<2>(terms[2], terms[3]));
    }

    static Vecs<1>* as_narrow(Vec* vectors) { return reinterpret_cast<Vecs<1>*>(vectors); }

    template <class Pick>
    static INLINE Vec over_directions(Vec v, Pick pick) {
        v = pick(v, flipped<2>(v));
        v = pick(v, flipped<4>(v));
        return pick(v, flipped<8>(v));
    }
    static INLINE Vec highest(const Vec& v) {
        return over_directions(v, [](const Vec& a, const Vec& b) INLINED { return max(a, b); });
    }

    // A table's way into its children, in an array that has all the tables but perhaps the first.
    template <class T, int Children>
    struct Links {
        T* of[Children + 1];
        const std::int32_t* place[Children + 1];

        // Each is of the j-th part of a site's T. Taking one part at a time spares registers.
        template <class Part>
        INLINE Part plus_children(Index i, int j, Part sum) const {
            unrolled<Children>([&](int c) INLINED { sum += of[c][place[c][i]][j]; });
            return sum;
        }
        template <class Part>
        INLINE void add_to_children(Index i, int j, const Part& value) const {
            unrolled<Children>([&](int c) INLINED { of[c][place[c][i]][j] += value; });
        }
    };

    // The part of such an array for a table other than the first.
    template <class T>
    T* part(T* smaller_tables, const Table& table) const {
        return smaller_tables + (table.start - t.sites);
    }

    // f(a compile-time number of children, by which `links` makes a table's links)
    template <class F>
    static INLINE void with_children(const Table& table, F f) {
        unrolled<4>([&](auto children) INLINED {
            if (table.children == children) f(children);
        });
    }
    template <class T, class Children>
    INLINE auto links(const Table& table, T* smaller_tables, Children) const {
        Links<T, Children::value> found{};
        for (int c = 0; c < Children::value; ++c)
            found.of[c] = part(smaller_tables, tables[table.child[c]]), found.place[c] = table.place[c];
        return found;
    }

    // Leaves y in the place of e.
    void project() const {
        const In in(t.weight(IN));
        const Site* x = reinterpret_cast<const Site*>(t.x);
        Vec* y = e;
        for (Index i = 0, end = t.sites; i < end; ++i) {
            const Site& site = next(x, i);
            next(y, i) = narrowed(Site::of([&](int j) INLINED { return in.terms(site[j])[0]; }));
        }
    }

    // Turns y into e and r. Returns whether every sum was large enough to be exact.
    bool share_one_shift() const {
        Vec high = e[0], low = high;
        for (Index i = 1; i < t.sites; ++i) high = max(high, e[i]), low = min(low, e[i]);
        high = highest(high), low = 0.0f - highest(0.0f - low);
        const Vec shift = high - min((high - low) * 0.5f, splat(HEADROOM));
        for (Index i = 0, end = t.sites; i < end; ++i) e[i] = exp(e[i] - shift);
        return invert_sums(ALL) >= SMALLEST_SUM;
    }

    // Sets r for one subset, with 0 for the others, or for all. Returns the smallest sum.
    float invert_sums(int only) const {
        std::fill_n(e + t.sites, sites - t.sites, Vec{});
        Vec least = splat(1);
        for (int n = 0; n < count; ++n)
            with_children(tables[n], [&](auto children) {
                const Table table = tables[n];
                const auto down = links(table, as_narrow(e + t.sites), children);
                auto inverse = [&](const Vec& sum, int subset) INLINED {
                    least = min(sum, least);
                    return only == ALL || only == subset ? 1.0f / sum : Vec{};
                };
                for (Index i = 0; i < table.sites; ++i) {
                    const Vec sum = table.r[i];
                    down.add_to_children(i, 0, sum);
                    if (K == 8) table.r_with_d[i] = inverse(folded<2>(sum), table.subset | DIRECTIONS);
                    if (n) table.r[i] = inverse(sum, table.subset);
                }
            });
        least = highest(0.0f - least);
        return -std::max(least[0], least[1]);
    }

    // Calls f with e and r set for each subset in turn. Before and after, y is in the place of e.
    template <class F>
    void for_each_subset(F f) const {
        Vec *y = t.scratch.template take<Vec>(VALUES, t.sites),
            *top = t.scratch.template take<Vec>(MAXIMA, t.sites);
        std::copy_n(e, t.sites, y);
        for (int subset = axes; subset; subset = (subset - 1) & axes) {
            auto top_of = [&](Index i) -> Vec& {
                int left = t.tensor.axes;
                for (int axis : {C, H, W})
                    if (subset >> axis & 1) i = t.plan.sites_of(left).without[axis][i], left ^= 1 << axis;
                return top[i];
            };
            std::fill_n(top, t.sites, splat(-INFINITY));
            for (Index i = 0; i < t.sites; ++i)
                top_of(i) = max(top_of(i), subset & DIRECTIONS ? highest(y[i]) : y[i]);
            for (Index i = 0; i < t.sites; ++i) e[i] = exp(y[i] - top_of(i));
            invert_sums(subset);
            f();
        }
        std::copy_n(y, t.sites, e);
    }

    // f(j, the j-th part of a site's mixture): that of the table's own subsets, and of its children.
    template <bool First, class Down, class F>
    static INLINE void for_mixture(const Table& table, const Down& down, Index i, F f) {
        const Pair with_d = K == 8 ? scaled(table.out_with_d, table.r_with_d[i]) : Pair{} * -1.0f;
        unrolled<J>([&](auto j) INLINED {
            f(j,
              down.plus_children(i, j, First ? with_d : scaled(table.out, widened(table.r[i], j)) + with_d));
        });
    }

    // The mixtures of the tables but the first.
    Mixture* mix() const {
        Mixture* mixtures = t.scratch.template take<Mixture>(MIXTURES, sites - t.sites);
        for (int n = count - 1; n > 0; --n)
            with_children(tables[n], [&](auto children) {
                const Table table = tables[n];
                const auto down = links(table, mixtures, children);
                Mixture* own = part(mixtures, table);
                for (Index i = 0; i < table.sites; ++i)
                    for_mixture<false>(table, down, i,
                                       [&](int j, const Pair& mixture) INLINED { own[i][j] = mixture; });
            });
        return mixtures;
    }

    static INLINE Vec update(const Pair& mixture, const Vec& e) {
        return mixture[0] * e + flipped<1>(mixture[1] * e);
    }

    void add_update(const Vec* from) const {
        Mixture* mixtures = mix();
        with_children(tables[0], [&](auto children) {
            const Table table = tables[0];
            const auto down = links(table, mixtures, children);
            const Site* x = reinterpret_cast<const Site*>(from);
            Site* out = reinterpret_cast<Site*>(t.out);
            for (Index i = 0; i < table.sites; ++i) {
                next(x, i);
                for_mixture<true>(table, down, i, [&](auto j, const Pair& mixture) INLINED {
                    out[i][j] = x[i][j] + update(mixture, widened(table.r[i], j));
                });
            }
        });
    }

    // From the gradient of a site's mixture, added over its parts, to that of its sum of e, by way of the
    // subset with d. r is applied once at a time, as r² could overflow.
    static INLINE Vec through_directions(const Table& table, Index i, const Pair& d_mixture, Pair& d_out) {
        if constexpr (K == 16) return splat(-0.0f);
        const Vec r = next(table.r_with_d, i);
        const Pair term = scaled(d_mixture, r);
        d_out += term;
        return (0.0f - r) * folded<2>(dot(term, table.out_with_d));
    }

    // Starts the gradient of e with the tables held fixed. In place, it also takes the update out of the
    // state.
    void pass_back_update(Mixture* mixtures, Mixture* d_mixtures, Vec* d_sums, Outs& d_out) const {
        with_children(tables[0], [&](auto children) {
            const Table table = tables[0];
            const auto down = links(table, mixtures, children), d_down = links(table, d_mixtures, children);
            const Site* g = reinterpret_cast<const Site*>(t.g);
            Site *out = reinterpret_cast<Site*>(t.out), terms;
            const bool in_place = t.in_place();
            Pair d_with_d{};
            for (Index i = 0; i < table.sites; ++i) {
                next(g, i), next(out, i), next(table.r, i);
                Pair d_whole = Pair{} * -1.0f;
                for_mixture<true>(table, down, i, [&](auto j, const Pair& mixture) INLINED {
                    const Vec spread = widened(table.r[i], j);
                    if (in_place) out[i][j] = out[i][j] - update(mixture, spread);
                    const Pair upstream = In::flips_of(g[i][j]), d_mixture = scaled(upstream, spread);
                    terms[j] = dot(mixture, upstream), d_whole += d_mixture;
                    d_down.add_to_children(i, j, d_mixture);
                });
                d_sums[i] = narrowed(terms) + through_directions(table, i, d_whole, d_with_d);
            }
            d_out[1] += d_with_d;
        });
    }

    void pass_back_table(int n, Mixture* d_mixtures, Vec* d_sums, Outs& d_out) const {
        with_children(tables[n], [&](auto children) {
            const Table table = tables[n];
            const auto d_down = links(table, d_mixtures, children);
            const Mixture* d_mixture = part(d_mixtures, table);
            Pair d_plain{}, d_with_d{};
            for (Index i = 0; i < table.sites; ++i) {
                const Site terms = Site::of([&](auto j) INLINED {
                    const Pair term = scaled(d_mixture[i][j], widened(table.r[i], j));
                    d_down.add_to_children(i, j, Pair(d_mixture[i][j]));
                    d_plain += term;
                    return dot(term, table.out);
                });
                d_sums[table.start + i] = through_directions(table, i, added_up(d_mixture[i]), d_with_d) -
                                          table.r[i] * narrowed(terms);
            }
            d_out[2 * n] += d_plain, d_out[2 * n + 1] += d_with_d;
        });
    }

    // emit(site, the gradient of y)
    template <class Emit>
    void pass_back_mixing(Outs& d_out, Emit emit) const {
        Mixture* d_mixtures = t.scratch.template take_zeros<Mixture>(D_MIXTURES, sites - t.sites);
        Vec* d_sums = t.scratch.template take<Vec>(D_SUMS, sites);
        pass_back_update(mix(), d_mixtures, d_sums, d_out);
        for (int n = 1; n < count; ++n) pass_back_table(n, d_mixtures, d_sums, d_out);
        for (int n = count - 1; n >= 0; --n)
            with_children(tables[n], [&](auto children) {
                const auto down = links(tables[n], as_narrow(d_sums + t.sites), children);
                Vec* own = d_sums + tables[n].start;
                for (Index i = 0, end = tables[n].sites; i < end; ++i)
                    if (n) own[i] = down.plus_children(i, 0, own[i]);
                    else emit(i, e[i] * down.plus_children(i, 0, own[i]));
            });
    }
};

void forward(const Launch& launch) {
    launch.for_pieces([](const auto& t) { Softmax(t).forward(); });
}

void backward(const Launch& launch) {
    launch.for_pieces([](const auto& t) { Softmax(t).backward(); });
    launch.for_tensors([](const auto& t) { Softmax(t).add_weights(); });
}

}  // namespace

EXPORT_KERNEL(softmax, forward, backward)
