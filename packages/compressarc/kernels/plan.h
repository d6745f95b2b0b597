// One puzzle's geometry and memory, and the arguments of a kernel. Mirrored in fused/library.py.
//
// A site is a position without its direction. A tensor is stored site by site: one vector of 16 channels, or
// four vectors that hold the 8 channels of each direction.
#pragma once

#include <deque>
#include <optional>
#include <vector>

#include "memory.h"
#include "team.h"

enum Axis { E, C, D, H, W, AXES };
constexpr int TENSORS = 18;
constexpr int MAX_SIDE = 128;

// Tensors are in the order of architecture.py.
constexpr int SPACELESS = 6, EH = 6, EW = 10, ECHW = 15, EDHW = 16, LARGEST = 17;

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

// Those of the tensors with some axes. By axis: each site's place without that axis, and its weight in an
// average over it.
struct Sites {
    Index count = 1;
    Index plane = 1;  // those of one example and colour
    std::vector<std::int32_t> without[AXES];
    std::vector<float> averaging[AXES];
};

struct Tensor {
    int axes;
    Index sites, positions;
    Index positions_before;  // in the earlier tensors
    int first_piece, pieces;

    bool has(int axis) const { return axes >> axis & 1; }
    int vectors_a_site() const { return has(D) ? 4 : 1; }
};

// A large tensor is cut into its examples, and a small one is one piece. A piece is one job, with sums of its
// own. The cuts depend on the puzzle alone, so any number of threads adds up in the same order.
struct Piece {
    int tensor;
    Index first, sites;
};

// Joins a tensor to the one that lacks one of its axes.
struct Edge {
    int smaller, larger, axis;
};

// Two lines of cells of one length, which a vector walks together: one in each half.
struct Rays {
    int first[2], stride[2], direction[2], length;

    bool are_diagonal() const { return direction[0] % 2; }
};

// What one direction_share matrix adds to one 8 × 8 block of the mixing, in the basis of parities.
struct MixingTerm {
    int matrix, block;
    float share;
};

// Blocks for each piece, or for each thread.
using Store = std::vector<Blocks>;

struct Plan {
    explicit Plan(const Description& puzzle);

    const Sites& sites_of(int axes) const { return sites[axes & ~(1 << D)]; }
    Store new_store(std::size_t size) { return Store(size, Blocks(arena)); }

    Description puzzle;
    Index length[AXES], cells;
    Sites sites[1 << AXES];
    Tensor tensors[TENSORS];
    std::vector<Piece> pieces;
    std::vector<int> largest_first;          // the pieces
    std::vector<Edge> edges;                 // by axis, from e to w
    std::vector<Rays> rays;                  // in the first four directions; the other four retrace them
    std::vector<std::array<int, 8>> behind;  // each cell's neighbour against each direction, or `cells`
    std::vector<MixingTerm> mixing[TENSORS];

    Arena arena;
    Store passing;  // by piece: what one kernel keeps between its phases
    Store scratch;  // by thread: what one job keeps
    std::deque<Store> tapes;
    std::optional<Team> team;
};

std::vector<MixingTerm> mixing_terms(const std::int32_t* orbits, const float* coupling);

// What all the kernels of one pass share. Heads are logits, row scores and column scores.
struct Pass {
    const float *theta, *noise;
    float *kl, *reconstruction, *heads[3];
    float* d_theta;
    const float *d_kl, *d_reconstruction;
    float* d_heads[3];
    double step;
    std::int32_t training, threads;
};

// One kernel's place in the network. Forward, it reads x and writes out, which may be the same memory.
// Backward, it turns g from the gradient of out into that of x, in place, and adds to d_theta.
// Softmax, cummax and shift can train in place too: their backward pass then turns out back into x.
struct Stage {
    Plan* plan;
    Store* tape;  // by piece: what the forward pass leaves for the backward pass
    const Vec* x[TENSORS];
    Vec* out[TENSORS];  // null for a tensor that the stage leaves alone
    Vec* g[TENSORS];
    std::int64_t weights[TENSORS][5];  // where each parameter starts in theta; -1 if there is none
};

#define EXPORT extern "C" __attribute__((visibility("default")))
