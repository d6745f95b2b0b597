// layers.direction_share, in the basis that makes it block diagonal.
//
// The mixing commutes with flipping the rows and with flipping the columns. So it never mixes sums of
// directions that differ in parity under those flips, and its 64 products of 8 × 8 matrices become
// 3² + 2² + 2² + 1² = 18.
#include "launch.h"
#include "linear.h"
#include "moments.h"

namespace {

using Site = Vecs<4>;
enum { MOMENTS, G_SUM, D_MIXING };

// Each sum's sign for each direction, two sums to a vector. Sums mix if they are of one kind.
constexpr int SIGNS[8][8] = {{1, 0, 0, 0, 1, 0, 0, 0},  {0, 0, 1, 0, 0, 0, 1, 0},
                             {0, 1, 0, 1, 0, 1, 0, 1},  {0, 1, 0, -1, 0, 1, 0, -1},
                             {1, 0, 0, 0, -1, 0, 0, 0}, {0, 1, 0, -1, 0, -1, 0, 1},
                             {0, 0, 1, 0, 0, 0, -1, 0}, {0, 1, 0, 1, 0, -1, 0, -1}};
constexpr int KIND[8] = {0, 0, 0, 1, 2, 2, 3, 3};
constexpr int BLOCKS = 19, NO_BLOCK = 18;  // which holds zeros

constexpr int block_of(int from, int to) {
    int before = 0;
    for (int n = 0; n < 8 * from + to; ++n) before += KIND[n / 8] == KIND[n % 8];
    return KIND[from] == KIND[to] ? before : NO_BLOCK;
}

// The sum and the difference of a vector's halves. It is its own transpose.
INLINE Vec butterfly(const Vec& v) { return flipped<8>(v) + v * lows(splat(1), splat(-1)); }

INLINE Site to_parities(const Site& z) {
    const Vec a = z[0] + z[2], b = z[1] + z[3], c = z[0] - z[2], d = z[1] - z[3];
    const Vec odd = butterfly(highs(c, d));
    return {lows(a, b), butterfly(highs(a, b)), shuffled(c, odd, [](int l) { return l < 8 ? l : LANES + l; }),
            lows(d, odd)};
}

// The transpose of to_parities.
INLINE Site from_parities(const Site& p) {
    const Vec even = butterfly(p[1]), odd = butterfly(highs(p[3], p[2]));
    const Vec a = lows(p[0], even), b = highs(p[0], even), c = lows(p[2], odd);
    const Vec d = shuffled(p[3], odd, [](int l) { return l < 8 ? l : LANES + l; });
    return {a + c, b + d, a - c, b - d};
}

// Where the matrix from the sums `From` and `From + 1` to those from `To` on lies in the blocks; or, if it is
// `Backward`, the one the other way.
template <int From, int To, bool Backward = false>
struct Between {
    static constexpr int at(int channel, int column) {
        const int from = From + channel / 8, to = To + column / 8;
        return Backward ? 64 * block_of(to, from) + 8 * (column % 8) + channel % 8
                        : 64 * block_of(from, to) + 8 * (channel % 8) + column % 8;
    }
};

// The mixing or its gradient: a matrix within each vector, and those between the third sum and the first two.
struct Mixing {
    Linear<16, 16, Between<0, 0>> first;
    Linear<16, 16, Between<2, 2>> second;
    Linear<16, 16, Between<4, 4>> third;
    Linear<16, 16, Between<6, 6>> fourth;
    Linear<16, 8, Between<0, 2>> onward;
    Linear<16, 8, Between<0, 2, true>> backward;

    template <class F, class... Others>
    void each(F f, Others&... others) {
        f(first, others.first...), f(second, others.second...), f(third, others.third...);
        f(fourth, others.fourth...), f(onward, others.onward...), f(backward, others.backward...);
    }

    void operator+=(const Mixing& more) {
        each([](auto& own, auto& other) { own += other; }, more);
    }

    static INLINE auto of(const Site* tile, int j) {
        return [=](Index i) INLINED { return tile[i][j]; };
    }
    static INLINE auto hidden(const Site* tile, int j) {
        return [=](Index i) INLINED { return Vecs<1>{tile[i][j]}; };
    }
    static INLINE auto third_sum(const Site* tile) {
        return [=](Index i) INLINED { return Vecs<1>{lows(tile[i][1], tile[i][1])}; };
    }

    // out = in @ mixing, or in @ mixingᵀ.
    template <bool Transposed>
    void apply(const Site* __restrict in, Index count, Site* __restrict out) const {
        auto within = [&](const auto& weights, int j) INLINED {
            const auto matrix = weights;
            for (Index i = 0; i < count; ++i)
                out[i][j] = Transposed ? matrix.back({in[i][j]}) : matrix(in[i][j])[0];
        };
        within(first, 0), within(second, 1), within(third, 2), within(fourth, 3);
        auto between = [&](const auto to_third, const auto from_third) INLINED {
            for (Index i = 0; i < count; ++i) {
                out[i][0] = from_third.back(third_sum(in)(i), out[i][0]);
                out[i][1] += lows(to_third(in[i][0])[0], Vec{});
            }
        };
        if constexpr (Transposed) between(backward, onward);
        else between(onward, backward);
    }

    void add_outer(const Site* z, const Site* g, Index count) {
        first.add_outer(count, of(z, 0), hidden(g, 0)), second.add_outer(count, of(z, 1), hidden(g, 1));
        third.add_outer(count, of(z, 2), hidden(g, 2)), fourth.add_outer(count, of(z, 3), hidden(g, 3));
        onward.add_outer(count, of(z, 0), third_sum(g)), backward.add_outer(count, of(g, 0), third_sum(z));
    }
};

class Sharer {
    static constexpr Index SITES = 32;  // to a tile

  public:
    explicit Sharer(const Operand<8>& t) : t(t), x(reinterpret_cast<const Site*>(t.x)) {}

    void measure() const {
        t.tape.take_zeros<Moments<1>>(MOMENTS)->add(t.vectors, far(reinterpret_cast<const Vecs<1>*>(t.x)));
    }

    void mix() const {
        const Mixing mixing = mixing_of(blocks());
        const auto normalise = normaliser();
        for_tiles(
            t.sites,
            [&](Index first, Index count) {
                const Site* from = x + first;
                Site z[SITES], mixed[SITES], *out = reinterpret_cast<Site*>(t.out) + first;
                for (Index i = 0; i < count; ++i)
                    next<0>(out, i), z[i] = to_parities(normalise(next<128>(from, i)));
                mixing.apply<false>(z, count, mixed);
                for (Index i = 0; i < count; ++i) out[i] = from[i] + from_parities(mixed[i]);
            },
            SITES);
    }

    void measure_gradient() const {
        Mixing& d_mixing = *t.passing.take_zeros<Mixing>(D_MIXING);
        Site& g_sum = *t.passing.take_zeros<Site>(G_SUM);
        const auto normalise = normaliser();
        for_tiles(
            t.sites,
            [&](Index first, Index count) {
                const Site *from = x + first, *g = reinterpret_cast<const Site*>(t.g) + first;
                Site z[SITES], d_mixed[SITES], sum{};
                for (Index i = 0; i < count; ++i) {
                    z[i] = to_parities(normalise(next<128>(from, i)));
                    sum += d_mixed[i] = to_parities(next<128>(g, i));
                }
                d_mixing.add_outer(z, d_mixed, count);
                g_sum += sum;
            },
            SITES);
    }

    void pass_back() const {
        const Blocks weights = blocks(), d_weights = d_blocks();
        const Mixing mixing = mixing_of(weights);
        const auto normalise = normaliser();

        // dz is linear in g, so the means of dz and of dz·z follow from the sums that were taken.
        const float share = 1.0f / t.tensor.positions;
        const Site g_sum = t.total_in_passing<Site>(G_SUM);
        Site dz_sum, products{};
        mixing.apply<true>(&g_sum, 1, &dz_sum);
        dz_sum = from_parities(dz_sum);
        const Vec mean = folded<8>((dz_sum[0] + dz_sum[1]) + (dz_sum[2] + dz_sum[3])) * share;
        for (int n = 0; n < NO_BLOCK; ++n) products += weights[n] * d_weights[n];
        float by_channel[8];
        for (int k = 0; k < 8; ++k) by_channel[k] = folded<1, 8>(products[k / 2])[k % 2 * 8] * share;
        const Vec correlation = load_halves(by_channel, by_channel);
        const NormGradient<4> gradient{normalise.scale, each(mean), each(correlation)};

        for_tiles(
            t.sites,
            [&](Index first, Index count) {
                const Site* from = x + first;
                Site d_mixed[SITES], dz[SITES], *g = reinterpret_cast<Site*>(t.g) + first;
                for (Index i = 0; i < count; ++i) next<0>(from, i), d_mixed[i] = to_parities(next<128>(g, i));
                mixing.apply<true>(d_mixed, count, dz);
                for (Index i = 0; i < count; ++i) g[i] += gradient(from_parities(dz[i]), normalise(from[i]));
            },
            SITES);
    }

    void add_weights() const {
        const Blocks gradient = d_blocks();
        for (const MixingTerm& term : t.plan.mixing[t.s])
            for (int j = 0; j < 4; ++j) {
                float* rows = t.d_weight(0) + 64 * term.matrix + LANES * j;
                store(rows, load(rows) + gradient[term.block][j] * term.share);
            }
    }

  private:
    using Blocks = std::array<Vecs<4>, BLOCKS>;
    const Operand<8>& t;
    const Site* const x;

    static INLINE Site each(const Vec& v) { return {v, v, v, v}; }

    INLINE Normaliser<4> normaliser() const {
        const auto one = t.total_on_tape<Moments<1>>(MOMENTS).normaliser<8>();
        return {each(one.mean[0]), each(one.scale[0]), each(one.remainder[0])};
    }

    Blocks blocks() const {
        Blocks sums{};
        for (const MixingTerm& term : t.plan.mixing[t.s])
            for (int j = 0; j < 4; ++j)
                sums[term.block][j] += load(t.weight(0) + 64 * term.matrix + LANES * j) * term.share;
        return sums;
    }

    static Mixing mixing_of(const Blocks& blocks) {
        Mixing mixing;
        mixing.each([&](auto& part) { part.read(reinterpret_cast<const float*>(&blocks)); });
        return mixing;
    }

    Blocks d_blocks() const {
        Blocks sums{};
        t.total_in_passing<Mixing>(D_MIXING).each(
            [&](auto& part) { part.add_to(reinterpret_cast<float*>(&sums)); });
        return sums;
    }
};

template <void (Sharer::*Method)() const>
constexpr auto job = [](const auto& t) {
    if constexpr (std::decay_t<decltype(t)>::K == 8) (Sharer(t).*Method)();
};

void forward(const Launch& launch) { launch.for_pieces(job<&Sharer::measure>, job<&Sharer::mix>); }

void backward(const Launch& launch) {
    launch.for_pieces(job<&Sharer::measure_gradient>, job<&Sharer::pass_back>);
    launch.for_tensors(job<&Sharer::add_weights>);
}

}  // namespace

std::vector<MixingTerm> mixing_terms(const std::int32_t* orbits, const float* coupling) {
    std::vector<MixingTerm> terms;
    for (int from = 0; from < 8; ++from)
        for (int to = 0; to < 8; ++to) {
            if (KIND[from] != KIND[to]) continue;
            double shares[18] = {}, lengths = 0;
            for (int n = 0; n < 64; ++n) {
                const int sign = SIGNS[to][n / 8] * SIGNS[from][n % 8];
                shares[orbits[n]] += sign * coupling[n], lengths += sign * sign;
            }
            for (int matrix = 0; matrix < 18; ++matrix)
                if (shares[matrix])
                    terms.push_back({matrix, block_of(from, to), float(shares[matrix] / lengths)});
        }
    return terms;
}

EXPORT_KERNEL(direction_share, forward, backward)
