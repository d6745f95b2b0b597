// Works out a puzzle's geometry once, and gives Python its handle on the library.
#include <numeric>
#include <tuple>

#include "launch.h"

namespace {

constexpr Index LEAST_PIECE = 1024;  // vectors; a smaller job isn't worth its fixed costs
constexpr int STEPS[8][2] = {{1, 0}, {1, 1}, {0, 1}, {-1, 1}, {-1, 0}, {-1, -1}, {0, -1}, {1, -1}};

// Over rows or columns. A tensor without rows reads the mask's first row, and likewise for columns.
void weigh_by_mask(Sites& sites, int axes, int axis, const Plan& plan) {
    const Index height = axes >> H & 1 ? plan.length[H] : 1, width = axes >> W & 1 ? plan.length[W] : 1;
    std::vector<float>& weights = sites.averaging[axis];
    std::vector<double> counts(sites.count / plan.length[axis], 1e-4);
    for (Index i = 0; i < sites.count; ++i) {
        const Index example = i / (sites.count / plan.length[E]);
        weights[i] = plan.puzzle.mask[example * plan.cells + i / width % height * plan.length[W] + i % width];
        counts[sites.without[axis][i]] += weights[i];
    }
    for (Index i = 0; i < sites.count; ++i) weights[i] /= counts[sites.without[axis][i]];
}

Sites sites_with(int axes, const Plan& plan) {
    Sites sites;
    for (int axis : {E, C, H, W})
        if (axes >> axis & 1)
            sites.count *= plan.length[axis], sites.plane *= axis < H ? 1 : plan.length[axis];
    Index inner = sites.count;
    for (int axis : {E, C, H, W}) {
        if (!(axes >> axis & 1)) continue;
        inner /= plan.length[axis];
        for (Index i = 0; i < sites.count; ++i)
            sites.without[axis].push_back(i / (inner * plan.length[axis]) * inner + i % inner);
        sites.averaging[axis].assign(sites.count, 1.0f / plan.length[axis]);
        if (axis >= H && plan.puzzle.size_certain[1]) weigh_by_mask(sites, axes, axis, plan);
    }
    return sites;
}

// A line with no other of its kind and length fills both halves.
std::vector<Rays> paired_rays(const Plan& plan) {
    std::vector<Rays> single, paired;
    for (int d = 0; d < 4; ++d)
        for (int first = 0; first < plan.cells; ++first) {
            if (plan.behind[first][d] != plan.cells) continue;
            const int stride = STEPS[d][0] * plan.length[W] + STEPS[d][1];
            int length = 0;
            for (int cell = first; cell != plan.cells; cell = plan.behind[cell][d + 4]) ++length;
            single.push_back({{first, first}, {stride, stride}, {d, d}, length});
        }
    auto kind = [](const Rays& ray) { return std::tuple(ray.are_diagonal(), ray.length); };
    std::stable_sort(single.begin(), single.end(), [&](auto& a, auto& b) { return kind(a) < kind(b); });
    for (std::size_t n = 0; n < single.size(); ++n) {
        Rays& rays = paired.emplace_back(single[n]);
        if (n + 1 == single.size() || kind(single[n + 1]) != kind(rays)) continue;
        const Rays& other = single[++n];
        rays.first[1] = other.first[0], rays.stride[1] = other.stride[0],
        rays.direction[1] = other.direction[0];
    }
    return paired;
}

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
    std::copy_n(puzzle.lengths, int(AXES), length);
    cells = length[H] * length[W];
    for (int axes = 0; axes < 1 << AXES; ++axes)
        if (!(axes >> D & 1) && (axes & 1 << E || axes < 1 << H)) sites[axes] = sites_with(axes, *this);

    for (Index s = 0, before = 0; s < TENSORS; before += tensors[s++].positions) {
        Tensor& t =
            tensors[s] = {puzzle.axes[s], sites_of(puzzle.axes[s]).count, 0, before, int(pieces.size()), 1};
        t.positions = t.sites * (t.has(D) ? 8 : 1);
        if (t.has(E) && t.sites * t.vectors_a_site() >= LEAST_PIECE * length[E]) t.pieces = length[E];
        for (int n = 0; n < t.pieces; ++n)
            pieces.push_back({int(s), n * t.sites / t.pieces, t.sites / t.pieces});
        if (t.has(D)) mixing[s] = mixing_terms(puzzle.orbits + 64 * s, puzzle.coupling);
    }
    auto size = [&](int n) { return pieces[n].sites * tensors[pieces[n].tensor].vectors_a_site(); };
    largest_first.resize(pieces.size());
    std::iota(largest_first.begin(), largest_first.end(), 0);
    std::stable_sort(largest_first.begin(), largest_first.end(),
                     [&](int a, int b) { return size(a) > size(b); });
    passing = new_store(pieces.size());

    for (int axis = E; axis < AXES; ++axis)
        for (int larger = 0; larger < TENSORS; ++larger)
            for (int smaller = 0; smaller < TENSORS; ++smaller)
                if (smaller != larger && tensors[larger].axes == (tensors[smaller].axes | 1 << axis))
                    edges.push_back({smaller, larger, axis});

    behind.resize(cells);
    for (int cell = 0; cell < cells; ++cell)
        for (int d = 0; d < 8; ++d) {
            const int h = cell / length[W] - STEPS[d][0], w = cell % length[W] - STEPS[d][1];
            behind[cell][d] = h < 0 || h >= length[H] || w < 0 || w >= length[W] ? cells : h * length[W] + w;
        }
    rays = paired_rays(*this);
}

int run_kernel(void (*kernel)(const Launch&), const Stage& stage, const Pass& pass) {
    const FlushSubnormals flush;
    Plan& plan = *stage.plan;
    // The largest tensor is over half of the work, so more threads than this would find none.
    const int pieces = plan.tensors[LARGEST].pieces;
    const int threads = std::clamp<int>(pass.threads, 1, pieces > 1 ? pieces + 2 : 1);
    return !unless_out_of_memory([&] {
        while (int(plan.scratch.size()) < threads) plan.scratch.emplace_back(plan.arena);
        if (!plan.team || plan.team->size != threads) plan.team.emplace(threads);
        return kernel({stage, pass, plan}), true;
    });
}

EXPORT Plan* new_plan(const Description* puzzle) {
    return unless_out_of_memory([&] { return new Plan(*puzzle); });
}

EXPORT void delete_plan(Plan* plan) { delete plan; }

EXPORT void* new_buffer(Plan* plan, std::int64_t floats) {
    return unless_out_of_memory([&] { return plan->arena.allocate(floats * sizeof(float)); });
}

EXPORT Store* new_tape(Plan* plan) {
    return unless_out_of_memory(
        [&] { return &plan->tapes.emplace_back(plan->new_store(plan->pieces.size())); });
}

// Copies a tensor with directions to the order of its axes, in which PyTorch has it, or `back` from that.
EXPORT void reorder(const Plan* plan, int s, Vecs<4>* by_site, float* by_axes, int back) {
    const Sites& sites = plan->sites_of(plan->tensors[s].axes);
    const Index slice = 8 * sites.plane;
    for (Index first = 0; first < sites.count; first += sites.plane)
        for (Index i = 0; i < sites.plane; ++i)
            for (int j = 0; j < 4; ++j) {
                float* even = by_axes + 64 * first + 2 * j * slice + 8 * i;
                if (back) by_site[first + i][j] = load_halves(even, even + slice);
                else store_halves(even, even + slice, by_site[first + i][j]);
            }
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
