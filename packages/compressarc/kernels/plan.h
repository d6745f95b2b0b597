// One puzzle's geometry and memory, and the arguments of a kernel. Mirrored in fused/library.py.
#pragma once

#include <array>
#include <deque>
#include <type_traits>
#include <vector>

#include "workspace.h"

enum Axis { E, C, D, H, W, AXES };
constexpr int TENSORS = 18;
constexpr int MAX_SIDE = 128;

// Tensors are in the order of layout.py, channels last.
constexpr int EH = 6, EW = 10, EHW = 14, ECHW = 15, EDHW = 16, LARGEST = 17;

struct Description {
    const std::int32_t* lengths;   // of each axis
    const std::int32_t* axes;      // of each tensor, as bits
    const float* mask;             // [e][h][w]
    const std::int32_t* extent;    // [e][side][height, width]
    const std::int32_t* cells;     // [e][side][h][w]: a palette index, or -1
    const std::int32_t* orbits;    // [tensor][8][8]
    const float* coupling;         // [8][8]
    std::int32_t size_certain[2];  // by side
};

// An array seen as [outer][length][inner], in rows.
struct Along {
    Index outer, length, inner;
};

// A line is a run of rows along a tensor's last axis. A face is the tensor without one of its axes.
struct Line {
    std::int32_t in_face[3];  // its first row in each face, but for the face without the last axis
    std::int32_t cell;        // its first cell in the mask, if the tensor has rows and columns
};

struct TensorShape {
    int axes, channels;
    Index rows, examples;
    std::vector<Index> lengths;  // of the axes other than e
    std::vector<Line> lines;

    Index line_length() const { return lengths.back(); }
};

// Joins a tensor to the one that lacks one of its axes.
struct Edge {
    int smaller, larger, axis;
    Along along;
    std::vector<float> averaging;  // the weight of each row of `larger`; empty for the largest tensor
};

// Cells of the canvas in a straight or diagonal line.
struct Ray {
    int first, stride, length;
};

// The canvas in one of the first four directions. The other four retrace these.
struct Direction {
    bool diagonal;
    std::vector<Ray> rays;
    std::vector<int> behind, ahead;  // each cell's neighbour; off the canvas is one past the last cell
};

struct Plan {
    explicit Plan(const Description& puzzle);

    Description puzzle;
    Index length[AXES], cells;
    TensorShape shape[TENSORS];
    std::vector<Edge> edges;                 // by axis, from e to w
    const float* averaging_over[AXES] = {};  // for h and w: the weight of each cell of the mask
    Direction directions[4];

    Arena arena;
    Workspace scratch{arena};
    std::deque<Workspace> tapes;
};

// What all the kernels of one pass share. Heads are logits, row scores and column scores.
struct Pass {
    const float *theta, *noise;
    float *kl, *reconstruction, *heads[3];
    float* d_theta;
    const float *d_kl, *d_reconstruction;
    float* d_heads[3];
    double step;
    std::int32_t training;
};

// One kernel's place in the network. Forward, it reads x and writes out, which may be the same memory.
// Backward, it turns g from the gradient of out into that of x, in place, and adds to d_theta.
// Softmax, cummax and shift can train in place too: their backward pass then turns out back into x.
struct Stage {
    Plan* plan;
    Workspace* tape;  // what the forward pass leaves for the backward pass
    const float* x[TENSORS];
    float* out[TENSORS];  // null for a tensor that the stage leaves alone
    float* g[TENSORS];
    std::int64_t weights[TENSORS][5];  // where each parameter starts in theta; -1 if there is none
};

// One tensor's share of a kernel's arguments.
struct Operand {
    int s;
    const TensorShape& shape;
    Index rows;
    const float* x;
    float *out, *g;
    const std::int64_t* starts;
    const Pass& pass;

    Operand(const Stage& stage, const Pass& pass, int s)
        : s(s),
          shape(stage.plan->shape[s]),
          rows(shape.rows),
          x(stage.x[s]),
          out(stage.out[s]),
          g(stage.g[s]),
          starts(stage.weights[s]),
          pass(pass) {}

    bool has_weights() const { return starts[0] >= 0; }
    bool in_place() const { return out == x; }
    const float* weight(int role) const { return pass.theta + starts[role]; }
    float* d_weight(int role) const { return pass.d_theta + starts[role]; }
};

enum Role { IN, OUT };

// f(operand, channels) for the first `count` tensors, with the channels as a compile-time constant.
template <class F>
void for_operands(const Stage& stage, const Pass& pass, F f, int count = TENSORS) {
    for (int s = 0; s < count; ++s) {
        const Operand t(stage, pass, s);
        if (!t.out && !t.has_weights()) continue;
        if (t.shape.channels == 8) f(t, std::integral_constant<int, 8>{});
        else f(t, std::integral_constant<int, 16>{});
    }
}

using Kernel = void (*)(const Stage&, const Pass&);

// Runs a kernel. Returns 0, or 1 if memory ran out.
int launch(Kernel kernel, const Stage& stage, const Pass& pass);

#define EXPORT extern "C" __attribute__((visibility("default")))
#define EXPORT_KERNEL(name, forward, backward)                         \
    EXPORT int name##_forward(const Stage* stage, const Pass* pass) {  \
        return launch(forward, *stage, *pass);                         \
    }                                                                  \
    EXPORT int name##_backward(const Stage* stage, const Pass* pass) { \
        return launch(backward, *stage, *pass);                        \
    }
