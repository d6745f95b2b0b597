// The twin of `PlainListing` in listing.py, which says what is listed and in which order.
#include <map>

#include "hashing.h"
#include "operations.h"

namespace {

// As in nodes.py. Each set of choices is a further kind.
enum Kind { kPlane, kMask, kNumbers, kObjects, kColour, kCount, kOriginal, kSize };

struct Node {
    int32_t kind, bits, discount, shapes, load, operation, arguments, number;
    char*
        values;  // all examples' cells in a row; or for objects, sizes and choices, a Value for each example
};

struct Operation {
    Function function;  // null for one that is written in Python
    int kind, bits, work, nesting, discount;
    std::vector<int> parameters;
};

struct Limits {
    int64_t longest, costliest, most_bytes, last_level, look_work, call_work, node_bytes;
};

// Runs an operation in Python on all examples. Gives how many have a value, or -1 after an exception.
using Callback = int64_t (*)(int64_t operation, const int32_t* arguments, Value* results);

int cell_bytes(int kind) { return kind == kNumbers || kind == kObjects ? 4 : 1; }

struct Listing {
    int examples;
    Limits limits;
    Callback callback;
    std::vector<Operation> operations = {};
    std::vector<Node> nodes = {};
    std::vector<int32_t> arguments = {};
    std::vector<int32_t> shapes =
        {};  // the height, width and first cell of each example, for each set of shapes
    Numbering seen = {}, seen_shapes = {};
    std::map<std::pair<int, int>, std::vector<int32_t>> levels = {};  // by kind and level
    Arena arena = {};
    int64_t work = 0, bytes = 0, tried = 0, level = 0;
    size_t operation = 0, next = 0;
    std::vector<int32_t> pending = {};  // the arguments that this operation has at this level
    std::vector<Value> results = std::vector<Value>(examples), given = {};

    Value value(const Node& node, int example) const {
        if (node.kind == kObjects || node.kind >= kSize)
            return reinterpret_cast<Value*>(node.values)[example];
        if (node.shapes < 0)
            return {nullptr, nullptr, nullptr, 0, 0, reinterpret_cast<int32_t*>(node.values)[example]};
        const int32_t* shape = &shapes[3 * (node.shapes * examples + example)];
        return {node.values + shape[2] * cell_bytes(node.kind), nullptr, nullptr, shape[0], shape[1]};
    }

    // Every choice of arguments from `place` on that has just so many bits. The first argument changes
    // fastest.
    std::vector<int32_t> choices(const Operation& op, size_t place, int bits) const {
        std::vector<int32_t> found;
        const size_t rest = op.parameters.size() - place - 1;
        for (int spent = rest ? 0 : std::max(bits, 0); spent <= bits; ++spent) {
            const int kind = op.parameters[place];
            const auto firsts = levels.find(kind != kPlane ? std::pair(kind, spent)
                                            : spent        ? std::pair(kind, spent - op.nesting)
                                                           : std::pair(int(kOriginal), 0));
            if (firsts == levels.end()) continue;
            const auto others = rest ? choices(op, place + 1, bits - spent) : std::vector<int32_t>(1);
            for (auto other = others.begin(); other != others.end(); other += std::max<size_t>(rest, 1)) {
                for (int32_t first : firsts->second)
                    found.push_back(first), found.insert(found.end(), other, other + rest);
            }
        }
        return found;
    }

    // Gives false if Python raised an exception.
    bool run(int64_t budget) {
        while (work < budget && bytes < limits.most_bytes && level <= limits.last_level) {
            if (next == pending.size()) {
                operation = level ? (operation + 1) % operations.size() : 0, level += !operation, next = 0;
                pending = choices(operations[operation], 0, int(level) - operations[operation].bits);
                continue;
            }
            next += operations[operation].parameters.size();
            if (!attempt(operations[operation], &pending[next - operations[operation].parameters.size()]))
                return false;
        }
        return true;
    }

    bool attempt(const Operation& op, const int32_t* chosen) {
        const size_t count = op.parameters.size();
        int load = 0, shape = -1, bits = op.bits;
        work += limits.look_work;
        for (size_t n = 0; n < count; ++n) {
            const Node& argument = nodes[chosen[n]];
            if (argument.shapes >= 0 && shape >= 0 && argument.shapes != shape) return true;
            load = std::max(load, argument.load), shape = std::max(shape, argument.shapes);
            bits += argument.bits +
                    (op.parameters[n] == kPlane && chosen[n] ? op.nesting - argument.discount : 0);
        }
        const int64_t cost = limits.call_work + int64_t(op.work) * (load ? load : nodes[0].load) / 16;
        if (cost > limits.costliest) return true;
        const Arena::Mark mark(scratch);
        int64_t done = op.function ? 0 : callback(&op - operations.data(), chosen, results.data());
        for (given.resize(count); op.function && done < examples; ++done) {
            for (size_t n = 0; n < count; ++n) given[n] = value(nodes[chosen[n]], int(done));
            if (!op.function(given.data(), results[done])) break;
        }
        ++tried, work += done < examples ? cost * (done + 1) / (2 * examples) : cost;
        if (done == examples && keep(op.kind, results.data(), true)) {
            Node& node = nodes.back();
            node.bits = bits, node.discount = op.discount, node.operation = int(operation),
            node.arguments = int(arguments.size());
            arguments.insert(arguments.end(), chosen, chosen + count);
            levels[{op.kind, int(level) - op.discount}].push_back(node.number);
        }
        return done >= 0;
    }

    // Makes a node of these values, unless it must be new and isn't, or is of no use.
    bool keep(int kind, const Value* values, bool only_new) {
        Node node{kind, 0, 0, -1, 0, -1, 0, int(nodes.size()), nullptr};
        Arena::Mark mark(arena);
        size_t size = 4 * examples, cells = 0;
        if (kind == kColour || kind == kCount) {
            int32_t* numbers = arena.take<int32_t>(examples);
            std::transform(values, values + examples, numbers, [](const Value& each) { return each.number; });
            node.values = reinterpret_cast<char*>(numbers);
        } else if (kind < kSize) {
            int32_t* shape = scratch.take<int32_t>(3 * examples);
            for (int n = 0; n < examples; ++n) {
                const auto [height, width] = Size(values[n]);
                if (std::min(height, width) < 1 || std::max(height, width) > limits.longest) return false;
                shape[3 * n] = height, shape[3 * n + 1] = width, shape[3 * n + 2] = int(cells);
                cells += height * width,
                    node.load += 16 + height * width / 32 + (kind == kObjects ? 2 * values[n].number : 0);
            }
            const auto [number, is_new] = seen_shapes.add(hash_of(shape, 12 * examples, 0));
            if (node.shapes = number; is_new) shapes.insert(shapes.end(), shape, shape + 3 * examples);
            char* to = node.values = arena.take<char>(size = cells * (cell_bytes(kind) + (kind == kObjects)));
            for (int n = 0; n < examples; ++n)
                to = std::copy_n(static_cast<char*>(values[n].cells),
                                 values[n].height * values[n].width * cell_bytes(kind), to);
            for (int n = 0; n < examples && kind == kObjects; ++n)
                to = std::copy_n(values[n].plane, values[n].height * values[n].width, to);
        }
        if (only_new && !seen.add(hash_of(node.values, size, 8 * node.shapes + kind)).second) return false;
        if (only_new) bytes += limits.node_bytes + size;
        if (kind == kObjects || kind >= kSize) node.values = records(node, values, cells);
        nodes.push_back(node);
        return mark.kept = true;
    }

    char* records(const Node& node, const Value* values, size_t cells) {
        Value* kept = arena.take<Value>(examples);
        std::copy_n(values, examples, kept);
        for (int n = 0; n < examples && node.kind == kObjects; ++n) {
            const int first = shapes[3 * (node.shapes * examples + n) + 2];
            kept[n].cells = node.values + 4 * first,
            kept[n].plane = reinterpret_cast<int8_t*>(node.values) + 4 * cells + first;
            kept[n].list = described(kept[n], arena).list;
            bytes += sizeof(Object) * kept[n].number;
        }
        return reinterpret_cast<char*>(kept);
    }
};

// What `NativeListing` reads after each call.
struct Report {
    const void *nodes, *shapes;
    int64_t node_count, shape_count, work, tried, level;
};

}  // namespace

EXPORTED Function find_operation(const char* name) {
    for (const auto& [each, function] : registered())
        if (each == name) return function;
    return nullptr;
}

// One operation on one example. The result lasts until the next call.
EXPORTED int64_t apply_operation(Function function, Value* arguments, int64_t count, Value* result) {
    const Arena::Mark mark(scratch);
    for (Value* each = arguments; each < arguments + count; ++each)
        if (each->plane) each->list = described(*each).list;
    return function(arguments, *result);
}

EXPORTED Listing* new_listing(int64_t examples, const Limits* limits, Callback callback) {
    return new Listing{int(examples), *limits, callback};
}

EXPORTED void free_listing(Listing* listing) { delete listing; }

// A row is the kind, bits, work, nesting and discount, and then the parameters' kinds.
EXPORTED void add_operation(Listing* listing, Function function, const int32_t* row, int64_t length) {
    listing->operations.push_back(
        {function, row[0], row[1], row[2], row[3], row[4], {row + 5, row + length}});
}

// The first leaf is the plane that all expressions start from.
EXPORTED void add_leaf(Listing* listing, int64_t kind, int64_t level, int64_t bits, const Value* values) {
    const Arena::Mark mark(scratch);
    listing->keep(kind == kOriginal ? kPlane : int(kind), values, kind == kOriginal);
    listing->nodes.back().bits = int(bits);
    listing->levels[{int(kind), int(level)}].push_back(listing->nodes.back().number);
}

// Gives 0, or 1 after an exception in Python, or 2 if the memory ran out.
EXPORTED int64_t run_listing(Listing* listing, int64_t budget, Report* report) try {
    const bool is_whole = listing->operations.empty() || listing->run(budget);
    *report = {listing->nodes.data(),
               listing->shapes.data(),
               int64_t(listing->nodes.size()),
               int64_t(listing->shapes.size()),
               listing->work,
               listing->tried,
               listing->level};
    return !is_whole;
} catch (const std::bad_alloc&) {
    return 2;
}

// Copies the node and its value on each example, and gives its arguments.
EXPORTED const int32_t* read_node(const Listing* listing, int64_t number, Node* node, Value* values) {
    *node = listing->nodes[number];
    for (int n = 0; n < listing->examples; ++n) values[n] = listing->value(*node, n);
    return listing->arguments.data() + node->arguments;
}
