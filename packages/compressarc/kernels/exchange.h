// How the tensors hear from each other in share_up and share_down.
//
// Seventeen tensors store their projection y, and exchange it in whole passes along the plan's edges. The
// largest holds most of the positions, and meets its four neighbours a tile at a time.
#pragma once

#include "launch.h"
#include "linear.h"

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
