// Works out a puzzle's geometry once, and gives Python its handle on the library.
#include "plan.h"

#include <new>

#ifdef __SSE__
#include <xmmintrin.h>
#endif

namespace {

TensorShape shape_of(int axes, const Plan& plan) {
    TensorShape shape{axes, axes >> D & 1 ? 8 : 16, 1, axes >> E & 1 ? plan.length[E] : 1, {}, {}};
    for (int axis = C; axis < AXES; ++axis)
        if (axes >> axis & 1) shape.lengths.push_back(plan.length[axis]), shape.rows *= plan.length[axis];
    const Index per_example = shape.rows;
    shape.rows *= shape.examples;

    for (Index row = 0; row < shape.rows; row += shape.line_length()) {
        Line line{};
        Index inner = per_example;
        for (std::size_t face = 0; face + 1 < shape.lengths.size(); ++face) {
            const Index block = inner;
            inner /= shape.lengths[face];
            line.in_face[face] = row / block * inner + row % inner;
        }
        line.cell = row / per_example * plan.cells + row % plan.cells;
        shape.lines.push_back(line);
    }
    return shape;
}

std::vector<float> averaging_weights(const Edge& edge, const Plan& plan) {
    const TensorShape& shape = plan.shape[edge.larger];
    const auto [outer, length, inner] = edge.along;
    std::vector<float> weights(shape.rows, 1.0f / length);
    if (edge.axis < H || !plan.puzzle.size_certain[1]) return weights;

    // A tensor without rows reads the mask's first row, and one without columns its first column.
    const Index height = shape.axes >> H & 1 ? plan.length[H] : 1;
    const Index width = shape.axes >> W & 1 ? plan.length[W] : 1;
    for (Index row = 0; row < shape.rows; ++row) {
        const Index example = row / (shape.rows / shape.examples);
        weights[row] =
            plan.puzzle.mask[example * plan.cells + row / width % height * plan.length[W] + row % width];
    }
    for (Index o = 0; o < outer; ++o)
        for (Index i = 0; i < inner; ++i) {
            float* fibre = &weights[o * length * inner + i];
            double count = 1e-4;
            for (Index k = 0; k < length; ++k) count += fibre[k * inner];
            for (Index k = 0; k < length; ++k) fibre[k * inner] /= count;
        }
    return weights;
}

Direction direction_of(int down, int right, int height, int width) {
    Direction direction{down && right, {}, {}, {}};
    const int outside = height * width;
    auto cell = [&](int h, int w) {
        return h < 0 || h >= height || w < 0 || w >= width ? outside : h * width + w;
    };
    for (int h = 0; h < height; ++h)
        for (int w = 0; w < width; ++w) {
            direction.behind.push_back(cell(h - down, w - right));
            direction.ahead.push_back(cell(h + down, w + right));
            if (direction.behind.back() != outside) continue;
            int length = 1;
            while (cell(h + length * down, w + length * right) != outside) ++length;
            direction.rays.push_back({cell(h, w), down * width + right, length});
        }
    return direction;
}

// Subnormal numbers are far below any sum that they enter, and cost some processors a hundred cycles each.
struct FlushSubnormals {
#ifdef __SSE__
    const unsigned saved = _mm_getcsr();
    FlushSubnormals() { _mm_setcsr(saved | 0x8040); }
    ~FlushSubnormals() { _mm_setcsr(saved); }
#endif
};

template <class F>
auto unless_out_of_memory(F f) -> decltype(f()) {
    try {
        return f();
    } catch (const std::bad_alloc&) {
        return {};
    }
}

}  // namespace

Plan::Plan(const Description& puzzle) : puzzle(puzzle) {
    for (int axis = E; axis < AXES; ++axis) length[axis] = puzzle.lengths[axis];
    cells = length[H] * length[W];
    for (int s = 0; s < TENSORS; ++s) shape[s] = shape_of(puzzle.axes[s], *this);

    for (int axis = E; axis < AXES; ++axis)
        for (int larger = 0; larger < TENSORS; ++larger)
            for (int smaller = 0; smaller < TENSORS; ++smaller) {
                if (shape[larger].axes != (shape[smaller].axes | 1 << axis) || smaller == larger) continue;
                Index inner = 1;
                for (int later = axis + 1; later < AXES; ++later)
                    if (shape[larger].axes >> later & 1) inner *= length[later];
                Edge edge{smaller, larger, axis, {shape[smaller].rows / inner, length[axis], inner}, {}};
                if (larger != LARGEST) edge.averaging = averaging_weights(edge, *this);
                edges.push_back(std::move(edge));
            }
    for (const Edge& edge : edges)
        if (edge.larger == EHW) averaging_over[edge.axis] = edge.averaging.data();

    constexpr int steps[4][2] = {{1, 0}, {1, 1}, {0, 1}, {-1, 1}};
    for (int d = 0; d < 4; ++d) directions[d] = direction_of(steps[d][0], steps[d][1], length[H], length[W]);
}

int launch(Kernel kernel, const Stage& stage, const Pass& pass) {
    [[maybe_unused]] const FlushSubnormals flush;
    stage.plan->scratch.rewind();
    stage.tape->rewind();
    return !unless_out_of_memory([&] { return kernel(stage, pass), true; });
}

EXPORT Plan* new_plan(const Description* puzzle) {
    return unless_out_of_memory([&] { return new Plan(*puzzle); });
}

EXPORT void delete_plan(Plan* plan) { delete plan; }

EXPORT float* new_buffer(Plan* plan, std::int64_t floats) {
    return unless_out_of_memory([&] { return plan->arena.allocate(floats); });
}

EXPORT Workspace* new_tape(Plan* plan) {
    return unless_out_of_memory([&] { return &plan->tapes.emplace_back(plan->arena); });
}

// 0 for portable code, 1 for AVX2, 2 for AVX-512. Only the portable library is asked.
EXPORT int widest_vector_path() {
#ifdef __x86_64__
    if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("fma")) return 0;
    return __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512vl") ? 2 : 1;
#else
    return 0;
#endif
}
