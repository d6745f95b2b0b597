// The twins of primitives/cutting.py, growing.py and summaries.py.
#include "operations.h"

namespace {

Plane crop(Plane plane, Mask mask) { return cut(plane, box_of(mask)); }

Plane crop_inside(Plane plane, Mask mask) {
    const Box box = box_of(mask);
    return cut(plane, {box.top + 1, box.left + 1, box.bottom - 1, box.right - 1});
}

Plane hidden_part(Plane plane, int hole, Word by) {
    const Mask hidden = cells_of(plane, hole);
    const Box box = box_of(hidden);
    if (!box || 2 * count_nonzero(hidden) < box.area()) return {};
    return cut((by == "symmetry" ? mend_symmetry : mend_pattern)(plane, hole), box);
}

Plane window(Plane plane, Mask mask, Size size) {
    if (size.height > plane.height || size.width > plane.width) return {};
    const Numbers before = full<int32_t>(plane.height + 1, plane.width + 1);
    each_cell(mask, [&](int r, int c) {
        before(r + 1, c + 1) = mask(r, c) + before(r, c + 1) + before(r + 1, c) - before(r, c);
    });
    const Numbers sums =
        tabulate<int32_t>(plane.height - size.height + 1, plane.width - size.width + 1, [&](int r, int c) {
            return before(r + size.height, c + size.width) - before(r, c + size.width) -
                   before(r + size.height, c) + before(r, c);
        });
    const int most = *std::max_element(sums.begin(), sums.end());
    int at = -1;
    for (auto left = std::count(sums.begin(), sums.end(), most) / 2; left >= 0;) left -= sums[++at] == most;
    return placed(plane, -(at / sums.width), -(at % sums.width), size.height, size.width);
}

Plane part(Plane plane, Size size, Word which) {
    const int rows = plane.height - size.height, columns = plane.width - size.width;
    int top = rows * has(which, "bottom"), left = columns * has(which, "right");
    if (const int times = which == "second" ? 1 : which == "third" ? 2 : 0) {
        if (rows < columns) left = (size.width + (columns % size.width > 0)) * times;
        else top = (size.height + (rows % size.height > 0)) * times;
    }
    if (std::min(rows, columns) < 0 || top > rows || left > columns) return {};
    return placed(plane, -top, -left, size.height, size.width);
}

Plane drop_lines(Plane plane, Word which) {
    const Plane sideways = turned(plane, "diagonal");
    if (which == "repeats") return placed(plane, 0, 0, period_of(plane), period_of(sideways));
    const auto kept = [&](Plane lines) {
        Numbers places{scratch.take<int32_t>(lines.height), 1, 0};
        for (int n = 0; n < lines.height; ++n) {
            const Plane line{&lines(n, 0), 1, lines.width};
            if (which == "black" ? count_nonzero(line)
                                 : !n || !std::equal(line.begin(), line.end(), &lines(n - 1, 0)))
                places[places.width++] = n;
        }
        return places;
    };
    const Numbers rows = kept(plane), columns = kept(sideways);
    return rows.width ? tabulate<int8_t>(rows.width, columns.width,
                                         [=](int r, int c) { return plane(rows[r], columns[c]); })
                      : Plane{};
}

Plane turn(Plane plane, Word how) { return turned(plane, how); }
Plane one_colour(int colour, Size size) { return full<int8_t>(size.height, size.width, int8_t(colour)); }
Plane blank(Size size) { return one_colour(0, size); }

Plane tile(Plane plane, Size size) {
    const Plane result = blank(size);
    for (int top = 0; top < size.height; top += plane.height)
        for (int left = 0; left < size.width; left += plane.width) draw(result, plane, top, left);
    return result;
}

Plane stretch(Plane plane, Size size) {
    if (size.height % plane.height || size.width % plane.width) return {};
    return enlarged(plane, size.height / plane.height, size.width / plane.width);
}

Plane pad(Plane plane, Size size, Word at) {
    const int rows = size.height - plane.height, columns = size.width - plane.width;
    if (std::min(rows, columns) < 0) return {};
    if (at == "middle") return placed(plane, rows / 2, columns / 2, size.height, size.width);
    return placed(plane, rows * has(at, "bottom"), columns * has(at, "right"), size.height, size.width);
}

Plane fractal(Plane plane) {
    const Size size{plane.height * plane.height, plane.width * plane.width};
    if (std::max(size.height, size.width) > kMaxSide) return {};
    const Plane result = blank(size);
    each_cell(plane, [&](int r, int c) {
        if (plane(r, c)) draw(result, plane, r * plane.height, c * plane.width);
    });
    return result;
}

Plane shrink(Plane plane, Size size, Word black) {
    if (size.height > plane.height || size.width > plane.width) return {};
    const auto counts = full<Counts>(size.height, size.width);
    const Numbers columns =
        tabulate<int32_t>(1, plane.width, [&](int, int c) { return c * size.width / plane.width; });
    for (int r = 0; r < plane.height; ++r) {
        Counts* row = &counts(r * size.height / plane.height, 0);
        for (int c = 0; c < plane.width; ++c) ++row[columns[c]][plane(r, c)];
    }
    return cellwise<int8_t>(black == "counts" ? commonest : commonest_other, counts);
}

Numbers bands(const Objects& all, int Box::* first, int Box::* last) {
    const Numbers numbers = unset<int32_t>(1, all.count);
    const auto middle = [&](int n) { return all[n].box.*first + all[n].box.*last; };
    int band = -1, end = -1;
    for (int n : sorted_by(all.count, middle)) {
        if (middle(n) > 2 * end) ++band, end = all[n].box.*last;
        numbers[n] = band;
    }
    return numbers;
}

Plane cell_for_each_object(const Objects& all) {
    if (!all.count) return {};
    const Numbers rows = bands(all, &Box::top, &Box::bottom), columns = bands(all, &Box::left, &Box::right);
    const Plane result = blank({*std::max_element(rows.begin(), rows.end()) + 1,
                                *std::max_element(columns.begin(), columns.end()) + 1});
    for (int n = 0; n < all.count; ++n) result(rows[n], columns[n]) = int8_t(all[n].colour);
    return result;
}

Plane overlay_objects(const Objects& all, Word top) {
    if (all.count < 2) return {};
    Size size{0, 0};
    for (const Object& each : all)
        size = {std::max(size.height, each.box.height()), std::max(size.width, each.box.width())};
    const Plane result = blank(size);
    for (int n = 0; n < all.count; ++n) {
        const Arena::Mark mark(scratch);
        const Plane picture = all.picture(top == "first" ? all.count - 1 - n : n);
        draw(result, picture, (size.height - picture.height) / 2, (size.width - picture.width) / 2);
    }
    return result;
}

}  // namespace

OPERATION(crop);
OPERATION(crop_inside);
OPERATION(hidden_part);
OPERATION(window);
OPERATION(part);
OPERATION(drop_lines);
OPERATION(turn);
OPERATION(blank);
OPERATION(tile);
OPERATION(stretch);
OPERATION(pad);
OPERATION(fractal);
OPERATION(shrink);
OPERATION(cell_for_each_object);
OPERATION(overlay_objects);
OPERATION(one_colour);
