// scans.cummax
#include "travel.h"

namespace {

constexpr float PENALTY = 1000, MARGIN = 1e-3f, DIAGONAL_EPSILON = 1e-5f;

// What a first walk along two lines found at one place.
struct Place {
    Vec y, mask, prefix;

    INLINE Vec penalty() const { return PENALTY - PENALTY * mask; }
    INLINE Vec lowered() const { return y - penalty(); }
    INLINE Vec raised() const { return y + penalty(); }
};

template <bool Diagonal>
struct Scan {
    const Rays rays;
    Vec high = splat(-INFINITY), low = splat(INFINITY);

    INLINE Scan(const Rays& rays, const float* mask, const Cell* y, Place* places) : rays(rays) {
        for (int i = 0; i < rays.length; ++i) {
            Place place{read(y, i), lows(splat(mask[cell(0, i)]), splat(mask[cell(1, i)])), {}};
            place.prefix = high = max(high, place.lowered());
            low = min(low, place.raised());
            places[i] = place;
        }
    }

    INLINE Index cell(int half, Index i) const { return rays.first[half] + i * rays.stride[half]; }
    INLINE Index at(int half, Index i) const { return 32 * cell(half, i) + 8 * rays.direction[half]; }
    INLINE Vec read(const Cell* cells, int i) const {
        const float* floats = reinterpret_cast<const float*>(cells);
        return load_halves(floats + at(0, i), floats + at(1, i));
    }
    INLINE void write(Cell* cells, int i, const Vec& value) const {
        float* floats = reinterpret_cast<float*>(cells);
        store_halves(floats + at(0, i), floats + at(1, i), value);
    }

    // The result is 2 · rise / range − 1. The small constants go in last, or the penalty rounds them away.
    INLINE Vec floor(const Place& p) const {
        return Diagonal ? low - p.penalty() : (low - p.penalty()) - MARGIN;
    }
    INLINE Vec rise(const Place& p, const Vec& suffix) const {
        return (by_heading(p.prefix, suffix) + p.penalty()) - floor(p);
    }
    INLINE Vec range(const Place& p) const {
        const Vec ceiling = high + p.penalty();
        return Diagonal ? (ceiling - floor(p)) + DIAGONAL_EPSILON : (ceiling + MARGIN) - floor(p);
    }
};

template <bool Diagonal>
INLINE void forward_rays(const Rays& rays, const float* mask, const Cell* y, Cell* result, Place* places) {
    const Scan<Diagonal> scan(rays, mask, y, places);
    Vec suffix = splat(-INFINITY);
    for (int i = scan.rays.length - 1; i >= 0; --i) {
        const Place p = places[i];
        suffix = max(suffix, p.lowered());
        const Vec scaled = 2.0f * (scan.rise(p, suffix) / scan.range(p)) - 1.0f;
        scan.write(result, i, Diagonal ? scaled * p.mask : scaled);
    }
}

// What the walk back found at one place.
struct Return {
    Vec suffix, d_suffix, dropped;
};

// The gradient of a running maximum is carried back along the line, and dropped at the cell that set it.
// On a diagonal of one cell, that of the run and that of the minimum are huge, and cancel exactly.
template <bool Diagonal>
INLINE void backward_rays(const Rays& rays, const float* mask, const Cell* y, const Cell* d_result, Cell* dy,
                          Place* places, Return* returns) {
    const Scan<Diagonal> scan(rays, mask, y, places);
    const Vec zero{};
    Vec suffix = splat(-INFINITY), carried{}, d_high{}, d_low{};
    for (int i = scan.rays.length - 1; i >= 0; --i) {
        const Place p = places[i];
        const Vec inverse = 1.0f / scan.range(p);
        suffix = max(suffix, p.lowered());
        Vec d_rise = scan.read(d_result, i) * (inverse + inverse);
        if (Diagonal) d_rise = d_rise * p.mask;
        const Vec d_range = (0.0f - d_rise) * (scan.rise(p, suffix) * inverse);
        d_high += d_range;
        d_low = d_low - (d_rise + d_range);
        carried += by_heading(d_rise, zero);
        returns[i] = {suffix, by_heading(zero, d_rise), if_equal(p.lowered(), p.prefix, carried, zero)};
        carried = if_equal(p.lowered(), p.prefix, zero, carried);
    }
    carried = d_high;  // the line's maximum is the suffix maximum at its first cell
    for (int i = 0; i < scan.rays.length; ++i) {
        const Place p = places[i];
        const Return r = returns[i];
        carried += r.d_suffix;
        const Vec sum = (r.dropped + if_equal(p.raised(), scan.low, d_low, zero)) +
                        if_equal(p.lowered(), r.suffix, carried, zero);
        scan.write(dy, i, sum * p.mask);
        carried = if_equal(p.lowered(), r.suffix, zero, carried);
        d_low = if_equal(p.raised(), scan.low, zero, d_low);
    }
}

struct Cummax {
    static constexpr bool READS_INPUT = true;

    static void forward(const Plan& plan, const float* mask, const Cell* y, Cell* result) {
        Place places[MAX_SIDE];
        for (const Rays& rays : plan.rays)
            if (rays.are_diagonal()) forward_rays<true>(rays, mask, y, result, places);
            else forward_rays<false>(rays, mask, y, result, places);
    }

    static void backward(const Plan& plan, const float* mask, const Cell* y, const Cell* d_result, Cell* dy) {
        Place places[MAX_SIDE];
        Return returns[MAX_SIDE];
        for (const Rays& rays : plan.rays)
            if (rays.are_diagonal()) backward_rays<true>(rays, mask, y, d_result, dy, places, returns);
            else backward_rays<false>(rays, mask, y, d_result, dy, places, returns);
    }
};

}  // namespace

EXPORT_KERNEL(cummax, Travel<Cummax>::forward, Travel<Cummax>::backward)
