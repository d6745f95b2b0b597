// The twins of primitives/cells.py and lines.py.
#include "operations.h"

namespace {

template <class Function>
Numbers by_place(Plane plane, Function function) {
    return tabulate<int32_t>(plane.height, plane.width, function);
}

Numbers distance_from_side(Plane plane, Word side) {
    const int across = is_across(side), edge = is_last(side) ? (across ? plane.width : plane.height) - 1 : 0;
    return by_place(plane, [=](int r, int c) { return std::abs((across ? c : r) - edge); });
}

Numbers from_edge(Plane plane) {
    return by_place(
        plane, [=](int r, int c) { return std::min({r, c, plane.height - 1 - r, plane.width - 1 - c}); });
}

Numbers from_middle(Plane plane, Word axis) {
    const bool across = axis == "columns";
    return by_place(plane, [=](int r, int c) {
        return std::abs(across ? 2 * c + 1 - plane.width : 2 * r + 1 - plane.height) / 2;
    });
}

Numbers from_diagonal(Plane plane, Word which) {
    const bool falling = which == "falling";
    return by_place(plane, [=](int r, int c) { return std::abs((falling ? r : plane.height - 1 - r) - c); });
}

// For each cell, the number of steps for which `test(its colour, look(step) there)` holds.
template <class Look, class Test>
Numbers count_steps(Plane plane, Word lines, Look look, Test test) {
    Plane counts = black_like(plane);
    for (Step step : both_ways(lines))
        counts =
            cellwise<int8_t>([=](int8_t count, int8_t own, int8_t other) { return count + test(own, other); },
                             counts, plane, look(step));
    return cellwise<int32_t>([](int8_t count) { return count; }, counts);
}

constexpr auto kIsColoured = [](int8_t, int8_t other) { return other != 0; };

Numbers coloured_neighbours(Plane plane, Word lines) {
    return count_steps(plane, lines, [&](Step step) { return moved(plane, step); }, kIsColoured);
}

Numbers like_neighbours(Plane plane, Word lines) {
    return count_steps(
        plane, lines, [&](Step step) { return moved<int8_t>(plane, step, kNone); }, std::equal_to());
}

Numbers sides_blocked(Plane plane) {
    return count_steps(plane, "straight", [&](Step step) { return seen(plane, step); }, kIsColoured);
}

// A sweep down the plane and one back up.
Numbers distance(Plane plane, Word moves) {
    const int far = count_nonzero(plane) ? kFar : 0, slant = moves == "straight" ? 2 : 1;
    const Numbers steps = cellwise<int32_t>([=](int8_t colour) { return colour ? 0 : far; }, plane);
    for (int way : {1, -1}) {
        for (int n = 0, r = way > 0 ? 0 : plane.height - 1; n < plane.height; ++n, r += way) {
            int32_t* row = &steps(r, 0);
            if (n) {
                const int32_t* before = &steps(r - way, 0);
                for (int c = 0; c < plane.width; ++c) row[c] = std::min(row[c], before[c] + 1);
                for (int c = 1; c < plane.width; ++c) row[c] = std::min(row[c], before[c - 1] + slant);
                for (int c = 1; c < plane.width; ++c) row[c - 1] = std::min(row[c - 1], before[c] + slant);
            }
            for (int k = 1, c = way > 0 ? 1 : plane.width - 2; k < plane.width; ++k, c += way)
                row[c] = std::min(row[c], row[c - way] + 1);
        }
    }
    return steps;
}

Numbers distance_along(Plane plane, Word side) {
    return scan<int32_t>(plane, step_of(side), kNone,
                         [](int8_t colour, int beyond) { return colour ? 1 : beyond + (beyond > 0); });
}

Numbers runs_across(Plane plane) {
    const Numbers lengths = unset<int32_t>(plane.height, plane.width);
    for (int r = 0; r < plane.height; ++r) {
        for (int first = 0, end = 0; first < plane.width; first = end) {
            while (end < plane.width && plane(r, end) == plane(r, first)) ++end;
            std::fill_n(&lengths(r, first), end - first, end - first);
        }
    }
    return lengths;
}

Numbers run_length(Plane plane, Word axis) {
    return axis == "rows" ? runs_across(plane) : turned(runs_across(turned(plane, "diagonal")), "diagonal");
}

// Each cell gets `summary(the colour counts of its row or column)`.
template <class T, class Summary>
Grid<T> by_line(Plane plane, Word axis, Summary summary) {
    const bool rows = axis == "rows";
    const auto counts = full<Counts>(1, rows ? plane.height : plane.width);
    each_cell(plane, [&](int r, int c) {
        if (plane(r, c)) ++counts[rows ? r : c][plane(r, c)];
    });
    const auto lines = cellwise<T>(summary, counts);
    return tabulate<T>(plane.height, plane.width, [=](int r, int c) { return lines[rows ? r : c]; });
}

Numbers line_count(Plane plane, Word axis) {
    return by_line<int32_t>(
        plane, axis, [](const Counts& counts) { return std::accumulate(counts.begin(), counts.end(), 0); });
}

Plane line_colour(Plane plane, Word axis) { return by_line<int8_t>(plane, axis, commonest_other); }

Numbers thickness(Plane plane) {
    const Numbers sides = full<int32_t>(plane.height, plane.width, 1);
    const auto same = [](int8_t a, int8_t b) { return a == b ? a : kNone; };
    for (int side = 2; side <= 4; ++side) {  // a square is known by its top left cell
        for (Step step : {Step{-1, 0}, {0, -1}})
            plane = cellwise<int8_t>(same, plane, moved<int8_t>(plane, step, kNone));
        Plane covered = cellwise<int8_t>([](int8_t colour) { return colour != kNone; }, plane);
        for (int n = 1; n < side; ++n)
            for (Step step : {Step{1, 0}, {0, 1}}) covered = over(covered, moved(covered, step));
        lay(sides, covered, 0, 0, [](int32_t& to, int8_t from) { to += from; });
    }
    return sides;
}

Mask largest_rectangle(Plane plane, Word of) {
    Mask found = full<bool>(plane.height, plane.width);
    Plane solid = cellwise<int8_t>(
        [black = of == "black"](int8_t colour) { return !colour == black ? colour : kNone; }, plane);
    for (int rows = 2, best = 0; rows <= plane.height; ++rows) {
        const Plane lower{solid.cells + solid.width, solid.height - 1, solid.width};
        solid = cellwise<int8_t>([](int8_t a, int8_t b) { return a == b ? a : kNone; }, lower, solid);
        const Numbers widths =
            cellwise<int32_t>([](int length, int8_t colour) { return colour == kNone ? 0 : length; },
                              runs_across(solid), solid);
        const int columns = *std::max_element(widths.begin(), widths.end());
        if (columns < 2) break;
        if (rows * columns <= best) continue;
        best = rows * columns, found = full<bool>(plane.height, plane.width);
        for (int r = 0; r < rows; ++r)
            lay(found, widths, r, 0, [=](bool& to, int width) { to |= width == columns; });
    }
    return found;
}

Numbers distance_beyond(Plane plane, Word side) {
    const Numbers places = distance_from_side(plane, side);
    int last = kNone;
    for (int i = 0; i < plane.size(); ++i) last = std::max(last, plane[i] ? places[i] : kNone);
    return last == kNone
               ? Numbers{}
               : cellwise<int32_t>([=](int place) { return std::max(last - place, kNone); }, places);
}

Plane ray(Plane plane, Word towards) { return seen(plane, -step_of(towards)); }

Plane rays(Plane plane, Word lines) {
    const auto nearest =
        full<int16_t>(plane.height, plane.width, INT16_MAX);  // the steps, then the way, then the colour
    int way = 0;
    for (Step step : both_ways(lines)) {
        const int first = 128 + 16 * way++;
        const auto found = scan<int16_t>(plane, step, INT16_MAX, [=](int8_t colour, int16_t beyond) {
            return colour ? int16_t(first + colour) : beyond == INT16_MAX ? beyond : int16_t(beyond + 128);
        });
        for (int i = 0; i < plane.size(); ++i) nearest[i] = std::min(nearest[i], found[i]);
    }
    return cellwise<int8_t>(
        [](int8_t own, int16_t near) { return own                 ? own
                                              : near == INT16_MAX ? 0
                                                                  : near % 16; }, plane,
        nearest);
}

Plane connect(Plane plane, Word lines) {
    Plane result = black_like(plane);
    for (Step step : steps_along(lines)) {
        const auto joined = [](int8_t ahead, int8_t behind, int8_t old) {
            return ahead && ahead == behind ? ahead : old;
        };
        result = cellwise<int8_t>(joined, seen(plane, step), seen(plane, -step), result);
    }
    return result;
}

Plane connect_across(Plane plane, Word lines) {
    const Plane result = black_like(plane);
    const Counts counts = colour_counts(plane);
    for (int colour : sorted_by(10, [&](int each) { return -counts[each]; }))
        if (colour && counts[colour] > 1)
            draw(result, connect(keep_cells(plane, cells_of(plane, colour)), lines));
    return result;
}

// Rays along each step, from the cells where `is_end(step, like)` holds. `like(step)` says if the cell that
// way has the same colour.
template <class IsEnd>
Plane rays_from_ends(Plane plane, Word lines, IsEnd is_end) {
    const Plane result = black_like(plane), framed = placed(plane, 1, 1, plane.height + 2, plane.width + 2);
    for (Step step : both_ways(lines)) {
        const Plane ends = tabulate<int8_t>(plane.height, plane.width, [=](int r, int c) {
            const int8_t* cell = &framed(r + 1, c + 1);
            return *cell *
                   is_end(step, [=](Step to) { return cell[to.down * framed.width + to.right] == *cell; });
        });
        draw(result, seen(ends, -step));
    }
    return result;
}

Plane extend_lines(Plane plane, Word lines) {
    return rays_from_ends(plane, lines, [](Step step, auto like) {
        const bool straight = !step.down || !step.right;
        const Step one = straight ? Step{step.right, step.down} : Step{-step.down, 0},
                   other = straight ? -one : Step{0, -step.right};
        return like(-step) & !like(step) & !like(one) & !like(other);
    });
}

Plane corner_rays(Plane plane) {
    return rays_from_ends(plane, "diagonals", [](Step step, auto like) {
        return like({-step.down, 0}) & like({0, -step.right}) & !like({step.down, 0}) &
               !like({0, step.right});
    });
}

Plane edge_colour(Plane plane, Word side) {
    const Step step = step_of(side);
    const int row = step.down > 0 ? plane.height - 1 : 0, column = step.right > 0 ? plane.width - 1 : 0;
    return tabulate<int8_t>(plane.height, plane.width, [=](int r, int c) {
        return plane(step.down ? row : r, step.right ? column : c);
    });
}

Step pointing(Plane picture, const Object& object) {
    const int fewest = object.counts[rarest_other(object.counts)];
    int64_t all[2] = {}, tips[2] = {}, count = 0;
    each_cell(picture, [&](int r, int c) {
        if (picture(r, c)) all[0] += r, all[1] += c;
        if (picture(r, c) && object.counts[picture(r, c)] == fewest) tips[0] += r, tips[1] += c, ++count;
    });
    const auto lean = [&](int axis, int side) {
        return count < object.size ? tips[axis] * object.size - all[axis] * count
                                   : (side - 1) * object.size - 2 * all[axis];
    };
    const int64_t down = lean(0, picture.height), right = lean(1, picture.width),
                  most = std::max(std::abs(down), std::abs(right));
    const auto way = [=](int64_t each) { return (2 * each > most) - (-2 * each > most); };
    return {way(down), way(right)};
}

Plane rays_from_tips(const Objects& all, Word way) {
    if (!all.count || std::any_of(all.begin(), all.end(), [](const Object& each) { return each.counts[0]; }))
        return {};
    const Plane result = black_like(all.plane);
    for (int n = 0; n < all.count; ++n) {
        if (all[n].size == 1) continue;
        const Arena::Mark mark(scratch);
        const Plane picture = all.picture(n);
        const Step tip = pointing(picture, all[n]), step = way == "forwards" ? tip : -tip;
        if (!tip.down && !tip.right) continue;
        const int colour =
            best_of(1, 10, [&](int each) { return all[n].counts[each] ? -all[n].counts[each] : -kFar; });
        const auto shoot = [&](int r, int c) {
            for (r += all[n].box.top, c += all[n].box.left; result.holds(r += step.down, c += step.right);)
                result(r, c) = int8_t(colour);
        };
        if (other_colours(all[n].counts) > 1)
            each_cell(picture, [&](int r, int c) {
                if (picture(r, c) == colour) shoot(r, c);
            });
        else shoot((picture.height - (tip.down >= 0)) / 2, (picture.width - (tip.right >= 0)) / 2);
    }
    return result;
}

Plane lines_to_larger(Plane plane, Word lines) {
    const Objects found = described(connected(plane, plane, false));
    const auto areas = found.spread<int16_t>([&](int n) { return found[n].size; }, 0);
    Plane result = black_like(plane);
    for (Step step : both_ways(lines)) {
        const auto line = [](int16_t own, int16_t ahead, int16_t behind, int8_t colour, int8_t old) {
            return colour && behind < (own ? own : ahead) ? colour : old;
        };
        result =
            cellwise<int8_t>(line, areas, seen(areas, step), seen(areas, -step), seen(plane, -step), result);
    }
    return result;
}

Plane lines_through_objects(Plane plane, Word lines) {
    return rays(centres(described(connected(plane, coloured(plane), true))), lines);
}

}  // namespace

OPERATION(distance_from_side);
OPERATION(from_edge);
OPERATION(from_middle);
OPERATION(from_diagonal);
OPERATION(coloured_neighbours);
OPERATION(like_neighbours);
OPERATION(distance);
OPERATION(distance_along);
OPERATION(sides_blocked);
OPERATION(run_length);
OPERATION(line_count);
OPERATION(thickness);
OPERATION(largest_rectangle);
OPERATION(distance_beyond);
OPERATION(ray);
OPERATION(rays);
OPERATION(connect);
OPERATION(connect_across);
OPERATION(extend_lines);
OPERATION(line_colour);
OPERATION(edge_colour);
OPERATION(rays_from_tips);
OPERATION(lines_to_larger);
OPERATION(corner_rays);
OPERATION(lines_through_objects);
