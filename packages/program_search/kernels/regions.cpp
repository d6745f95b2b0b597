#include "regions.h"

Objects described(Objects objects, Arena& arena) {
    Object* list = arena.take<Object>(objects.count);
    std::fill(list, list + objects.count, Object{});
    each_cell(objects.labels, [&](int row, int column) {
        if (const int label = objects.labels(row, column)) {
            list[label - 1].box.add(row, column);
            ++list[label - 1].counts[objects.plane(row, column)];
        }
    });
    for (Object* object = list; object < list + objects.count; ++object) {
        object->size = std::accumulate(object->counts.begin(), object->counts.end(), 0);
        object->colour = commonest_other(object->counts);
    }
    objects.list = list;
    return objects;
}

// Each run of equal cells in a row gets a label, and is joined to the runs above that it touches.
Objects connected(Plane plane, Plane kinds, bool corners) {
    const Numbers labels = full<int32_t>(kinds.height, kinds.width),
                  parents = unset<int32_t>(1, kinds.size() + 1);
    auto root = [&](int run) {
        while (parents[run] != run) run = parents[run] = parents[parents[run]];
        return run;
    };
    int runs = parents[0] = 0, count = 0;
    for (int row = 0; row < kinds.height; ++row) {
        for (int first = 0, end = 0; first < kinds.width; first = end) {
            const int8_t kind = kinds(row, first);
            while (end < kinds.width && kinds(row, end) == kind) ++end;
            if (!kind) continue;
            ++runs, parents[runs] = runs;
            std::fill(&labels(row, first), &labels(row, first) + end - first, runs);
            for (int c = std::max(first - corners, 0), last = 0;
                 row && c < std::min(end + corners, kinds.width); ++c) {
                if (kinds(row - 1, c) != kind || labels(row - 1, c) == last) continue;
                const int above = root(last = labels(row - 1, c)), own = root(runs);
                parents[std::max(above, own)] = std::min(above, own);
            }
        }
    }
    for (int run = 1; run <= runs; ++run)
        parents[run] = parents[run] == run ? ++count : parents[parents[run]];
    for (int32_t& label : labels) label = parents[label];
    return {plane, labels, count};
}

namespace {

constexpr int kWord = 64;

// Up to 64 cells of a row, as bit planes.
struct Strip {
    uint64_t known, bits[4];
};

Grid<Strip> strips_of(Plane plane, int left) {
    return tabulate<Strip>(1, plane.height, [&](int, int row) {
        Strip strip{};
        for (int i = 0; i < std::min(kWord, plane.width - left); ++i) {
            const int colour = plane(row, left + i);
            if (colour == kNone) continue;
            strip.known |= uint64_t{1} << i;
            for (int bit = 0; bit < 4; ++bit) strip.bits[bit] |= uint64_t(colour >> bit & 1) << i;
        }
        return strip;
    });
}

// Adds what the rows have in common, with `moving` shifted right by `shift`, which isn't negative.
void compare(const Strip* fixed, const Strip* moving, const int* rows, int count, int shift, bool only_clean,
             int32_t& agree, int32_t& differ) {
    int same = 0, other = 0;
    for (int n = 0; n < count && !(only_clean && other); ++n) {
        const Strip &a = fixed[rows[n]], &b = moving[rows[n]];
        const uint64_t both = a.known & b.known << shift;
        if (!both) continue;
        uint64_t unequal = 0;
        for (int bit = 0; bit < 4; ++bit) unequal |= a.bits[bit] ^ b.bits[bit] << shift;
        same += __builtin_popcountll(both & ~unequal), other += __builtin_popcountll(both & unequal);
    }
    agree += same, differ += other;
}

}  // namespace

Overlaps overlaps(Plane fixed, Plane moving, bool only_clean) {
    const int height = fixed.height + moving.height - 1, width = fixed.width + moving.width - 1;
    const Overlaps found{
        full<int32_t>(height, width), full<int32_t>(height, width), {moving.height, moving.width}};
    int* rows = scratch.take<int>(fixed.height);
    for (int x = 0; x < fixed.width; x += kWord) {
        for (int y = 0; y < moving.width; y += kWord) {
            const auto above = strips_of(fixed, x), below = strips_of(moving, y);
            for (int down = 1 - moving.height; down < fixed.height; ++down) {
                const Strip *a = above.cells + std::max(down, 0), *b = below.cells + std::max(-down, 0);
                int count = 0;
                for (int n = 0; a + n < above.end() && b + n < below.end(); ++n)
                    if (a[n].known && b[n].known) rows[count++] = n;
                const int at = (down + moving.height - 1) * width + x - y + moving.width - 1;
                for (int shift = 0; count && shift < std::min(kWord, fixed.width - x); ++shift)
                    compare(a, b, rows, count, shift, only_clean, found.agree[at + shift],
                            found.differ[at + shift]);
                for (int shift = 1; count && shift < std::min(kWord, moving.width - y); ++shift)
                    compare(b, a, rows, count, shift, only_clean, found.agree[at - shift],
                            found.differ[at - shift]);
            }
        }
    }
    return found;
}

EXPORTED int64_t label_components(int8_t* kinds, int64_t height, int64_t width, int64_t corners,
                                  int32_t* labels) {
    const Arena::Mark mark(scratch);
    const Objects found = connected({}, Plane{kinds, int(height), int(width)}, corners);
    std::copy(found.labels.begin(), found.labels.end(), labels);
    return found.count;
}

EXPORTED int64_t count_overlaps(int8_t* fixed, int64_t height, int64_t width, int8_t* moving, int64_t rows,
                                int64_t columns, int32_t* counts) {
    const Arena::Mark mark(scratch);
    const Overlaps found =
        overlaps({fixed, int(height), int(width)}, {moving, int(rows), int(columns)}, false);
    std::copy(found.differ.begin(), found.differ.end(),
              std::copy(found.agree.begin(), found.agree.end(), counts));
    return 0;
}
