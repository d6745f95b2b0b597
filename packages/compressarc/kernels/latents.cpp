// latents.decode_latent. A latent has four channels, so a vector holds two positions.
#include "moments.h"
#include "plan.h"
#include "products.h"

namespace {

enum { MEAN, OFFSET, CAPACITY, WEIGHT, BIAS };

struct TwoPositions {
    Index at;
    INLINE V load(const float* p) const { return fetch_ahead<8>(p + at), ::load(p + at); }
    INLINE void store(float* p, V v) const { ::store(p + at, v); }
    INLINE V counted(V v) const { return v; }
};

struct LastPosition {
    Index at;
    INLINE V load(const float* p) const { return p += at, V{p[0], p[1], p[2], p[3], p[0], p[1], p[2], p[3]}; }
    INLINE void store(float* p, V v) const {
        for (int i = 0; i < 4; ++i) p[at + i] = v[i];
    }
    INLINE V counted(V v) const { return V{v[0], v[1], v[2], v[3]}; }
};

template <class F>
INLINE void for_positions(Index first, Index rows, F f) {
    Index r = first;
    for (; r + 2 <= first + rows; r += 2) f(TwoPositions{4 * r});
    if (r < first + rows) f(LastPosition{4 * r});
}

// Each channel's mean, in both halves.
V channel_means(const Totals<8>& totals, Index rows) {
    const V halves = totals.over(rows).v[0];
    return halves + swap_halves(halves);
}

template <class Term>
V channel_means(Index rows, Term term) {
    Totals<8> totals;
    for_tiles(rows, [&](Index first, Index count) {
        V sum = {};
        for_positions(first, count, [&](auto p) INLINED { sum += p.counted(term(p)); });
        totals.add({sum});
    });
    return channel_means(totals, rows);
}

// One element of the noisy channel.
struct Channel {
    V learnt, nats, sigma, signal_variance, signal;

    INLINE Channel(V log_capacity, float per_element) {
        learnt = exp(log_capacity) * (10000 * per_element);
        nats = learnt + 0.5f * per_element;
        const Exponential decay(-nats);
        sigma = decay.value();
        signal_variance = -decay.minus_one() * (1.0f + sigma);
        signal = sqrt(signal_variance);  // rounds to 1 well before 2 · nats reaches 20
    }
};

// What is the same for all of a tensor's positions. The backward pass reads it from the tape.
struct Code {
    const float *mean, *offset, *noise;
    float per_element;
    V log_capacity, offset_mean, centre, scale;

    Code(const Operand& t, const float* noise, float* saved, bool measure)
        : mean(t.weight(MEAN)),
          offset(t.weight(OFFSET)),
          noise(noise),
          per_element(0.25f / t.rows),
          log_capacity(10.0f * LastPosition{0}.load(t.weight(CAPACITY))) {
        if (measure) {
            const V middle = channel_means(t.rows, [&](auto p) INLINED { return p.load(mean); });
            const V variance = channel_means(t.rows, [&](auto p) INLINED {
                const V deviation = p.load(mean) - middle;
                return deviation * deviation;
            });
            store(saved, channel_means(t.rows, [&](auto p) INLINED { return p.load(offset); }));
            store(saved + 8, middle);
            store(saved + 16, 1.0f / sqrt(variance + float(NORM_EPSILON)));
        }
        offset_mean = load(saved), centre = load(saved + 8), scale = load(saved + 16);
    }

    Channel overall() const { return {log_capacity, per_element}; }
    template <class P>
    INLINE Channel channel(P p) const {
        return {log_capacity + (p.load(offset) - offset_mean), per_element};
    }
    template <class P>
    INLINE V message(P p) const {
        return (p.load(mean) - centre) * scale;
    }
};

template <int K>
void forward_tensor(const Operand& t, const Code code) {
    const V gain = code.overall().signal_variance;
    const auto bias = Row<K>::at(t.weight(BIAS));
    double kl = 0;
    for_tiles(t.rows, [&](Index first, Index rows) {
        alignas(64) float z[TILE * 4];
        V nats = {};
        for_positions(first, rows, [&](auto p) INLINED {
            const Channel c = code.channel(p);
            const V u = code.message(p);
            store(z + (p.at - 4 * first), gain * (c.signal * u + c.sigma * p.load(code.noise)));
            nats += p.counted(0.5f * c.signal_variance * (u * u - 1.0f) + c.nats);
        });
        kl += total(nats);
        float* out = t.out + first * K;
        multiply<4, K>(z, rows, t.weight(WEIGHT),
                       [=](Index r, auto x) INLINED { (x + x.repeating(bias)).put_next(out, r); });
    });
    t.pass.kl[t.s] = kl;
}

template <int K>
void backward_tensor(const Operand& t, const Code code) {
    const Channel overall = code.overall();
    const V gain = overall.signal_variance;
    const float d_kl = t.pass.d_kl[t.s];
    float *d_mean = t.d_weight(MEAN), *d_offset = t.d_weight(OFFSET);
    alignas(64) float transposed[K * 8] = {};
    for (int k = 0; k < 4 * K; ++k) transposed[k % K * 8 + k / K] = t.weight(WEIGHT)[k];

    Totals<8> d_gain, d_log, d_message, correlation;
    Totals<K> d_bias;
    for_tiles(t.rows, [&](Index first, Index rows) {
        const float* g = t.g + first * K;
        alignas(64) float z[TILE * 4], dz[TILE * 4 + 4];
        // Each row's four zeros are overwritten by the next row.
        multiply<K, 8>(g, rows, transposed, [&](Index r, Row<8> row) INLINED { row.put(dz + 4 * r); });
        V sums[4] = {};
        for_positions(first, rows, [&](auto p) INLINED {
            const Channel c = code.channel(p);
            const V u = code.message(p), noise = p.load(code.noise), variance = c.sigma * c.sigma;
            const V received = c.signal * u + c.sigma * noise, d_z = load(dz + (p.at - 4 * first));
            const V d_received = d_z * gain;
            const V du = d_received * c.signal + d_kl * c.signal_variance * u;
            const V d_nats = d_received * (u * variance / c.signal - c.sigma * noise) +
                             d_kl * (variance * u * u + c.signal_variance);
            store(z + (p.at - 4 * first), gain * received);
            p.store(d_mean, du);
            p.store(d_offset, d_nats * c.learnt);
            sums[0] += p.counted(d_z * received), sums[1] += p.counted(d_nats * c.learnt);
            sums[2] += p.counted(du), sums[3] += p.counted(du * u);
        });
        d_gain.add({sums[0]}), d_log.add({sums[1]}), d_message.add({sums[2]}), correlation.add({sums[3]});
        add_outer<4, K>(z, g, rows, t.d_weight(WEIGHT));
        d_bias.add_rows(g, rows);
    });
    d_bias.over(1).add_to(t.d_weight(BIAS));

    const V through_gain = channel_means(d_gain, 1) * (2.0f * overall.sigma * overall.sigma * overall.learnt);
    LastPosition{0}.store(t.d_weight(CAPACITY), 10.0f * (channel_means(d_log, 1) + through_gain));
    const V d_log_mean = channel_means(d_log, t.rows);
    const NormGradient<8> norm{
        {code.scale}, {channel_means(d_message, t.rows)}, {channel_means(correlation, t.rows)}};
    for_positions(0, t.rows, [&](auto p) INLINED {
        p.store(d_mean, norm(Row<8>{p.load(d_mean)}, Row<8>{code.message(p)}).v[0]);
        p.store(d_offset, p.load(d_offset) - d_log_mean);
    });
}

template <bool Forward>
void run(const Stage& stage, const Pass& pass) {
    const float* noise = pass.noise;
    for_operands(stage, pass, [&](const Operand& t, auto K) {
        const Code code(t, noise, stage.tape->take(24), Forward);
        if constexpr (Forward) forward_tensor<K>(t, code);
        else backward_tensor<K>(t, code);
        noise += 4 * t.rows;
    });
}

}  // namespace

EXPORT_KERNEL(decode, run<true>, run<false>)
