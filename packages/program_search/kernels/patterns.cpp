// The twins of primitives/patterns.py.
#include <tuple>

#include "operations.h"

namespace {

int count_of(Plane plane, int colour) { return count_nonzero(cells_of(plane, colour)); }

Plane filled_from_copies(Plane known, Grid<const Word> turns, size_t each) {
    using Copy = std::tuple<int, Word, int, int>;  // less its merit, its turn and its corner
    std::vector<Copy> copies, exact;
    const int least = std::max(2, (known.size() - count_of(known, kNone)) / 8);
    for (Word how : turns) {
        const Arena::Mark mark(scratch);
        const Overlaps found = overlaps(known, turned(known, how), true);
        exact.clear();
        for (int i = 0; i < found.agree.size(); ++i)
            if (found.clean(i) >= least)
                exact.emplace_back(-found.clean(i), how, found.corner_at(i).down, found.corner_at(i).right);
        const auto end = exact.begin() + std::min(exact.size(), each);
        std::partial_sort(exact.begin(), end, exact.end());
        copies.insert(copies.end(), exact.begin(), end);
    }
    std::sort(copies.begin(), copies.end());
    for (size_t n = 0; n < 3 * copies.size() && count_of(known, kNone); ++n) {
        const Arena::Mark mark(scratch);
        const auto [merit, how, top, left] = copies[n % copies.size()];
        lay(known, turned(known, how), top, left,
            [](int8_t& to, int8_t from) { to = to == kNone ? from : to; });
    }
    return cellwise<int8_t>([](int8_t colour) { return std::max<int8_t>(colour, 0); }, known);
}

Plane continue_pattern(Plane plane, Size size) {
    if (size.height < plane.height || size.width < plane.width) return {};
    return filled_from_copies(placed<int8_t>(plane, 0, 0, size.height, size.width, kNone), {kTurns, 1, 1},
                              25);
}

Plane repeat_box(Plane plane, Word along) {
    const Box box = box_of(plane);
    if (!box) return {};
    const Plane part = cut(plane, box);
    const auto places = [](int length, int start, int period) {
        return tabulate<int32_t>(1, length, [=](int, int n) {
            return period ? ((n - start) % period + period) % period : n - start;
        });
    };
    const Numbers rows = places(plane.height, box.top, along == "rows" ? 0 : period_of(part));
    const Numbers columns =
        places(plane.width, box.left, along == "columns" ? 0 : period_of(turned(part, "diagonal")));
    return tabulate<int8_t>(plane.height, plane.width,
                            [=](int r, int c) { return part.at(rows[r], columns[c]); });
}

Plane repeat_by_best_step(Plane plane) {
    if (plane.size() == 1) return {};
    const Overlaps found = overlaps(hiding(plane, 0), hiding(plane, 0), true);
    const int best =
        best_of(found.agree.size() / 2 + 1, found.agree.size(), [&](int i) { return found.clean(i); });
    if (!found.clean(best)) return {};
    const Step step = found.corner_at(best);
    for (int times : {1, -1, 2, -2, 4, -4, 8, -8, 16, -16})
        plane = over(plane, moved(plane, {times * step.down, times * step.right}));
    return plane;
}

Plane mirror_about(Plane plane, int colour, Word how) {
    const Mask marks = colour ? cells_of(plane, colour) : coloured(plane);
    const Box box = box_of(marks);
    if (!box) return {};
    Plane result = plane;
    for (Word name : how == "mirrors" ? std::array<Word, 3>{"left-right", "up-down", "half"}
                                      : std::array<Word, 3>{"clockwise", "half", "anticlockwise"}) {
        const Box other = box_of(turned(marks, name));
        const int top = floor_half(box.top + box.bottom - other.top - other.bottom),
                  left = floor_half(box.left + box.right - other.left - other.right);
        result = over(result, placed(turned(plane, name), top, left, plane.height, plane.width));
    }
    return result;
}

Plane best_fitting_copy(Plane plane, Word how) {
    const Plane copy = turned(plane, how);
    const Overlaps found = overlaps(hiding(plane, 0), hiding(copy, 0), false);
    const Numbers merit = cellwise<int32_t>([](int agree, int differ) { return agree - 2 * differ; },
                                            found.agree, found.differ);
    const Step corner = found.corner_at(int(std::max_element(merit.begin(), merit.end()) - merit.begin()));
    return placed(copy, corner.down, corner.right, plane.height, plane.width);
}

Plane symmetrise(Plane plane) {
    Word unhelpful;  // a turn that has changed nothing would change nothing again
    for (Word how : {"clockwise", "clockwise", "clockwise", "left-right", "up-down"}) {
        if (how == unhelpful) continue;
        const Plane copy = best_fitting_copy(plane, how), both = over(plane, copy);
        if (both == over(copy, plane) && !(both == plane)) plane = both;
        else unhelpful = how;
    }
    return plane;
}

int nearest_period(Plane lines) {
    const Numbers errors = tabulate<int32_t>(1, lines.height / 2, [&](int, int n) {
        const Plane later{&lines(n + 1, 0), lines.height - n - 1, lines.width};
        return 1000 * count_nonzero(cellwise<bool>(std::not_equal_to(), later, lines)) / later.size();
    });
    int step = 0;
    for (const int32_t* least = std::min_element(errors.begin(), errors.end());
         step < errors.width && errors[step] > 1.3 * *least;)
        ++step;
    return step + 1;
}

Plane denoise(Plane plane) {
    const auto counts = full<Counts>(nearest_period(plane), nearest_period(turned(plane, "diagonal")));
    const Numbers columns = tabulate<int32_t>(1, plane.width, [&](int, int c) { return c % counts.width; });
    each_cell(plane, [&](int r, int c) { ++counts(r % counts.height, columns[c])[plane(r, c)]; });
    const Plane colours = cellwise<int8_t>(commonest, counts);
    return tabulate<int8_t>(plane.height, plane.width,
                            [=](int r, int c) { return colours(r % counts.height, columns[c]); });
}

}  // namespace

Plane mend_symmetry(Plane plane, int hole) {
    return count_of(plane, hole) ? filled_from_copies(hiding(plane, hole), {kTurns + 1, 1, 7}, 1) : Plane{};
}

Plane mend_pattern(Plane plane, int hole) {
    return count_of(plane, hole) ? filled_from_copies(hiding(plane, hole), {kTurns, 1, 1}, 25) : Plane{};
}

OPERATION(mend_symmetry);
OPERATION(mend_pattern);
OPERATION(continue_pattern);
OPERATION(repeat_box);
OPERATION(repeat_by_best_step);
OPERATION(mirror_about);
OPERATION(best_fitting_copy);
OPERATION(symmetrise);
OPERATION(denoise);
