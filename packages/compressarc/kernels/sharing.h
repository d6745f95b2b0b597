// What share_up and share_down have in common: out = x + norm(y) @ out, where y is x @ in and what the tensor
// hears from others. Each one's backward pass walks the other's forward path.
//
// In share_down the largest tensor's y is only x @ in, which is cheaper to make again than to store.
#pragma once

#include "exchange.h"
#include "moments.h"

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
