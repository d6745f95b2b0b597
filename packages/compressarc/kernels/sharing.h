// What share_up and share_down have in common: out = x + norm(y) @ out, where y is x @ in and what the tensor
// hears from others. Each one's backward pass walks the other's forward path.
//
// Seventeen tensors store y, and exchange it in whole passes along the plan's edges. The largest holds most
// of the positions, and meets its four neighbours a tile at a time. In share_down its y is only x @ in, which
// is cheaper to make again than to store.
#pragma once

#include "launch.h"
#include "linear.h"
#include "moments.h"

enum { Y, FACE, MOMENTS, G_SUM, D_IN, D_OUT };  // blocks

// From the sites of a tensor to those of the one that lacks an axis other than d. A site has `Width` vectors.
template <int Width, bool Averaged>
struct Link {
    static constexpr int WIDTH = Width;
    Vec* smaller;
    const std::int32_t* place;
    const float* weight;

    Link(Vec* smaller, const Sites& sites, int axis)
        : smaller(smaller), place(sites.without[axis].data()), weight(sites.averaging[axis].data()) {}

    // Gives what the site's n-th vector hears.
    INLINE auto pull(Index site) const {
        return [from = smaller + Index{Width} * place[site], by = Averaged ? weight[site] : 1](int n)
                   INLINED { return from[n] * by; };
    }

    INLINE void push(Index site, const Vec* y) const {
        Vec* into = smaller + Index{Width} * place[site];
        const float by = Averaged ? weight[site] : 1;
        unrolled<Width>([&](int n) INLINED { into[n] += y[n] * by; });
    }
};

// The same along d, for N channels.
template <int N, bool Averaged>
struct DirectionLink {
    static constexpr int WIDTH = N / 2;
    static constexpr float WEIGHT = Averaged ? 0.125 : 1;
    Vec* smaller;

    INLINE auto pull(Index site) const {
        return [y = next(smaller, site) * WEIGHT](int n) INLINED {
            return N == 8 ? y : n % 2 ? highs(y, y) : lows(y, y);
        };
    }

    INLINE void push(Index site, const Vec* y) const {
        if constexpr (N == 8) next(smaller, site) += folded<8>((y[0] + y[1]) + (y[2] + y[3])) * WEIGHT;
        else
            next(smaller, site) +=
                merged<8>((y[0] + y[2]) + (y[4] + y[6]), (y[1] + y[3]) + (y[5] + y[7])) * WEIGHT;
    }
};

// y += what a site hears through a link.
template <class AnyLink>
INLINE void add_pulled(const AnyLink& link, Index site, Vec* y) {
    const auto heard = link.pull(site);
    unrolled<AnyLink::WIDTH>([&](int n) INLINED { y[n] += heard(n); });
}

// The smaller tensors' y in N channels, or its gradient; and the faces, through which the largest meets them.
template <int N, bool Averaged>
class Exchange {
  public:
    static constexpr int WIDTH = N / 2;

    // The largest tensor's links to its faces.
    struct Faces {
        static constexpr int WIDTH = N / 2;
        Link<WIDTH, Averaged> colours, rows, columns;
        DirectionLink<N, Averaged> directions;

        INLINE auto pull(Index site) const {
            return [c = colours.pull(site), d = directions.pull(site), h = rows.pull(site),
                    w = columns.pull(site)](int n) INLINED { return ((d(n) + c(n)) + h(n)) + w(n); };
        }
        INLINE void push(Index site, const Vec* y) const {
            colours.push(site, y), directions.push(site, y), rows.push(site, y), columns.push(site, y);
        }
    };

    // A tensor's y and its face are blocks of its first piece. No face is read in a later pass.
    Exchange(const Launch& launch, Store& store) : launch(launch), plan(launch.plan) {
        for (int s = 0; s < LARGEST; ++s) y[s] = store[plan.tensors[s].first_piece].take<Vec>(Y, size(s));
        for (const Edge& edge : plan.edges)
            if (edge.larger == LARGEST) neighbour[edge.axis] = edge.smaller;
        for (int axis = C; axis < AXES; ++axis)
            face[axis] = launch.plan.passing[plan.tensors[neighbour[axis]].first_piece].take<Vec>(
                FACE, size(neighbour[axis]));
    }

    template <int K>
    auto of(const Operand<K>& t) const {
        return t.own(reinterpret_cast<typename Linear<K, N>::Hidden*>(y[t.s]));
    }

    Faces faces() const {
        const Sites& sites = plan.sites_of(plan.tensors[LARGEST].axes);
        return {{face[C], sites, C}, {face[H], sites, H}, {face[W], sites, W}, {face[D]}};
    }

    // A tensor that takes no part in the last layer counts as zero.
    void clear_absent() const {
        for (int s = 0; s < LARGEST; ++s)
            if (launch.stage.weights[s][IN] < 0) std::fill_n(y[s], size(s), Vec{});
    }

    // Before a piece of the largest tensor is pushed.
    template <int K>
    void clear_faces(const Operand<K>& t) const {
        for (int axis = C; axis < AXES; ++axis) {
            const Index whole = size(neighbour[axis]);
            std::fill_n(face[axis] + whole * t.first / t.tensor.sites, whole / t.tensor.pieces, Vec{});
        }
    }

    // Adds each tensor to its supersets, and leaves in the faces what the largest is owed.
    void ascend() const {
        for (const Edge& edge : plan.edges)
            if (edge.larger < SPACELESS) cross<true>(edge, 0, plan.length[E]);
        launch.for_examples([&](Index first, Index count) {
            for (const Edge& edge : plan.edges)
                if (edge.larger >= SPACELESS) cross<true>(edge, first, count);
        });
    }

    // Adds each tensor to its subsets, given in the faces what the largest sends.
    void descend() const {
        launch.for_examples([&](Index first, Index count) {
            for (auto edge = plan.edges.rbegin(); edge != plan.edges.rend(); ++edge)
                if (edge->larger >= SPACELESS) cross<false>(*edge, first, count);
        });
        for (auto edge = plan.edges.rbegin(); edge != plan.edges.rend(); ++edge)
            if (edge->larger < SPACELESS) cross<false>(*edge, 0, plan.length[E]);
    }

  private:
    const Launch& launch;
    const Plan& plan;
    Vec *y[TENSORS] = {}, *face[AXES];
    int neighbour[AXES];

    Index size(int s) const { return plan.tensors[s].sites * (plan.tensors[s].has(D) ? WIDTH : 1); }

    template <bool Up>
    void cross(const Edge& edge, Index example, Index examples) const {
        auto span = [&](Index whole) {
            return std::pair(whole * example / plan.length[E], whole * (example + examples) / plan.length[E]);
        };
        Vec* smaller = y[edge.smaller];
        if (edge.larger == LARGEST) {
            Vec* own = face[edge.axis];
            for (auto [i, end] = span(size(edge.smaller)); i < end; ++i)
                if (Up) next(own, i) = next(smaller, i);
                else next(smaller, i) += next(own, i);
            return;
        }
        const Tensor& tensor = plan.tensors[edge.larger];
        auto walk = [&](auto link) {
            auto* larger = reinterpret_cast<Vecs<link.WIDTH>*>(y[edge.larger]);
            for (auto [i, end] = span(tensor.sites); i < end; ++i)
                if (Up) add_pulled(link, i, next(larger, i).v);
                else link.push(i, next(larger, i).v);
        };
        if (edge.axis == D) walk(DirectionLink<N, Averaged>{smaller});
        else if (tensor.has(D)) walk(Link<WIDTH, Averaged>(smaller, plan.sites_of(tensor.axes), edge.axis));
        else walk(Link<1, Averaged>(smaller, plan.sites_of(tensor.axes), edge.axis));
    }
};

// For a tensor that hears nothing, norm(y) is x @ rows + at_zero, and needn't be made.
struct Affine {
    using Out = OutLinear<8, 8>;
    const Operand<8>& t;
    const Vecs<4> rows;
    const Vecs<1> at_zero;

    Affine(const Operand<8>& t, const Normaliser<1>& normalise)
        : t(t),
          rows(Vecs<4>::of([&](int n) { return load(t.weight(IN) + LANES * n) * normalise.scale[0]; })),
          at_zero(normalise({})) {}

    void add_normed(const Out& out) const {
        const auto through = Vecs<4>::of([&](int n) { return out.back({rows[n]}); });
        Linear<8, 8>(reinterpret_cast<const float*>(&through))
            .project(t.vectors, far(t.x),
                     [x = t.x, to = t.out, bias = out.back(at_zero)](Index i, const Vecs<1>& update)
                         INLINED { next(to, i) = x[i] + (update[0] + bias); });
    }

    void measure_gradient(Out& d_out, Vec& g_sum) const {
        Out g_by_x{};
        for_tiles(t.vectors, [&](Index first, Index count) {
            g_by_x.add_outer(count, far(t.g + first), far(reinterpret_cast<const Vecs<1>*>(t.x + first)));
            g_sum += sum_of(count, near(t.g + first));
        });
        Vecs<4> by_channel{};
        g_by_x.add_to(reinterpret_cast<float*>(&by_channel));
        d_out.add_outer(4, near(by_channel.v), near(reinterpret_cast<const Vecs<1>*>(&rows)));
        d_out.add_outer(1, near(&g_sum), near(&at_zero));
    }
};

// One piece's side of the exchange. With `Up`, the largest tensor hears from its faces, and else tells them.
template <int K, bool Up>
class Sharer {
    static constexpr int N = Up ? 16 : 8;
    using In = Linear<K, N>;
    using Out = OutLinear<K, N>;
    using Hidden = typename In::Hidden;
    using Sums = Moments<In::WIDTH>;

  public:
    using Tensors = Exchange<N, !Up>;

    Sharer(const Operand<K>& t, const Tensors& sums) : t(t), sums(sums) {}

    bool is_largest() const { return K == 8 && t.s == LARGEST; }

    // y = x @ in
    void project() const {
        if (is_largest()) return;
        In(t.weight(IN)).project(t.vectors, far(t.x), [y = sums.of(t)](Index i, const Hidden& row) INLINED {
            next(y, i) = row;
        });
    }

    // The largest tensor also tells its faces now, unless it hears from them.
    void measure() const {
        Sums& moments = *t.tape.template take_zeros<Sums>(MOMENTS);
        if (is_largest() && !Up) sums.clear_faces(t);
        for_y<true>([&](Index first, Index count, Hidden* y) {
            if (t.out) moments.add(count, far(y));
            if (is_largest() && !Up) push(sums, first, count, y);
        });
    }

    void add_normed() const {
        if (!t.out) return;
        const Out out(t.weight(OUT));
        const auto normalise = normaliser();
        if constexpr (K == 8 && !Up)
            if (is_largest()) return Affine(t, normalise).add_normed(out);
        for_y([&](Index first, Index count, Hidden* y) {
            out.add_back(
                count, t.x + first, [=](Index i) INLINED { return normalise(next(y, i)); }, t.out + first);
        });
    }

    // gᵀ @ norm(y), which is the gradient of `out`, and the sum of g.
    void measure_gradient() const {
        if (!t.out) return;
        Out& d_out = *t.passing.template take_zeros<Out>(D_OUT);
        Vec& g_sum = *t.passing.template take_zeros<Vec>(G_SUM);
        const auto normalise = normaliser();
        if constexpr (K == 8 && !Up)
            if (is_largest()) return Affine(t, normalise).measure_gradient(d_out, g_sum);
        for_y([&](Index first, Index count, Hidden* y) {
            d_out.add_outer(count, far(t.g + first), [=](Index i) INLINED { return normalise(next(y, i)); });
            g_sum += sum_of(count, near(t.g + first));
        });
    }

    // The smaller tensors leave the gradient of y in `d_sums`. The largest meets its faces, and is finished.
    void pass_back_norm(const Tensors& d_sums) const {
        const In in(t.weight(IN));
        In& d_in = *t.passing.template take_zeros<In>(D_IN);
        if (is_largest() && Up) d_sums.clear_faces(t);
        for_dy(is_largest() ? nullptr : d_sums.of(t), [&](Index first, Index count, Hidden* dy) {
            if (!is_largest()) return;
            if (Up) push(d_sums, first, count, dy);
            else pull(d_sums, first, count, dy);
            add_gradients(in, count, t.x + first, near(dy), t.g + first, d_in);
        });
    }

    void pass_back_projection(const Tensors& d_sums) const {
        if (is_largest()) return;
        const In in(t.weight(IN));
        In& d_in = *t.passing.template take<In>(D_IN);
        for_tiles(t.vectors, [&](Index first, Index count) {
            add_gradients(in, count, t.x + first, far(d_sums.of(t) + first), t.g + first, d_in);
        });
    }

    void add_weights() const {
        t.template total_in_passing<In>(D_IN).add_to(t.d_weight(IN));
        if (t.out) t.template total_in_passing<Out>(D_OUT).add_to(t.d_weight(OUT));
    }

  private:
    const Operand<K>& t;
    const Tensors& sums;

    auto normaliser() const { return t.template total_on_tape<Sums>(MOMENTS).template normaliser<K>(); }

    // f(first, count, y) for each tile.
    template <bool FirstTime = false, class F>
    INLINE void for_y(F f) const {
        Hidden tile[TILE], *kept = !is_largest() ? sums.of(t)
                                   : Up          ? t.tape.template take<Hidden>(Y, t.vectors)
                                                 : nullptr;
        std::optional<In> in;
        if (is_largest() && (FirstTime || !kept)) in.emplace(t.weight(IN));
        for_tiles(t.vectors, [&](Index first, Index count) {
            Hidden* y = kept ? kept + first : tile;
            if (in) make_y(*in, first, count, y);
            f(first, count, y);
        });
    }

    __attribute__((noinline)) void make_y(const In& in, Index first, Index count,
                                          Hidden* __restrict y) const {
        if constexpr (K == 8 && Up) {
            const In copy = in;
            const auto faces = sums.faces();
            const Vec* x = t.x + first;
            for (Index i = 0, site = t.first + first / 4; i < count; i += 4, ++site) {
                const auto heard = faces.pull(site);
                unrolled<4>([&](int j) INLINED {
                    next(y, i + j) = copy(next(x, i + j)) + Hidden{heard(2 * j), heard(2 * j + 1)};
                });
            }
        } else {
            in.project(count, far(t.x + first), into(y));
        }
    }

    // f(first, count, dy) for each tile of the gradient that y gets through the norm. It is left in `kept`.
    template <class F>
    INLINE void for_dy(Hidden* kept, F f) const {
        Hidden tile[TILE];
        if (!t.out)
            return for_tiles(t.vectors, [&](Index first, Index count) {
                Hidden* dy = kept ? kept + first : tile;
                std::fill_n(dy, count, Hidden{});
                f(first, count, dy);
            });

        // dn = g @ outᵀ is linear in g, so both of its means follow from the sums that were taken.
        const Out out(t.weight(OUT));
        const float share = 1.0f / t.tensor.positions;
        const auto normalise = normaliser();
        const NormGradient<In::WIDTH> gradient{
            normalise.scale * float(t.tensor.positions > 1),  // one position has no gradient, only rounding
            out(folded<K>(t.template total_in_passing<Vec>(G_SUM)) * share),
            t.template total_in_passing<Out>(D_OUT).column_products(out) * share};
        for_y([&](Index first, Index count, Hidden* y) {
            Hidden* dy = kept ? kept + first : tile;
            out.project(count, far(t.g + first), [=](Index i, const Hidden& dn) INLINED {
                next(dy, i) = gradient(dn, normalise(next(y, i)));
            });
            f(first, count, dy);
        });
    }

    void push(const Tensors& tensors, Index first, Index count, const Hidden* y) const {
        const auto faces = tensors.faces();
        const Index start = t.first + first / 4;
        for (Index i = 0; i < count / 4; ++i) faces.push(start + i, y[4 * i].v);
    }

    void pull(const Tensors& tensors, Index first, Index count, Hidden* y) const {
        const auto faces = tensors.faces();
        const Index start = t.first + first / 4;
        for (Index i = 0; i < count / 4; ++i) add_pulled(faces, start + i, y[4 * i].v);
    }
};

// Makes a method of `Sharer` something that a loop can be given. `sums` and `UP` must be in scope.
#define SHARER(call) [&](const auto& t) { Sharer<std::decay_t<decltype(t)>::K, UP>(t, sums).call; }
