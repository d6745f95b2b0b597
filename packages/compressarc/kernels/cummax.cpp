// scans.cummax
#include "travel.h"

namespace {

constexpr float PENALTY = 1000, MARGIN = 1e-3f, DIAGONAL_EPSILON = 1e-5f, INF = __builtin_inff();

// One line of cells, after a first walk along it.
template <bool Diagonal>
struct Scan {
    const Plane& plane;
    const Ray ray;
    const float* y;
    V high = splat(-INF), low = splat(INF);

    INLINE Scan(const Plane& plane, Ray ray, const float* y, V* prefix) : plane(plane), ray(ray), y(y) {
        for (int i = 0; i < ray.length; ++i) {
            prefix[i] = high = max(high, lowered(i));
            low = min(low, raised(i));
        }
    }

    INLINE Index cell(int i) const { return ray.first + i * ray.stride; }
    INLINE V mask(int i) const { return splat(plane.mask[cell(i)]); }
    INLINE V penalty(int i) const { return PENALTY - PENALTY * mask(i); }
    INLINE V lowered(int i) const { return load(y + 8 * cell(i)) - penalty(i); }
    INLINE V raised(int i) const { return load(y + 8 * cell(i)) + penalty(i); }

    // The result is 2 · rise / range − 1. The small constants go in last, or the penalty rounds them away.
    INLINE V floor(int i) const { return Diagonal ? low - penalty(i) : (low - penalty(i)) - MARGIN; }
    INLINE V rise(int i, V run) const { return (run + penalty(i)) - floor(i); }
    INLINE V range(int i) const {
        const V ceiling = high + penalty(i);
        return Diagonal ? (ceiling - floor(i)) + DIAGONAL_EPSILON : (ceiling + MARGIN) - floor(i);
    }
};

template <bool Diagonal>
void forward_plane(const Plane plane, const float* y, float* result) {
    V prefix[MAX_SIDE];
    for (const Ray& ray : plane.direction.rays) {
        const Scan<Diagonal> scan(plane, ray, y, prefix);
        V suffix = splat(-INF);
        for (int i = scan.ray.length - 1; i >= 0; --i) {
            suffix = max(suffix, scan.lowered(i));
            const V scaled = 2.0f * (scan.rise(i, by_heading(prefix[i], suffix)) / scan.range(i)) - 1.0f;
            store(result + 8 * scan.cell(i), Diagonal ? scaled * scan.mask(i) : scaled);
        }
    }
}

// The gradient of a running maximum is carried back along the line, and dropped at the cell that set it.
// On a diagonal of one cell, that of the run and that of the minimum are huge, and cancel exactly.
template <bool Diagonal>
void backward_plane(const Plane plane, const float* y, const float* d_result, float* dy) {
    V prefix[MAX_SIDE], d_run[MAX_SIDE], dropped[MAX_SIDE];
    Mask sets_suffix[MAX_SIDE];
    for (const Ray& ray : plane.direction.rays) {
        const Scan<Diagonal> scan(plane, ray, y, prefix);
        V suffix = splat(-INF), carried = {}, d_high = {}, d_low = {};
        for (int i = scan.ray.length - 1; i >= 0; --i) {
            const V value = scan.lowered(i), inverse = 1.0f / scan.range(i);
            suffix = max(suffix, value);
            sets_suffix[i] = value == suffix;
            V d_rise = load(d_result + 8 * scan.cell(i)) * (inverse + inverse);
            if (Diagonal) d_rise *= scan.mask(i);
            const V d_range = -d_rise * (scan.rise(i, by_heading(prefix[i], suffix)) * inverse);
            d_high += d_range;
            d_low -= d_rise + d_range;
            d_run[i] = by_heading(V{}, d_rise);
            carried += by_heading(d_rise, V{});
            const Mask sets_prefix = value == prefix[i];
            dropped[i] = where(sets_prefix, carried);
            carried = where(~sets_prefix, carried);
        }
        carried = d_high;  // the line's maximum is the suffix maximum at its first cell
        for (int i = 0; i < scan.ray.length; ++i) {
            const Mask is_low = scan.raised(i) == scan.low;
            carried += d_run[i];
            const V sum = (dropped[i] + where(is_low, d_low)) + where(sets_suffix[i], carried);
            store(dy + 8 * scan.cell(i), sum * scan.mask(i));
            carried = where(~sets_suffix[i], carried);
            d_low = where(~is_low, d_low);
        }
    }
}

struct Cummax {
    static constexpr bool READS_INPUT = true;

    static void forward(const Plane& plane, const float* y, float* result) {
        (plane.direction.diagonal ? forward_plane<true> : forward_plane<false>)(plane, y, result);
    }
    static void backward(const Plane& plane, const float* y, const float* d_result, float* dy) {
        (plane.direction.diagonal ? backward_plane<true> : backward_plane<false>)(plane, y, d_result, dy);
    }
};

}  // namespace

EXPORT_KERNEL(cummax, Travel<Cummax>::forward, Travel<Cummax>::backward)
