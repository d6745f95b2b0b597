// scans.shift
#include "travel.h"

namespace {

struct Shift {
    static constexpr bool READS_INPUT = false;

    static void forward(const Plan& plan, const float*, const Cell* y, Cell* result) {
        const auto* behind = plan.behind.data();
        for (Index i = 0, end = plan.cells; i < end; ++i) result[i] = fetch(y, &behind[i][0], &behind[i][4]);
    }

    static void backward(const Plan& plan, const float* mask, const Cell*, const Cell* d_result, Cell* dy) {
        const auto* behind = plan.behind.data();
        for (Index i = 0, end = plan.cells; i < end; ++i)
            dy[i] = fetch(d_result, &behind[i][4], &behind[i][0]) * mask[i];
    }

    // Each list has a cell for each of the first four directions.
    static INLINE Cell fetch(const Cell* values, const int* onward, const int* against) {
        return Cell::of([&](int j) INLINED {
            auto from = [&](const int* cell) INLINED {
                return shuffled(values[cell[2 * j]][j], values[cell[2 * j + 1]][j],
                                [](int l) { return l < 8 ? l : LANES + l; });
            };
            return by_heading(from(onward), from(against));
        });
    }
};

}  // namespace

EXPORT_KERNEL(shift, Travel<Shift>::forward, Travel<Shift>::backward)
