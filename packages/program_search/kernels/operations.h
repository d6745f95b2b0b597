// `OPERATION(name);` registers a function as the native twin of the Python primitive of that name.
#pragma once

#include <utility>
#include <vector>

#include "regions.h"

// Any value on one example. It is `Value` in native.py.
struct Value {
    void* cells = nullptr;  // of a grid, an object's labels, or a choice's letters
    int8_t* plane = nullptr;
    const Object* list = nullptr;
    int32_t height = 0, width = 0, number = 0;

    template <class T>
    operator Grid<T>() const {
        return {static_cast<T*>(cells), height, width};
    }
    operator Objects() const { return {{plane, height, width}, *this, number, list}; }
    operator Size() const { return {height, width}; }
    operator Word() const { return {static_cast<const char*>(cells), size_t(number)}; }
    operator int() const { return number; }
};

// Each gives false for "no value".
template <class T>
bool store(Grid<T> grid, Value& to) {
    return (to = {grid.cells, nullptr, nullptr, grid.height, grid.width}).cells;
}

inline bool store(const Objects& found, Value& to) {
    return (to = {found.labels.cells, found.plane.cells, nullptr, found.labels.height, found.labels.width,
                  found.count})
        .cells;
}

inline bool store(int number, Value& to) { return to.number = number, true; }

using Function = bool (*)(const Value* arguments, Value& result);

inline std::vector<std::pair<Word, Function>>& registered() {
    static std::vector<std::pair<Word, Function>> operations;
    return operations;
}

template <class T>
T as(const Value& value) {
    return value;
}

template <class Result, class... Parameters, size_t... n>
bool apply(Result (*function)(Parameters...), const Value* arguments, Value& result,
           std::index_sequence<n...>) {
    return store(function(as<std::decay_t<Parameters>>(arguments[n])...), result);
}

template <class Result, class... Parameters>
bool apply(Result (*function)(Parameters...), const Value* arguments, Value& result) {
    return apply(function, arguments, result, std::index_sequence_for<Parameters...>());
}

#define OPERATION(name)                                         \
    static const auto name##_entry = registered().emplace_back( \
        #name, [](const Value* given, Value& result) { return apply(name, given, result); })

// Those that another file's operations use.
Plane centres(const Objects& objects);
Plane mend_symmetry(Plane plane, int hole);
Plane mend_pattern(Plane plane, int hole);
