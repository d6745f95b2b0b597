// latents.decode_latent. A latent has four channels, so a vector holds four positions. They are in the order
// of the tensor's axes, and not site by site.
#include "launch.h"
#include "linear.h"
#include "moments.h"

namespace {

enum { MEAN, OFFSET, CAPACITY, WEIGHT, BIAS };  // roles
enum { MOMENTS, KL, SUMS, D_WEIGHT, Z, DZ };    // blocks

struct FourPositions {
    static constexpr float WEIGHT = 1;
    Index at;
    INLINE Vec read(const float* p) const { return __builtin_prefetch(p + at + 1024), load(p + at); }
    INLINE void write(float* p, const Vec& v) const { store(p + at, v); }
};

struct OnePosition {
    static constexpr float WEIGHT = 0.25;  // of each lane in a sum, as it fills the vector four times
    Index at;
    INLINE Vec read(const float* p) const { return load_quarter(p + at); }
    INLINE void write(float* p, const Vec& v) const { store_first<4>(p + at, v); }
};

// One element of the noisy channel.
struct Channel {
    Vec learnt, nats, sigma, signal_variance, signal;

    INLINE Channel(const Vec& log_capacity, float per_element) {
        learnt = exp(log_capacity) * (10000 * per_element);
        nats = learnt + 0.5f * per_element;
        const Exponential decay(0.0f - nats);
        sigma = decay.value();
        signal_variance = (0.0f - decay.minus_one()) * (1.0f + sigma);
        signal = sqrt(signal_variance);  // rounds to 1 well before 2 · nats reaches 20
    }
};

// What is the same for all of a piece's positions.
struct Code {
    const float *mean, *offset, *noise;
    float per_element;
    Vec log_capacity, offset_mean, centre, scale;

    Channel overall() const { return {log_capacity, per_element}; }
    template <class P>
    INLINE Channel channel(P p) const {
        return {log_capacity + (p.read(offset) - offset_mean), per_element};
    }
    template <class P>
    INLINE Vec message(P p) const {
        return (p.read(mean) - centre) * scale;
    }
};

template <int K>
class Decoder {
    using Weight = OutLinear<K, 4>;
    enum { D_GAIN, D_LOG, D_MESSAGE, CORRELATION, D_BIAS, SUMS_COUNT };
    using Sums = Vecs<SUMS_COUNT>;

  public:
    explicit Decoder(const Operand<K>& t)
        : t(t), start(4 * t.first * (K == 8 ? 8 : 1)), positions(t.sites * (K == 8 ? 8 : 1)) {}

    void measure() const {
        auto& moments = *t.tape.template take_zeros<Moments<2>>(MOMENTS);
        auto both = [mean = t.weight(MEAN) + start, offset = t.weight(OFFSET) + start](auto p)
                        INLINED { return Vecs<2>{p.read(mean), p.read(offset)}; };
        moments.add(positions / 4, [=](Index i) INLINED { return both(FourPositions{LANES * i}); });
        moments.add(
            positions % 4, [&](Index i) { return both(OnePosition{4 * (positions - 1 - i)}); },
            OnePosition::WEIGHT);
    }

    void decode() const {
        const Code code = this->code();
        const Vec gain = code.overall().signal_variance;
        float* z = t.scratch.template take<float>(Z, 4 * positions);
        *t.passing.template take<double>(KL) = total(sum_positions([=](auto p) INLINED {
            const Channel c = code.channel(p);
            const Vec u = code.message(p);
            p.write(z, gain * (c.signal * u + c.sigma * p.read(code.noise)));
            return 0.5f * c.signal_variance * (u * u - 1.0f) + c.nats;
        }));
        const Weight stored(t.weight(WEIGHT)), weight = stored;
        const Vec bias = load_halves(t.weight(BIAS), t.weight(BIAS) + K - 8);
        for_vectors([=, out = t.out](Index i, Index even, Index odd) INLINED {
            next(out, i) = weight.back({lows(load_quarter(z + even), load_quarter(z + odd))}, bias);
        });
    }

    void give_kl() const { t.pass.kl[t.s] = t.template total_in_passing<double>(KL); }

    // Leaves the gradients of the message and of the offset before their norm, with the sums that that needs.
    void pass_back_channel() const {
        const Code code = this->code();
        const Vec gain = code.overall().signal_variance;
        const float d_kl = t.pass.d_kl[t.s];
        float *z = t.scratch.template take<float>(Z, 4 * positions),
              *dz = t.scratch.template take<float>(DZ, 4 * positions);
        float *d_mean = t.d_weight(MEAN) + start, *d_offset = t.d_weight(OFFSET) + start;
        const Weight stored(t.weight(WEIGHT)), weight = stored;
        const Vec* g = t.g;
        for_vectors([=](Index i, Index even, Index odd) INLINED {
            const Vec both = weight(next(g, i))[0];
            store_first<4>(dz + even, both), store_first<4>(dz + odd, flipped<8>(both));
        });
        Sums& sums = *t.passing.template take<Sums>(SUMS) = sum_positions([=](auto p) INLINED {
            const Channel c = code.channel(p);
            const Vec u = code.message(p), noise = p.read(code.noise), variance = c.sigma * c.sigma;
            const Vec received = c.signal * u + c.sigma * noise, d_z = p.read(dz), d_received = d_z * gain;
            const Vec du = d_received * c.signal + d_kl * c.signal_variance * u;
            const Vec d_nats = d_received * (u * variance / c.signal - c.sigma * noise) +
                               d_kl * (variance * u * u + c.signal_variance);
            p.write(z, gain * received), p.write(d_mean, du), p.write(d_offset, d_nats * c.learnt);
            return Sums{d_z * received, d_nats * c.learnt, du, du * u, {}};
        });
        Vecs<4> outer{};
        Vec d_bias{};
        for_vectors([&](Index i, Index even, Index odd) INLINED {
            const Vec both = lows(load_quarter(z + even), load_quarter(z + odd));
            outer += Weight::flips_of(next(g, i)) * Vecs<4>{both, both, both, both};
            d_bias += g[i];
        });
        t.passing.template take<Weight>(D_WEIGHT)->weights[0] = outer, sums[D_BIAS] = d_bias;
    }

    void pass_back_norms() const {
        const Code code = this->code();
        const Sums means = channel_sums() / float(t.tensor.positions);
        const NormGradient<1> norm{{code.scale}, {means[D_MESSAGE]}, {means[CORRELATION]}};
        for_positions(0, positions,
                      [=, d_mean = t.d_weight(MEAN) + start, d_offset = t.d_weight(OFFSET) + start](auto p)
                          INLINED {
                              p.write(d_mean, norm({p.read(d_mean)}, {code.message(p)})[0]);
                              p.write(d_offset, p.read(d_offset) - means[D_LOG]);
                          });
    }

    void add_weights() const {
        const Channel overall = code().overall();
        const Sums sums = channel_sums();
        const Vec through_gain = sums[D_GAIN] * (2.0f * overall.sigma * overall.sigma * overall.learnt);
        store_first<4>(t.d_weight(CAPACITY), 10.0f * (sums[D_LOG] + through_gain));
        t.template total_in_passing<Weight>(D_WEIGHT).add_to(t.d_weight(WEIGHT));
        for (int k = 0; k < K; ++k) t.d_weight(BIAS)[k] += sums[D_BIAS][k];
    }

  private:
    const Operand<K>& t;
    const Index start, positions;  // the first is in floats

    Code code() const {
        const auto norms = t.template total_on_tape<Moments<2>>(MOMENTS).template normaliser<4>();
        return {t.weight(MEAN) + start,
                t.weight(OFFSET) + start,
                t.pass.noise + 4 * t.tensor.positions_before + start,
                0.25f / t.tensor.positions,
                10.0f * load_quarter(t.weight(CAPACITY)),
                norms.mean[1],
                norms.mean[0],
                norms.scale[0]};
    }

    Sums channel_sums() const {
        const Sums sums = t.template total_in_passing<Sums>(SUMS);
        return Sums::of([&](int n) INLINED { return n == D_BIAS ? folded<K>(sums[n]) : folded<4>(sums[n]); });
    }

    template <class F>
    static INLINE void for_positions(Index first, Index count, F f) {
        Index n = first;
        for (; n + 4 <= first + count; n += 4) f(FourPositions{4 * n});
        for (; n < first + count; ++n) f(OnePosition{4 * n});
    }

    template <class Term>
    INLINE auto sum_positions(Term term) const {
        decltype(term(OnePosition{})) all{};
        for_tiles(
            positions,
            [&](Index first, Index count) INLINED {
                decltype(all) sum{};
                for_positions(first, count, [&](auto p) INLINED { sum += term(p) * p.WEIGHT; });
                all += sum;
            },
            8 * TILE);
        return all;
    }

    // f(a vector of the piece, where its two positions are in a latent). Without directions they are the
    // same.
    template <class F>
    INLINE void for_vectors(F f) const {
        const Index sites = t.sites, plane = t.plan.sites_of(t.tensor.axes).plane;
        for (Index first = 0; first < sites; first += plane)
            for (Index i = first; i < first + plane; ++i)
                if constexpr (K == 16) f(i, 4 * i, 4 * i);
                else
                    unrolled<4>([&](int j) INLINED {
                        const Index even = 4 * (7 * first + i + 2 * j * plane);
                        f(4 * i + j, even, even + 4 * plane);
                    });
    }
};

#define DECODER(method) [](const auto& t) { Decoder(t).method(); }

void forward(const Launch& launch) {
    launch.for_pieces(DECODER(measure), DECODER(decode));
    launch.for_tensors(DECODER(give_kl));
}

void backward(const Launch& launch) {
    launch.for_pieces(DECODER(pass_back_channel), DECODER(pass_back_norms));
    launch.for_tensors(DECODER(add_weights));
}

}  // namespace

EXPORT_KERNEL(decode, forward, backward)
