// reconstruction.Reconstruction. In training, the forward pass also leaves the gradient on the tape.
#include "launch.h"

namespace {

constexpr double ANNEALING_STEPS = 100;
constexpr int MAX_COLOURS = 10;
enum { LOG_P, P, EXPECTED, COVERED };  // blocks

// Replaces scores by their softmax, and returns their log-sum-exp.
double softmax(double* scores, Index count) {
    const double top = *std::max_element(scores, scores + count);
    double sum = 0;
    for (Index i = 0; i < count; ++i)
        sum += scores[i] = scores[i] < top - 100 ? 0 : std::exp(scores[i] - top);
    for (Index i = 0; i < count; ++i) scores[i] /= sum;
    return top + std::log(sum);
}

// Where a grid can lie along one axis. Scores are two floats apart, as the other side's lie between them.
class Placement {
  public:
    const int offsets;

    Placement(const float* scores, int canvas, int length, bool certain, double alpha)
        : offsets(canvas - length + 1),
          canvas(canvas),
          length(length),
          shortest(certain ? length : 1),
          longest(certain ? length : canvas),
          alpha(alpha) {
        sums[0] = 0;
        for (int i = 0; i < canvas; ++i) sums[i + 1] = sums[i] + scores[2 * i];
        const int count = for_rivals([&](int k, int offset, int size) { rivals[k] = window(offset, size); });
        normaliser = softmax(rivals, count);
    }

    double log_probability(int offset) const { return window(offset, length) - normaliser; }

    // Of the cost, given how probable each offset is once the colours are known.
    void gradient(const double* posterior, float* d_scores) const {
        double steps[MAX_SIDE + 1] = {}, sum = 0;
        for_rivals([&](int k, int offset, int size) {
            steps[offset] += rivals[k], steps[offset + size] -= rivals[k];
        });
        for (int offset = 0; offset < offsets; ++offset)
            steps[offset] -= posterior[offset], steps[offset + length] += posterior[offset];
        for (int i = 0; i < canvas; ++i) d_scores[2 * i] = 2 * alpha * (sum += steps[i]);
    }

  private:
    const int canvas, length, shortest, longest;
    const double alpha;
    double sums[MAX_SIDE + 1], rivals[MAX_SIDE * (MAX_SIDE + 1) / 2], normaliser;

    double window(int offset, int size) const { return 2 * alpha * (sums[offset + size] - sums[offset]); }

    template <class F>
    int for_rivals(F f) const {
        int k = 0;
        for (int size = shortest; size <= longest; ++size)
            for (int offset = 0; offset + size <= canvas; ++offset) f(k++, offset, size);
        return k;
    }
};

// One grid's logits as [colour][cell], with cells padded to whole vectors.
struct Colours {
    const Index count, cells, stride;
    float *log_p, *p;

    Colours(const float* logits, Plan& plan)
        : count(plan.length[C] + 1),
          cells(plan.cells),
          stride((cells + LANES - 1) / LANES * LANES),
          log_p(plan.scratch[0].take_zeros<float>(LOG_P, count * stride)),
          p(plan.scratch[0].take<float>(P, count * stride)) {
        for (Index c = 0; c < count; ++c)
            for (Index i = 0; i < cells; ++i) log_p[c * stride + i] = logits[2 * (c * cells + i)];
        for (Index i = 0; i < stride; i += LANES) {
            Vec top{}, sum{}, weight[MAX_COLOURS];
            float log_sum[LANES];
            for (Index c = 0; c < count; ++c) top = max(top, load(log_p + c * stride + i));
            for (Index c = 0; c < count; ++c) sum += weight[c] = exp(load(log_p + c * stride + i) - top);
            for (int lane = 0; lane < LANES; ++lane) log_sum[lane] = std::log(sum[lane]);
            for (Index c = 0; c < count; ++c) {
                store(log_p + c * stride + i, (load(log_p + c * stride + i) - top) - load(log_sum));
                store(p + c * stride + i, weight[c] / sum);
            }
        }
    }
};

// The cost of one known grid. If d_heads is given, its entries for that grid are set.
double grid_cost(Plan& plan, const Pass& pass, Index e, int side, float* const* d_heads) {
    const Index height = plan.length[H], width = plan.length[W], grid = 2 * e + side;
    const Index start[3] = {2 * e * (plan.length[C] + 1) * plan.cells + side, 2 * e * height + side,
                            2 * e * width + side};
    const int grid_height = plan.puzzle.extent[2 * grid], grid_width = plan.puzzle.extent[2 * grid + 1];
    const bool certain = plan.puzzle.size_certain[side];
    const double softness = certain ? 0 : std::max(0.0, 1 - pass.step / ANNEALING_STEPS);
    const double alpha = std::pow(0.01, softness), beta = std::pow(0.1, softness);

    const Colours colours(pass.heads[0] + start[0], plan);
    const Placement rows(pass.heads[1] + start[1], height, grid_height, certain, alpha);
    const Placement columns(pass.heads[2] + start[2], width, grid_width, certain, alpha);

    // f(an offset's index, a true colour, the cell of the canvas where it then lies)
    auto for_placed_cells = [&](auto f) {
        for (int h = 0; h < grid_height; ++h)
            for (int w = 0; w < grid_width; ++w) {
                const Index colour = plan.puzzle.cells[grid * plan.cells + h * width + w];
                for (Index i = 0; i < rows.offsets; ++i)
                    for (Index j = 0; j < columns.offsets; ++j)
                        f(i * columns.offsets + j, colour, (h + i) * width + w + j);
            }
    };

    double posterior[MAX_SIDE * MAX_SIDE];
    const int offsets = rows.offsets * columns.offsets;
    for (int k = 0; k < offsets; ++k)
        posterior[k] =
            rows.log_probability(k / columns.offsets) + columns.log_probability(k % columns.offsets);
    for_placed_cells(
        [&](Index k, Index c, Index cell) { posterior[k] += colours.log_p[c * colours.stride + cell]; });
    for (int k = 0; k < offsets; ++k) posterior[k] *= beta;
    const double cost = -softmax(posterior, offsets) / beta;
    if (!d_heads) return cost;

    double by_row[MAX_SIDE] = {}, by_column[MAX_SIDE] = {};
    for (int k = 0; k < offsets; ++k)
        by_row[k / columns.offsets] += posterior[k], by_column[k % columns.offsets] += posterior[k];
    rows.gradient(by_row, d_heads[1] + start[1]);
    columns.gradient(by_column, d_heads[2] + start[2]);

    float* expected = plan.scratch[0].take_zeros<float>(EXPECTED, colours.count * plan.cells);
    float* covered = plan.scratch[0].take_zeros<float>(COVERED, plan.cells);
    for_placed_cells(
        [&](Index k, Index c, Index cell) { expected[c * plan.cells + cell] += float(posterior[k]); });
    for (Index c = 0; c < colours.count; ++c)
        for (Index i = 0; i < plan.cells; ++i) covered[i] += expected[c * plan.cells + i];
    for (Index c = 0; c < colours.count; ++c)
        for (Index i = 0; i < plan.cells; ++i)
            d_heads[0][start[0] + 2 * (c * plan.cells + i)] =
                covered[i] * colours.p[c * colours.stride + i] - expected[c * plan.cells + i];
    return cost;
}

Index head_floats(const Plan& plan, int head) {
    const Index per_example[3] = {(plan.length[C] + 1) * plan.cells, plan.length[H], plan.length[W]};
    return 2 * plan.length[E] * per_example[head];
}

void forward(const Launch& launch) {
    Plan& plan = launch.plan;
    const Pass& pass = launch.pass;
    float* d_heads[3];
    for (int head = 0; pass.training && head < 3; ++head)
        d_heads[head] = launch.stage.tape->front().take_zeros<float>(head, head_floats(plan, head));
    double cost = 0;
    for (Index e = 0; e < plan.length[E]; ++e)
        for (int side = 0; side < 2; ++side)
            if (plan.puzzle.cells[(2 * e + side) * plan.cells] >= 0)
                cost += grid_cost(plan, pass, e, side, pass.training ? d_heads : nullptr);
    *pass.reconstruction = cost;
}

void backward(const Launch& launch) {
    const Pass& pass = launch.pass;
    const float scale = *pass.d_reconstruction;
    for (int head = 0; head < 3; ++head) {
        const Index floats = head_floats(launch.plan, head);
        const float* gradient = launch.stage.tape->front().take<float>(head, floats);
        for (Index i = 0; i < floats; ++i) pass.d_heads[head][i] += scale * gradient[i];
    }
}

}  // namespace

EXPORT_KERNEL(reconstruction, forward, backward)
