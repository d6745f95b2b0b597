// scans.shift
#include "travel.h"

namespace {

struct Shift {
    static constexpr bool READS_INPUT = false;

    static void forward(const Plane& plane, const float* y, float* result) {
        const int *behind = plane.direction.behind.data(), *ahead = plane.direction.ahead.data();
        for (Index i = 0; i < plane.cells; ++i) store(result + 8 * i, fetch(y, behind[i], ahead[i]));
    }

    static void backward(const Plane& plane, const float*, const float* d_result, float* dy) {
        const int *behind = plane.direction.behind.data(), *ahead = plane.direction.ahead.data();
        for (Index i = 0; i < plane.cells; ++i)
            store(dy + 8 * i, fetch(d_result, ahead[i], behind[i]) * plane.mask[i]);
    }

    static INLINE V fetch(const float* values, Index onward, Index others) {
        return by_heading(load(values + 8 * onward), load(values + 8 * others));
    }
};

}  // namespace

EXPORT_KERNEL(shift, Travel<Shift>::forward, Travel<Shift>::backward)
