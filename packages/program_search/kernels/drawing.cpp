// The twins of primitives/drawing.py, movement.py and copies.py.
#include <map>

#include "operations.h"

Plane centres(const Objects& all) {
    const Plane result = black_like(all.plane);
    for (int down : {0, 1})
        for (int right : {0, 1})
            for (const auto& [box, counts, size, colour] : all)
                result((box.top + box.bottom + down) / 2, (box.left + box.right + right) / 2) =
                    int8_t(colour);
    return result;
}

namespace {

Plane spread_to_neighbours(Plane plane, Word lines) {
    const Plane result = black_like(plane);
    for (Step step : both_ways(lines)) draw(result, plane, step.down, step.right);
    return result;
}

// Ring after ring, each cell gets a bit for every colour that reaches it first.
Plane fill_from_nearest(Plane plane) {
    const int stride = plane.width + 2;
    const auto colours =
        placed<int16_t>(cellwise<int16_t>([](int8_t colour) { return colour ? 1 << colour : 0; }, plane), 1,
                        1, plane.height + 2, stride, -1);
    const auto rings = full<int16_t>(colours.height, stride);
    int *queue = scratch.take<int>(plane.size()), *end = queue;
    for (int i = 0; i < colours.size(); ++i)
        if (colours[i] > 0) *end++ = i;
    for (; queue < end; ++queue) {
        for (int next : {*queue - 1, *queue + 1, *queue - stride, *queue + stride}) {
            if (!colours[next]) rings[*end++ = next] = int16_t(rings[*queue] + 1);
            if (rings[next] == rings[*queue] + 1) colours[next] |= colours[*queue];
        }
    }
    return tabulate<int8_t>(plane.height, plane.width, [=](int r, int c) {
        return __builtin_popcount(colours(r + 1, c + 1)) == 1 ? __builtin_ctz(colours(r + 1, c + 1)) : 0;
    });
}

Plane local_majority(Plane plane) {
    Plane best = black_like(plane);  // the count, then 9 less the colour
    const Counts counts = colour_counts(plane);
    for (int colour = 0; colour < 10; ++colour) {
        if (!counts[colour]) continue;
        Plane near = cellwise<int8_t>([=](int8_t each) { return each == colour; }, plane);
        for (Step step : {Step{1, 0}, {0, 1}})
            near = cellwise<int8_t>([](int8_t a, int8_t b, int8_t c) { return a + b + c; }, near,
                                    moved(near, step), moved(near, -step));
        best = cellwise<int8_t>(
            [=](int8_t old, int8_t count) { return std::max<int8_t>(old, int8_t(10 * count + 9 - colour)); },
            best, near);
    }
    return cellwise<int8_t>([](int8_t each) { return 9 - each % 10; }, best);
}

Plane colour_around_holes(Plane plane) {
    const Numbers gaps =
        connected({}, cells_of(placed(plane, 1, 1, plane.height + 2, plane.width + 2), 0), false).labels;
    const Plane above = seen(plane, {-1, 0});
    return tabulate<int8_t>(plane.height, plane.width,
                            [=](int r, int c) { return gaps(r + 1, c + 1) > 1 ? above(r, c) : 0; });
}

void fill(Plane plane, Box box, int margin, int colour) {
    const int left = std::max(box.left - margin, 0), end = std::min(box.right + margin + 1, plane.width);
    for (int r = std::max(box.top - margin, 0);
         left < end && r < std::min(box.bottom + margin + 1, plane.height); ++r)
        std::fill_n(&plane(r, left), end - left, colour);
}

Plane boxes(const Objects& all, Word part) {
    const Plane result = black_like(all.plane);
    for (int n : sorted_by(all.count, [&](int each) { return -all[each].box.area(); })) {
        fill(result, all[n].box, (part == "larger") - (part == "inside"), all[n].colour);
        if (part == "outline") fill(result, all[n].box, -1, 0);
    }
    return result;
}

Plane box_corners(const Objects& all, Word which) {
    const Plane result = black_like(all.plane);
    for (int corner = 0; corner < (which == "all" ? 4 : 1); ++corner)
        for (const auto& [box, counts, size, colour] : all)
            result(corner / 2 ? box.bottom : box.top, corner % 2 ? box.right : box.left) = int8_t(colour);
    return result;
}

Plane turn_each(const Objects& all, Word how) {
    const Plane result = black_like(all.plane);
    for (int n = 0; n < all.count; ++n) {
        const Arena::Mark mark(scratch);
        const Plane picture = all[n].size == 1 ? all.picture(n) : turned(all.picture(n), how);
        const int spare = floor_half(all[n].box.height() - picture.height);
        draw(result, picture, all[n].box.top + spare, all[n].box.left - spare);
    }
    return result;
}

Plane reverse_colours(const Objects& all) {
    Counts unseen;
    unseen.fill(INT32_MAX);
    const auto tables =
        full<Counts>(1, all.count + 1, unseen);  // first the depth and place at which each colour is met
    each_cell(all.plane, [&](int r, int c) {
        if (!all.labels(r, c)) return;
        const Box box = all[all.labels(r, c) - 1].box;
        int& first = tables[all.labels(r, c)][all.plane(r, c)];
        first = std::min(first, std::min({r - box.top, c - box.left, box.bottom - r, box.right - c}) * kFar +
                                    r * all.plane.width + c);
    });
    for (Counts& table : tables) {
        Counts order;
        int count = 0;
        for (int colour = 0; colour < 10; ++colour) {
            if (table[colour] == INT32_MAX) continue;
            int place = count++;
            for (; place && table[order[place - 1]] > table[colour]; --place) order[place] = order[place - 1];
            order[place] = colour;
        }
        table = {};
        for (int n = 0; n < count; ++n) table[order[n]] = order[count - 1 - n];
    }
    return cellwise<int8_t>([=](int label, int8_t colour) { return tables[label][colour]; }, all.labels,
                            all.plane);
}

Plane shift(Plane plane, Word towards) { return moved(plane, step_of(towards)); }

Plane fall(Plane plane, Word side) {
    const Plane result = black_like(plane);
    const bool across = is_across(side), last = is_last(side);
    const int lines = across ? plane.height : plane.width, length = plane.size() / lines;
    const int next_line = across ? plane.width : 1, along = across ? 1 : plane.width,
              step = last ? -along : along;
    for (int line = 0; line < lines; ++line) {
        for (int n = 0, from = line * next_line + last * (length - 1) * along, to = from; n < length;
             ++n, from += step)
            if (plane[from]) result[std::exchange(to, to + step)] = plane[from];
    }
    return result;
}

void slide(Plane scene, const Objects& all, int index, Step step) {
    const Mask mask = all.mask(index);
    int top = all[index].box.top, left = all[index].box.left;
    lay(scene, mask, top, left, [](int8_t& to, bool in) { to = in ? 0 : to; });
    for (;; top += step.down, left += step.right) {
        const int r = top + step.down, c = left + step.right;
        int met = !scene.holds(r, c) || !scene.holds(r + mask.height - 1, c + mask.width - 1);
        if (!met) lay(scene, mask, r, c, [&](int8_t colour, bool in) { met |= colour * in; });
        if (met) break;
    }
    const Plane picture = all.picture(index);
    each_cell(mask, [&](int r, int c) {
        if (mask(r, c)) scene(top + r, left + c) = picture(r, c);
    });
}

Plane slide_towards(const Objects& all, int colour) {
    if (all.count > 60) return {};
    const Numbers apart = full<int32_t>(1, all.count, kFar);
    const auto steps = unset<Step>(1, all.count);
    for (int n = 0; n < all.count; ++n) {
        for (const Object& other : all) {
            if (other.colour != colour || all[n].colour == colour) continue;
            const Box a = all[n].box, b = other.box;
            const int down = std::max(b.top - a.bottom, 0) - std::max(a.top - b.bottom, 0);
            const int right = std::max(b.left - a.right, 0) - std::max(a.left - b.right, 0);
            const int rows = std::abs(down), columns = std::abs(right);
            if (rows + columns && (!rows || !columns || rows == columns) && rows + columns < apart[n])
                apart[n] = rows + columns, steps[n] = {sign(down), sign(right)};
        }
    }
    Plane scene;
    for (int n : sorted_by(all.count, [&](int each) { return apart[each]; })) {
        if (apart[n] < kFar) slide(scene = scene ? scene : copy_of(all.plane), all, n, steps[n]);
    }
    return scene;
}

Plane in_colour(Mask mask, int colour) {
    return cellwise<int8_t>([=](bool in) { return in * colour; }, mask);
}

Plane copy_to_others(const Objects& all, Word colours) {
    if (all.count < 2) return {};
    const int model = best_of(0, all.count, [&](int n) {
        return other_colours(all[n].counts) * all.plane.size() + all[n].size - all[n].counts[0];
    });
    const Plane result = black_like(all.plane), own = all.picture(model);
    std::array<Plane, 10> pictures;
    for (int n = 0; n < all.count; ++n) {
        const Box box = all[n].box;
        Plane& picture = pictures[all[n].colour];
        if (!picture) picture = colours == "in-own-colours" ? own : in_colour(coloured(own), all[n].colour);
        if (n != model)
            draw(result, picture, box.top + floor_half(box.height() - own.height),
                 box.left + floor_half(box.width() - own.width));
    }
    return result;
}

Plane merge_same_size(const Objects& all) {
    if (all.count < 2) return {};
    std::map<int, Plane> piles;
    const auto pile = [&](const Box& box) -> Plane& { return piles[box.height() * kFar + box.width()]; };
    for (int n = 0; n < all.count; ++n) {
        Plane& above = pile(all[n].box);
        above = above ? over(above, all.picture(n)) : all.picture(n);
    }
    const Plane result = black_like(all.plane);
    for (const Object& each : all)
        lay(result, pile(each.box), each.box.top, each.box.left, [](int8_t& to, int8_t from) { to = from; });
    return result;
}

std::vector<Plane> variants(Plane picture, Word how) {
    std::vector<Plane> found;
    for (int n = 0; n < (how == "scaled" ? 4 : how == "turned" ? 8 : 1); ++n) {
        const Plane each = how == "scaled" ? enlarged(picture, n + 1, n + 1) : turned(picture, kTurns[n]);
        if (!std::count(found.begin(), found.end(), each)) found.push_back(each);
    }
    return found;
}

Plane complete_copies(const Objects& all, Word how) {
    if (all.count < 2 || all.count > 40) return {};
    const auto variety = [&](int n) { return other_colours(all[n].counts); };
    const Mask chosen = tabulate<bool>(
        1, all.count,
        [&, most = variety(best_of(0, all.count, variety))](int, int n) { return variety(n) == most; });
    if (how != "scaled" || count_nonzero(chosen) == all.count) {
        const int largest = all[best_of(0, all.count, [&](int n) { return chosen[n] * all[n].size; })].size;
        for (int n = 0; n < all.count; ++n) chosen[n] &= 2 * all[n].size > largest;
    }
    if (count_nonzero(chosen) == all.count || count_nonzero(chosen) > 4) return {};
    const Plane fragments = keep_cells(all.plane, all.spread<bool>([&](int n) { return !chosen[n]; }, true));
    struct Match {
        int cells;
        Plane picture;
        Step corner;
    };
    std::vector<Match> matches, fits;
    const auto surer = [](const Match& a, const Match& b) { return a.cells > b.cells; };
    for (int n = 0; n < all.count; ++n) {
        for (Plane picture : chosen[n] ? variants(all.picture(n), how) : std::vector<Plane>()) {
            const Arena::Mark mark(scratch);
            const Overlaps found = overlaps(hiding(fragments, 0), hiding(picture, 0), true);
            fits.clear();
            for (int i = 0, whole = count_nonzero(picture); i < found.agree.size(); ++i)
                if (found.clean(i) && found.clean(i) < whole)
                    fits.push_back({found.clean(i), picture, found.corner_at(i)});
            std::stable_sort(fits.begin(), fits.end(), surer);
            matches.insert(matches.end(), fits.begin(), fits.begin() + std::min<size_t>(fits.size(), 12));
        }
    }
    std::stable_sort(matches.begin(), matches.end(), surer);
    const Plane result = black_like(fragments);
    for (const auto& [cells, picture, corner] : matches) {
        int left = 0;
        lay(fragments, picture, corner.down, corner.right,
            [&](int8_t there, int8_t copy) { left += there && copy; });
        if (left != cells) continue;
        lay(result, picture, corner.down, corner.right, [](int8_t& to, int8_t copy) { to = to ? to : copy; });
        lay(fragments, picture, corner.down, corner.right,
            [](int8_t& to, int8_t copy) { to = copy ? 0 : to; });
    }
    return result;
}

Plane repeat_towards_others(const Objects& all, Word colours) {
    if (all.count < 2 || all.count > 12) return {};
    const Plane result = black_like(all.plane);
    const int index = best_of(0, all.count, [&](int n) { return all[n].size; });
    const Box model = all[index].box;
    for (const auto& [box, counts, size, colour] : all) {
        const int down = box.top > model.bottom   ? box.top - model.top
                         : box.bottom < model.top ? box.bottom - model.bottom
                                                  : 0;
        const int right = box.left > model.right   ? box.left - model.left
                          : box.right < model.left ? box.right - model.right
                                                   : 0;
        if (!down && !right) continue;
        const Plane picture =
            colours == "in-own-colours" ? all.picture(index) : in_colour(all.mask(index), colour);
        for (int times = 1;
             times <= std::max(result.height, result.width) / std::max(std::abs(down), std::abs(right));
             ++times)
            draw(result, picture, model.top + times * down, model.left + times * right);
    }
    return result;
}

}  // namespace

OPERATION(spread_to_neighbours);
OPERATION(fill_from_nearest);
OPERATION(local_majority);
OPERATION(colour_around_holes);
OPERATION(boxes);
OPERATION(centres);
OPERATION(box_corners);
OPERATION(turn_each);
OPERATION(reverse_colours);
OPERATION(shift);
OPERATION(fall);
OPERATION(slide_towards);
OPERATION(copy_to_others);
OPERATION(merge_same_size);
OPERATION(complete_copies);
OPERATION(repeat_towards_others);
