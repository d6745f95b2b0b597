// The twin of `components` in regions.py.
#include <algorithm>
#include <cstdint>
#include <vector>

#include "exported.h"

// `labels` starts as zeros. Returns the number of components.
EXPORTED int64_t label_components(const int8_t* kinds, int64_t height, int64_t width, int64_t corners,
                                  int32_t* labels) {
    int32_t count = 0;
    std::vector<int64_t> open;
    for (int64_t start = 0; start < height * width; ++start) {
        if (!kinds[start] || labels[start]) continue;
        labels[start] = ++count;
        open.push_back(start);
        while (!open.empty()) {
            const int64_t row = open.back() / width, column = open.back() % width;
            open.pop_back();
            for (int64_t r = std::max<int64_t>(row - 1, 0); r < std::min(row + 2, height); ++r) {
                for (int64_t c = std::max<int64_t>(column - 1, 0); c < std::min(column + 2, width); ++c) {
                    const int64_t cell = r * width + c;
                    const bool touches = corners || r == row || c == column;
                    if (!touches || labels[cell] || kinds[cell] != kinds[start]) continue;
                    labels[cell] = count;
                    open.push_back(cell);
                }
            }
        }
    }
    return count;
}
