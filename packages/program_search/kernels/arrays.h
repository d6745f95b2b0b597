// The twin of values.py and arrays.py. A grid is a view of cells in an arena; one with none is "no value".
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstdlib>
#include <numeric>
#include <string_view>

#include "arena.h"

constexpr int kNone = -1, kMaxSide = 128, kFar = 1 << 20;

template <class T>
struct Grid {
    T* cells = nullptr;
    int height = 0, width = 0;

    explicit operator bool() const { return cells; }
    int size() const { return height * width; }
    T* begin() const { return cells; }
    T* end() const { return cells + size(); }
    T& operator[](int index) const { return cells[index]; }
    T& operator()(int row, int column) const { return cells[row * width + column]; }
    bool holds(int row, int column) const {
        return unsigned(row) < unsigned(height) && unsigned(column) < unsigned(width);
    }
    T at(int row, int column, T beyond = 0) const {
        return holds(row, column) ? (*this)(row, column) : beyond;
    }
    bool operator==(Grid other) const {
        return height == other.height && width == other.width && std::equal(begin(), end(), other.cells);
    }
};

using Plane = Grid<int8_t>;
using Mask = Grid<bool>;
using Numbers = Grid<int32_t>;
using Word = std::string_view;  // a choice, such as "left-right"
using Counts = std::array<int, 10>;

struct Size {
    int height, width;
};

struct Step {
    int down, right;
    Step operator-() const { return {-down, -right}; }
};

// With its last row and column.
struct Box {
    int top = kFar, left = kFar, bottom = -1, right = -1;

    explicit operator bool() const { return bottom >= top; }
    int height() const { return bottom - top + 1; }
    int width() const { return right - left + 1; }
    int area() const { return height() * width(); }
    void add(int row, int column) {
        top = std::min(top, row), left = std::min(left, column);
        bottom = std::max(bottom, row), right = std::max(right, column);
    }
};

inline int floor_half(int number) { return number >> 1; }
inline int sign(int number) { return (number > 0) - (number < 0); }
inline bool has(Word word, Word part) { return word.find(part) != Word::npos; }
inline bool is_across(Word side) { return side == "left" || side == "right"; }
inline bool is_last(Word side) { return side == "down" || side == "right"; }

inline Step step_of(Word towards) {
    return {(towards[0] == 'd') - (towards[0] == 'u'), towards.back() != 't'   ? 0
                                                       : has(towards, "right") ? 1
                                                                               : -1};
}

// One of the two steps along each line.
inline Grid<const Step> steps_along(Word lines) {
    static constexpr Step kAll[] = {{1, 1}, {1, -1}, {0, 1}, {1, 0}};
    const int first = lines == "columns" ? 3 : lines == "rows" || lines == "straight" ? 2 : 0;
    return {kAll + first, 1, lines == "all" ? 4 : lines == "rows" || lines == "columns" ? 1 : 2};
}

inline Grid<const Step> both_ways(Word lines) {
    static constexpr Step kAll[] = {{1, 1}, {-1, -1}, {1, -1}, {-1, 1}, {0, 1}, {0, -1}, {1, 0}, {-1, 0}};
    const auto half = steps_along(lines);
    return {kAll + 2 * (half.cells - steps_along("all").cells), 1, 2 * half.width};
}

template <class T>
Grid<T> unset(int height, int width) {
    return {scratch.take<T>(size_t(height) * width), height, width};
}

template <class T>
Grid<T> full(int height, int width, T value = {}) {
    const auto result = unset<T>(height, width);
    std::fill(result.begin(), result.end(), value);
    return result;
}

template <class T>
Plane black_like(Grid<T> grid) {
    return full<int8_t>(grid.height, grid.width);
}

// `function(row, column)` for each cell.
template <class T, class Function>
Grid<T> tabulate(int height, int width, Function function) {
    const auto result = unset<T>(height, width);
    T* __restrict cell = result.cells;
    for (int row = 0; row < height; ++row)
        for (int column = 0; column < width; ++column) *cell++ = T(function(row, column));
    return result;
}

// `function` of the grids' values, cell by cell.
template <class T, class Function, class First, class... Others>
Grid<T> cellwise(Function function, Grid<First> first, Grid<Others>... others) {
    const auto result = unset<T>(first.height, first.width);
    T* __restrict cells = result.cells;
    for (int i = 0, size = first.size(); i < size; ++i) cells[i] = T(function(first[i], others[i]...));
    return result;
}

template <class T, class Function>
void each_cell(Grid<T> grid, Function function) {
    for (int row = 0; row < grid.height; ++row)
        for (int column = 0; column < grid.width; ++column) function(row, column);
}

template <class T>
Grid<T> copy_of(Grid<T> grid) {
    return cellwise<T>([](T value) { return value; }, grid);
}

template <class T>
int count_nonzero(Grid<T> grid) {
    int count = 0;
    for (T value : grid) count += value != 0;
    return count;
}

// The numbers from 0 to count, in a stable order of their keys.
template <class Key>
Numbers sorted_by(int count, Key key) {
    const auto order = tabulate<int32_t>(1, count, [](int, int n) { return n; });
    std::sort(order.begin(), order.end(),
              [&](int a, int b) { return key(a) != key(b) ? key(a) < key(b) : a < b; });
    return order;
}

// The first number from `first` to `end` that has the highest key.
template <class Key>
int best_of(int first, int end, Key key) {
    int best = first;
    for (int n = first + 1; n < end; ++n) best = key(n) > key(best) ? n : best;
    return best;
}

// Calls `function(cell of canvas, cell of picture)` where they meet, with the picture's corner at (top,
// left).
template <class T, class U, class Function>
void lay(Grid<T> canvas, Grid<U> picture, int top, int left, Function function) {
    const int first = std::max(left, 0), length = std::min(left + picture.width, canvas.width) - first;
    for (int row = std::max(top, 0), end = std::min(top + picture.height, canvas.height);
         row < end && length > 0; ++row) {
        T* __restrict to = &canvas(row, first);
        const U* from = &picture(row - top, first - left);
        for (int i = 0; i < length; ++i) function(to[i], from[i]);
    }
}

inline void draw(Plane canvas, Plane picture, int top = 0, int left = 0) {
    lay(canvas, picture, top, left, [](int8_t& to, int8_t from) { to = from ? from : to; });
}

template <class T>
Grid<T> placed(Grid<T> grid, int top, int left, int height, int width, T fill = 0) {
    const auto result = full<T>(height, width, fill);
    lay(result, grid, top, left, [](T& to, T from) { to = from; });
    return result;
}

template <class T>
Grid<T> moved(Grid<T> grid, Step step, T fill = 0) {
    return placed(grid, step.down, step.right, grid.height, grid.width, fill);
}

template <class T>
Grid<T> cut(Grid<T> grid, Box box) {
    if (box.height() < 1 || box.width() < 1) return {};
    return placed(grid, -box.top, -box.left, box.height(), box.width());
}

inline Plane over(Plane top, Plane bottom) {
    return cellwise<int8_t>([](int8_t a, int8_t b) { return a ? a : b; }, top, bottom);
}

template <class T>
Box box_of(Grid<T> grid) {
    Box box;
    each_cell(grid, [&](int row, int column) {
        if (grid(row, column)) box.add(row, column);
    });
    return box;
}

constexpr Word kTurns[] = {"same",      "left-right",    "up-down",  "half",
                           "clockwise", "anticlockwise", "diagonal", "antidiagonal"};

template <class T>
Grid<T> turned(Grid<T> grid, Word how) {
    const bool swaps = has(how, "wise") || has(how, "diagonal"),
               both = how == "half" || how == "antidiagonal";
    const bool rows = both || how == "up-down" || how == "clockwise";
    const bool columns = both || how == "left-right" || how == "anticlockwise";
    const T* start = &grid(rows ? grid.height - 1 : 0, columns ? grid.width - 1 : 0);
    const int down = rows ? -grid.width : grid.width, right = columns ? -1 : 1;
    if (swaps)
        return tabulate<T>(grid.width, grid.height,
                           [=](int r, int c) { return start[c * down + r * right]; });
    return tabulate<T>(grid.height, grid.width, [=](int r, int c) { return start[r * down + c * right]; });
}

template <class T>
Grid<T> enlarged(Grid<T> grid, int rows, int columns) {
    return tabulate<T>(grid.height * rows, grid.width * columns,
                       [=](int r, int c) { return grid(r / rows, c / columns); });
}

inline Mask cells_of(Plane plane, int colour) {
    return cellwise<bool>([colour = int8_t(colour)](int8_t each) { return each == colour; }, plane);
}

inline Mask coloured(Plane plane) {
    return cellwise<bool>([](int8_t colour) { return colour != 0; }, plane);
}

inline Plane keep_cells(Plane plane, Mask mask) {
    return cellwise<int8_t>([](int8_t colour, bool kept) { return colour * kept; }, plane, mask);
}

inline Counts colour_counts(Plane plane) {
    Counts counts{};
    for (int8_t colour : plane)
        if (colour) ++counts[colour];
    counts[0] = plane.size() - std::accumulate(counts.begin(), counts.end(), 0);
    return counts;
}

inline int commonest(const Counts& counts) {
    return best_of(0, 10, [&](int colour) { return counts[colour]; });
}

// It is black only if there is no other.
inline int commonest_other(const Counts& counts) {
    return best_of(0, 10, [&](int colour) { return colour ? counts[colour] : 0; });
}

// The highest of the rarest colours, likewise.
inline int rarest_other(const Counts& counts) {
    const int colour = 9 - best_of(0, 9, [&](int n) { return counts[9 - n] ? -counts[9 - n] : -kFar; });
    return counts[colour] ? colour : 0;
}

inline int other_colours(const Counts& counts) {
    return int(std::count_if(counts.begin() + 1, counts.end(), [](int count) { return count > 0; }));
}

// Each cell gets `next(value of its neighbour along the step, result there)`, or `edge` if it has none.
template <class R, class T, class Next>
Grid<R> scan(Grid<T> grid, Step step, R edge, Next next) {
    const auto result = full<R>(grid.height, grid.width, edge);
    const int first = step.right < 0, length = grid.width - std::abs(step.right);
    for (int n = std::abs(step.down); n < grid.height && length; ++n) {
        const int row = step.down > 0 ? grid.height - 1 - n : n;
        const T* values = &grid(row + step.down, first + step.right);
        R *to = &result(row, first), *from = &result(row + step.down, first + step.right);
        if (step.down) {
            for (int i = 0; i < length; ++i) to[i] = R(next(values[i], from[i]));
            continue;
        }
        R last = edge;
        for (int k = 0, i = step.right > 0 ? length - 1 : 0; k < length; ++k, i -= step.right)
            to[i] = last = R(next(values[i], last));
    }
    return result;
}

// The first value other than 0 that each cell sees, looking along the step.
template <class T>
Grid<T> seen(Grid<T> grid, Step step) {
    return scan<T>(grid, step, 0, [](T value, T beyond) { return value ? value : beyond; });
}

inline int period_of(Plane plane) {
    int step = 1;
    while (!std::equal(plane.cells + step * plane.width, plane.end(), plane.cells)) ++step;
    return step;
}
