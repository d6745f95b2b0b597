// The twin of `overlaps` in overlaps.py. A row of either picture is a bit set for each colour.
#include <cstdint>
#include <vector>

#include "exported.h"

namespace {

constexpr int kColours = 10, kKnown = kColours;

// Up to 64 cells of a row.
struct Strip {
    int64_t row, column, length;
    uint32_t colours = 0;  // a bit for each colour that it has
    uint64_t cells[kColours + 1] = {};
};

std::vector<Strip> strips_of(const int8_t* picture, int64_t height, int64_t width) {
    std::vector<Strip> strips;
    for (int64_t row = 0; row < height; ++row) {
        for (int64_t column = 0; column < width; column += 64) {
            Strip strip{row, column, width - column < 64 ? width - column : 64};
            for (int64_t i = 0; i < strip.length; ++i) {
                const int8_t colour = picture[row * width + column + i];
                if (colour < 0 || colour >= kColours) continue;
                strip.colours |= 1u << colour;
                strip.cells[colour] |= uint64_t{1} << i;
                strip.cells[kKnown] |= uint64_t{1} << i;
            }
            if (strip.colours) strips.push_back(strip);
        }
    }
    return strips;
}

// Adds the cells in common to counts[shift], for each shift of `moving` from 1 - left to right - 1.
void add_common(uint64_t fixed, uint64_t moving, int64_t left, int64_t right, int16_t* counts) {
    for (int64_t shift = 1; shift < left; ++shift)
        counts[-shift] += __builtin_popcountll(fixed & (moving >> shift));
    for (int64_t shift = 0; shift < right; ++shift)
        counts[shift] += __builtin_popcountll(fixed & (moving << shift));
}

}  // namespace

// `counts` starts as zeros. Returns the number of offsets.
EXPORTED int64_t count_overlaps(const int8_t* fixed, int64_t height, int64_t width, const int8_t* moving,
                                int64_t rows, int64_t columns, int16_t* counts) {
    const int64_t stride = width + columns - 1, offsets = (height + rows - 1) * stride;
    int16_t *agree = counts, *differ = counts + offsets;
    const std::vector<Strip> others = strips_of(moving, rows, columns);
    for (const Strip& a : strips_of(fixed, height, width)) {
        for (const Strip& b : others) {
            const int64_t at = (a.row - b.row + rows - 1) * stride + a.column - b.column + columns - 1;
            add_common(a.cells[kKnown], b.cells[kKnown], b.length, a.length, differ + at);
            for (uint32_t shared = a.colours & b.colours; shared; shared &= shared - 1) {
                const int colour = __builtin_ctz(shared);
                add_common(a.cells[colour], b.cells[colour], b.length, a.length, agree + at);
            }
        }
    }
    for (int64_t at = 0; at < offsets; ++at) differ[at] -= agree[at];
    return offsets;
}
