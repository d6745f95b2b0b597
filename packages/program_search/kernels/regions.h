// The twin of regions.py and overlaps.py.
#pragma once

#include "arrays.h"

struct Object {
    Box box;
    Counts counts;
    int size, colour;
};

struct Objects {
    Plane plane;
    Numbers labels;
    int count = 0;
    const Object* list = nullptr;  // `described` fills it in

    explicit operator bool() const { return bool(labels); }
    const Object& operator[](int index) const { return list[index]; }
    const Object* begin() const { return list; }
    const Object* end() const { return list + count; }

    Mask mask(int index) const {
        const Box box = list[index].box;
        return tabulate<bool>(box.height(), box.width(),
                              [&](int r, int c) { return labels(box.top + r, box.left + c) == index + 1; });
    }

    Plane picture(int index) const { return keep_cells(cut(plane, list[index].box), mask(index)); }

    // Gives every cell `value(its object's index)`, and the other cells `rest`.
    template <class T, class Function>
    Grid<T> spread(Function value, T rest) const {
        const auto table =
            tabulate<T>(1, count + 1, [&](int, int label) { return label ? T(value(label - 1)) : rest; });
        return cellwise<T>([=](int label) { return table[label]; }, labels);
    }

    template <class Function>
    Numbers numbered(Function value) const {
        return spread<int32_t>(value, kNone);
    }

    template <class Function>
    Plane painted(Function colour) const {
        return spread<int8_t>(colour, 0);
    }
};

Objects described(Objects objects, Arena& arena = scratch);

// An object is a group of touching cells of one kind other than 0. They are labelled in reading order.
Objects connected(Plane plane, Plane kinds, bool corners);

inline Objects connected(Plane plane, Mask cells, bool corners) {
    return connected(plane, Plane{reinterpret_cast<int8_t*>(cells.cells), cells.height, cells.width},
                     corners);
}

// Indexed by where on `fixed` the last cell of `moving` lies.
struct Overlaps {
    Numbers agree, differ;
    Size moving;

    Step corner_at(int index) const {
        return {index / agree.width - moving.height + 1, index % agree.width - moving.width + 1};
    }
    int clean(int index) const { return differ[index] ? 0 : agree[index]; }
};

// With `only_clean`, it stops counting at an offset once a cell differs there.
Overlaps overlaps(Plane fixed, Plane moving, bool only_clean);

inline Plane hiding(Plane plane, int colour) {
    return cellwise<int8_t>([=](int8_t each) { return each == colour ? kNone : each; }, plane);
}
