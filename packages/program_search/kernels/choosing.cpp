// The twins of primitives/selection.py, objects.py, measures.py and colouring.py.
#include <optional>
#include <tuple>

#include "hashing.h"
#include "operations.h"

namespace {

int commonest_non_black(Plane plane) { return commonest_other(colour_counts(plane)); }
int rarest_non_black(Plane plane) { return rarest_other(colour_counts(plane)); }

int second_commonest_non_black(Plane plane) {
    Counts counts = colour_counts(plane);
    counts[commonest_other(counts)] = 0;
    return commonest_other(counts);
}

int commonest_among(Plane plane, Mask mask) { return commonest_non_black(keep_cells(plane, mask)); }

int highest(Numbers numbers) {
    return std::accumulate(numbers.begin(), numbers.end(), 0, [](int a, int b) { return std::max(a, b); });
}

int lowest(Numbers numbers) {  // without a sign, kNone is above every number
    const auto least = [](unsigned a, unsigned b) { return std::min(a, b); };
    return std::max(int(std::accumulate(numbers.begin(), numbers.end(), ~0u, least)), 0);
}

Mask where_highest(Numbers numbers) {
    return cellwise<bool>([top = highest(numbers)](int n) { return n == top; }, numbers);
}
Mask where_lowest(Numbers numbers) {
    return cellwise<bool>([end = lowest(numbers)](int n) { return n == end; }, numbers);
}
Plane keep_colour(Plane plane, int colour) { return keep_cells(plane, cells_of(plane, colour)); }

Plane remove_colour(Plane plane, int colour) {
    return cellwise<int8_t>([=](int8_t each) { return each == colour ? 0 : each; }, plane);
}

uint64_t likeness(const Objects& objects, int index, Word which) {
    const Arena::Mark mark(scratch);
    if (has(which, "colours"))
        return std::accumulate(objects[index].counts.begin(), objects[index].counts.end(), 0,
                               [](int bits, int count) { return 2 * bits + (count > 0); });
    const Plane picture = objects.picture(index);
    const void* cells = has(which, "shape") ? static_cast<void*>(coloured(picture).cells) : picture.cells;
    return hash_of(cells, picture.size(), picture.width);
}

Mask pick(const Objects& objects, Word which) {
    const bool by_likeness = has(which, "usual");
    const Numbers measures = tabulate<int32_t>(1, objects.count, [&](int, int n) { return objects[n].size; });
    if (by_likeness) {
        const auto keys =
            tabulate<uint64_t>(1, objects.count, [&](int, int n) { return likeness(objects, n, which); });
        const auto sorted = copy_of(keys);
        std::sort(sorted.begin(), sorted.end());
        for (int n = 0; n < objects.count; ++n) {
            const auto [first, end] = std::equal_range(sorted.begin(), sorted.end(), keys[n]);
            measures[n] = int(end - first);
        }
    }
    const int wanted = which == "dots"                          ? 1
                       : which == "largest" || which == "usual" ? highest(measures)
                                                                : lowest(measures);
    return objects.spread<bool>(
        [&, others = which == "larger"](int n) { return (measures[n] == wanted) != others; }, false);
}

int count_objects(const Objects& objects) { return objects.count; }
int count_cells(Mask mask) { return count_nonzero(mask); }
int count_colours(Plane plane) { return other_colours(colour_counts(plane)); }

Objects patches(Plane plane) { return connected(plane, plane, false); }
Objects objects(Plane plane) { return connected(plane, coloured(plane), true); }
Objects patches_by_corners(Plane plane) { return connected(plane, plane, true); }
Objects objects_by_sides(Plane plane) { return connected(plane, coloured(plane), false); }
Objects black_regions(Plane plane) { return connected(plane, cells_of(plane, 0), false); }

Objects colour_groups(Plane plane) {
    Counts labels = colour_counts(plane);
    int count = labels[0] = 0;
    for (int& label : labels) label = count += label > 0;
    return {plane, cellwise<int32_t>([&](int8_t colour) { return labels[colour]; }, plane), count};
}

Objects as_one_object(Plane plane) {
    return {plane, cellwise<int32_t>([](int8_t colour) { return colour != 0; }, plane),
            count_nonzero(plane) > 0};
}

// The cells between the dividing lines.
Mask divided(Plane plane) {
    const Plane sideways = turned(plane, "diagonal");
    const auto line_colours = [](Plane lines) {
        return tabulate<int8_t>(1, lines.height, [&](int, int row) {
            const int8_t* first = &lines(row, 0);
            return std::equal(first + 1, first + lines.width, first) ? *first : kNone;
        });
    };
    const Plane rows = line_colours(plane), columns = line_colours(sideways);
    std::tuple best{0, false, 0};
    Mask found;
    for (int colour = 0; colour < 10; ++colour) {
        const auto parts = [&](Plane lines) {
            int count = 0;
            for (int n = 0; n < lines.width; ++n)
                count += lines[n] != colour && (!n || lines[n - 1] == colour);
            return count;
        };
        const int count = parts(rows) * parts(columns);
        if (count < 2) continue;
        const Mask between = tabulate<bool>(plane.height, plane.width, [&](int r, int c) {
            return rows[r] != colour && columns[c] != colour;
        });
        const int stray = count_nonzero(
            cellwise<bool>([&](int8_t each, bool in) { return in && each == colour; }, plane, between));
        if (const std::tuple merit{1 + (colour > 0), !stray, count}; merit > best)
            best = merit, found = between;
    }
    return found;
}

Objects panels(Plane plane) {
    if (const Mask between = divided(plane)) return connected(plane, between, false);
    const int side = std::min(plane.height, plane.width);
    if (plane.height == plane.width || plane.height % side || plane.width % side) return {};
    const auto labels =
        tabulate<int32_t>(plane.height, plane.width, [=](int r, int c) { return r / side + c / side + 1; });
    return {plane, labels, plane.size() / (side * side)};
}

Objects strips(Plane plane, Word axis) {
    const bool across = axis == "columns";
    const auto labels =
        tabulate<int32_t>(plane.height, plane.width, [=](int r, int c) { return (across ? c : r) + 1; });
    return {plane, labels, across ? plane.width : plane.height};
}

Objects clusters(Plane plane) {
    const Plane wide = over(plane, moved(plane, {0, 1}));
    Objects found = connected(plane, coloured(over(wide, moved(wide, {1, 0}))), true);
    found.labels =
        cellwise<int32_t>([](int label, int8_t colour) { return colour ? label : 0; }, found.labels, plane);
    return found;
}

Objects regions_between(Plane plane, int wall) {
    return connected(plane, cellwise<bool>([=](int8_t colour) { return colour != wall; }, plane), false);
}

Numbers area(const Objects& all) {
    return all.numbered([&](int n) { return all[n].size; });
}
Numbers box_area(const Objects& all) {
    return all.numbered([&](int n) { return all[n].box.area(); });
}
Numbers gaps_in_box(const Objects& all) {
    return all.numbered([&](int n) { return all[n].box.area() - all[n].size; });
}
Numbers area_of_colour(const Objects& all, int colour) {
    return all.numbered([&](int n) { return all[n].counts[colour]; });
}

Numbers extent(const Objects& all, Word axis) {
    return all.numbered(
        [&, rows = axis == "rows"](int n) { return rows ? all[n].box.height() : all[n].box.width(); });
}

Numbers number_of_colours(const Objects& all) {
    return all.numbered([&](int n) { return other_colours(all[n].counts) + (all[n].counts[0] > 0); });
}

// zlib's CRC-32, a byte at a time.
uint32_t crc(uint32_t state, int byte) {
    static const auto kTable = [] {
        std::array<uint32_t, 256> table{};
        for (uint32_t n = 0; n < 256; ++n) {
            table[n] = n;
            for (int bit = 0; bit < 8; ++bit) table[n] = table[n] >> 1 ^ (table[n] & 1 ? 0xedb88320 : 0);
        }
        return table;
    }();
    return kTable[(state ^ byte) & 255] ^ state >> 8;
}

Numbers shape_code(const Objects& all) {
    return all.numbered([&](int n) {
        const Arena::Mark mark(scratch);
        const Mask outline = coloured(all.picture(n));
        return ~std::accumulate(outline.begin(), outline.end(), crc(crc(~0u, outline.height), outline.width),
                                crc) %
                   9000 +
               1000;
    });
}

Numbers symmetries(const Objects& all) {
    return all.numbered([&](int n) {
        if (all[n].size == 1) return 4;
        const Arena::Mark mark(scratch);
        const Plane picture = all.picture(n);
        int count = 0;
        for (Word how : {"left-right", "up-down", "diagonal", "antidiagonal"})
            count += turned(picture, how) == picture;
        return count;
    });
}

Numbers holes(const Objects& all) {
    return all.numbered([&](int n) {
        const Box box = all[n].box;
        if (std::min(box.height(), box.width()) < 3 || all[n].size == box.area()) return 0;
        const Arena::Mark mark(scratch);
        const Mask framed = placed(all.mask(n), 1, 1, box.height() + 2, box.width() + 2);
        return connected({}, cellwise<bool>([](bool in) { return !in; }, framed), false).count - 1;
    });
}

Numbers edges_touched(const Objects& all) {
    return all.numbered([&](int n) {
        const Box box = all[n].box;
        return !box.top + !box.left + (box.bottom + 1 == all.plane.height) +
               (box.right + 1 == all.plane.width);
    });
}

// Each object's place among the distinct keys.
template <class Key>
Numbers ranked(const Objects& all, Key key) {
    const Numbers keys = tabulate<int32_t>(1, all.count, [&](int, int n) { return key(all[n]); });
    std::sort(keys.begin(), keys.end());
    int32_t* end = std::unique(keys.begin(), keys.end());
    return all.numbered(
        [&](int n) { return std::lower_bound(keys.begin(), end, key(all[n])) - keys.begin(); });
}

int Box::* edge_of(Word side) {
    return side == "up"     ? &Box::top
           : side == "down" ? &Box::bottom
           : side == "left" ? &Box::left
                            : &Box::right;
}

Numbers rank_from(const Objects& all, Word side) {
    return ranked(all, [edge = edge_of(side), way = is_last(side) ? -1 : 1](const Object& each) {
        return way * (each.box.*edge);
    });
}

Numbers area_rank(const Objects& all) {
    return ranked(all, [](const Object& each) { return -each.size; });
}

// `function(box, row or column)` for each cell of an object.
template <class Function>
Numbers within_box(const Objects& all, bool across, Function function) {
    return tabulate<int32_t>(all.plane.height, all.plane.width, [&](int r, int c) {
        return all.labels(r, c) ? function(all[all.labels(r, c) - 1].box, across ? c : r) : kNone;
    });
}

Numbers distance_in_box(const Objects& all, Word side) {
    return within_box(all, is_across(side), [edge = edge_of(side)](const Box& box, int place) {
        return std::abs(place - box.*edge);
    });
}

Numbers in_half(const Objects& all, Word side) {
    const int across = is_across(side), way = is_last(side) ? 1 : -1;
    return within_box(all, across, [=](const Box& box, int place) {
        return 1 + way * sign(2 * place - (across ? box.left + box.right : box.top + box.bottom));
    });
}

Plane colour_objects_from(const Objects& all, Plane plane) {
    const auto counts = full<Counts>(1, all.count + 1);
    for (int i = 0; i < plane.size(); ++i)
        if (plane[i]) ++counts[all.labels[i]][plane[i]];
    return all.painted([&](int n) { return commonest_other(counts[n + 1]); });
}

Plane rarest_own_colour(const Objects& all) {
    return all.painted([&](int n) { return rarest_other(all[n].counts); });
}

Plane touching_colour(const Objects& all, Word which) {
    const auto counts = full<Counts>(1, all.count + 1);
    each_cell(all.plane, [&](int r, int c) {
        if (!all.plane(r, c)) return;
        for (Step step : {Step{0, 1}, {0, -1}, {1, 0}, {-1, 0}}) {
            const int label = all.labels.at(r + step.down, c + step.right);
            if (label && label != all.labels(r, c)) ++counts[label][all.plane(r, c)];
        }
    });
    return all.painted([&, way = which == "most" ? 1 : -1](int n) {
        return best_of(
            0, 10, [&](int colour) { return counts[n + 1][colour] ? way * counts[n + 1][colour] : -kFar; });
    });
}

Plane nearest_colour(const Objects& all) {
    if (all.count < 2 || all.count > 200) return {};
    return all.painted([&](int n) {
        const Box a = all[n].box;
        int least = kFar, colour = all[0].colour;
        for (const Object& other : all) {
            const Box b = other.box;
            const int apart = std::max({a.top - b.bottom, b.top - a.bottom, 0}) +
                              std::max({a.left - b.right, b.left - a.right, 0});
            if (apart < least && other.colour != all[n].colour) least = apart, colour = other.colour;
        }
        return colour;
    });
}

}  // namespace

OPERATION(commonest_non_black);
OPERATION(rarest_non_black);
OPERATION(second_commonest_non_black);
OPERATION(commonest_among);
OPERATION(cells_of);
OPERATION(coloured);
OPERATION(where_highest);
OPERATION(where_lowest);
OPERATION(keep_cells);
OPERATION(keep_colour);
OPERATION(remove_colour);
OPERATION(pick);
OPERATION(count_objects);
OPERATION(count_cells);
OPERATION(count_colours);
OPERATION(highest);
OPERATION(lowest);
OPERATION(patches);
OPERATION(objects);
OPERATION(patches_by_corners);
OPERATION(objects_by_sides);
OPERATION(black_regions);
OPERATION(colour_groups);
OPERATION(as_one_object);
OPERATION(panels);
OPERATION(strips);
OPERATION(clusters);
OPERATION(regions_between);
OPERATION(area);
OPERATION(box_area);
OPERATION(extent);
OPERATION(gaps_in_box);
OPERATION(number_of_colours);
OPERATION(area_of_colour);
OPERATION(shape_code);
OPERATION(symmetries);
OPERATION(holes);
OPERATION(edges_touched);
OPERATION(rank_from);
OPERATION(area_rank);
OPERATION(distance_in_box);
OPERATION(in_half);
OPERATION(colour_objects_from);
OPERATION(rarest_own_colour);
OPERATION(touching_colour);
OPERATION(nearest_colour);
