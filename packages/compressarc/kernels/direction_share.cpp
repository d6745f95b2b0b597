// layers.direction_share, in the basis that makes it block diagonal.
//
// The mixing commutes with flipping the rows and with flipping the columns. So it never mixes sums of
// directions that differ in parity under those flips, and its 64 products of 8 × 8 matrices become
// 3² + 2² + 2² + 1² = 18.
#include <algorithm>

#include "moments.h"
#include "plan.h"
#include "products.h"

namespace {

constexpr Index CELLS = 32;  // to a tile; each has 8 directions of 8 channels
constexpr int WIDE = 64;
constexpr int BLOCK_FLOATS = 18 * 64;

// By parity under the row flip and the column flip: even-even (3), odd-even (2), even-odd (2), odd-odd (1).
template <class T>
INLINE void to_parities(const T* z, T* p) {
    const T a = z[1] + z[7], b = z[3] + z[5], c = z[1] - z[7], d = z[3] - z[5];
    p[0] = z[0] + z[4], p[1] = z[2] + z[6], p[2] = a + b;
    p[3] = z[0] - z[4], p[4] = a - b;
    p[5] = z[2] - z[6], p[6] = c + d;
    p[7] = c - d;
}

// The transpose of to_parities, and its inverse but for the squared length of each sum.
INLINE void from_parities(const V* p, V* z) {
    const V a = p[2] + p[4], b = p[2] - p[4], c = p[6] + p[7], d = p[6] - p[7];
    z[0] = p[0] + p[3], z[4] = p[0] - p[3], z[2] = p[1] + p[5], z[6] = p[1] - p[5];
    z[1] = a + c, z[7] = a - c, z[3] = b + d, z[5] = b - d;
}

constexpr float SQUARED_LENGTH[8] = {2, 2, 4, 2, 4, 2, 4, 4};

// f(first parity, parities, where the block's matrix starts), all as compile-time constants.
template <class F>
INLINE void for_blocks(F f) {
    using std::integral_constant;
    f(integral_constant<int, 0>{}, integral_constant<int, 3>{}, 0);
    f(integral_constant<int, 3>{}, integral_constant<int, 2>{}, 9 * 64);
    f(integral_constant<int, 5>{}, integral_constant<int, 2>{}, 13 * 64);
    f(integral_constant<int, 7>{}, integral_constant<int, 1>{}, 17 * 64);
}

// The linear map from a tensor's stack of matrices to the four blocks.
class Blocks {
  public:
    Blocks(const Description& puzzle, int s) {
        // share[output parity][input parity][matrix], the matrices in three vectors
        Row<24> share[8][8], mixed[8][8];
        for (int i = 0; i < 8; ++i) {
            float one_hot[8][24] = {};
            Row<24> row[8];
            for (int j = 0; j < 8; ++j)
                one_hot[j][puzzle.orbits[s * 64 + i * 8 + j]] = puzzle.coupling[i * 8 + j];
            for (int j = 0; j < 8; ++j) row[j] = Row<24>::at(one_hot[j]);
            to_parities(row, mixed[i]);
        }
        for (int from = 0; from < 8; ++from) {
            Row<24> column[8];
            for (int i = 0; i < 8; ++i) column[i] = mixed[i][from];
            to_parities(column, share[from]);
        }
        for_blocks([&](int first, int n, int start) {
            for (int from = 0; from < n; ++from)
                for (int to = 0; to < n; ++to) {
                    float shares[24];
                    const float lengths = SQUARED_LENGTH[first + from] * SQUARED_LENGTH[first + to];
                    (share[first + from][first + to] * (1 / lengths)).put(shares);
                    for (int m = 0; m < 18; ++m)
                        if (shares[m] != 0)
                            terms[count++] = {m, start + 64 * n * from + 8 * to, 8 * n, shares[m]};
                }
        });
    }

    void build(const float* stack, float* blocks) const {
        std::fill_n(blocks, BLOCK_FLOATS, 0.0f);
        for_rows([&](int in_stack, int in_blocks, float share) {
            add_to(blocks + in_blocks, load(stack + in_stack) * share);
        });
    }

    void add_gradient(const float* d_blocks, float* d_stack) const {
        for_rows([&](int in_stack, int in_blocks, float share) {
            add_to(d_stack + in_stack, load(d_blocks + in_blocks) * share);
        });
    }

  private:
    struct Term {
        int matrix, start, stride;
        float share;
    };
    Term terms[18 * 4];  // an entry of a block draws on at most four matrices
    int count = 0;

    template <class F>
    INLINE void for_rows(F f) const {
        for (int k = 0; k < count; ++k)
            for (int row = 0; row < 8; ++row)
                f(64 * terms[k].matrix + 8 * row, terms[k].start + terms[k].stride * row, terms[k].share);
    }
};

void multiply_blocks(const float* tile, Index cells, const float* blocks, float* product) {
    for_blocks([&](auto first, auto n, int start) {
        auto into = [=](int column, auto like) {
            return [=](Index r, decltype(like) row)
                       INLINED { row.put(product + r * WIDE + 8 * first + column); };
        };
#ifdef __AVX512F__
        if constexpr (n == 3) {
            multiply_wide<24, WIDE, 24>(tile, cells, blocks, into(0, Row<16>{}));
            return multiply_narrow<24, WIDE, 24>(tile, cells, blocks + 16, into(16, Row<8>{}));
        }
#endif
        multiply<8 * n, 8 * n, WIDE>(tile + 8 * first, cells, blocks + start, into(0, Row<8 * n>{}));
    });
}

// Also asks for the same slice's part of the next tile.
INLINE V soon_and_now(const float* p) { return fetch_ahead<8, 8 * CELLS>(p), load(p); }

// Up to CELLS positions, each with its eight directions `stride` floats apart.
struct Tile {
    Index cells, stride, start[CELLS];

    template <class Value>
    INLINE void read(float* parities, Value value) const {
        for (Index r = 0; r < cells; ++r) {
            V z[8], p[8];
            UNROLL
            for (int d = 0; d < 8; ++d) z[d] = value(start[r] + d * stride);
            to_parities(z, p);
            UNROLL
            for (int k = 0; k < 8; ++k) store(parities + r * WIDE + 8 * k, p[k]);
        }
    }

    template <class Emit>
    INLINE void write(const float* parities, Emit emit) const {
        for (Index r = 0; r < cells; ++r) {
            V z[8], p[8];
            UNROLL
            for (int k = 0; k < 8; ++k) p[k] = load(parities + r * WIDE + 8 * k);
            from_parities(p, z);
            UNROLL
            for (int d = 0; d < 8; ++d) emit(start[r] + d * stride, z[d]);
        }
    }
};

template <class F>
INLINE void for_cell_tiles(const Operand& t, const Plan& plan, F f) {
    const Index slice =
        (t.shape.axes >> H & 1 ? plan.length[H] : 1) * (t.shape.axes >> W & 1 ? plan.length[W] : 1);
    Tile tile{0, 8 * slice, {}};
    Index block = 0, cell = 0;
    auto one = [&](Index, Index cells) {
        for (tile.cells = 0; tile.cells < cells; ++tile.cells) {
            tile.start[tile.cells] = WIDE * slice * block + 8 * cell;
            if (++cell == slice) cell = 0, ++block;
        }
        f(tile);
    };
    for_tiles(t.rows / 8, one, CELLS);
}

void forward_tensor(const Operand& t, const Plan& plan, Workspace& tape) {
    float* blocks = tape.take(BLOCK_FLOATS);
    Blocks(plan.puzzle, t.s).build(t.weight(0), blocks);
    Moments<8> moments;
    moments.add(t.x, t.rows);
    const auto normaliser = moments.normaliser();
    normaliser.put(tape.take(Normaliser<8>::FLOATS));

    const float* x = t.x;
    float* out = t.out;
    auto read_n = [=](Index at) INLINED { return normaliser(Row<8>{soon_and_now(x + at)}).v[0]; };
    for_cell_tiles(t, plan, [&](const Tile& tile) {
        alignas(64) float z[CELLS * WIDE], mixed[CELLS * WIDE];
        tile.read(z, [=](Index at) INLINED { return __builtin_prefetch(out + at), read_n(at); });
        multiply_blocks(z, tile.cells, blocks, mixed);
        tile.write(mixed, [=](Index at, V update) INLINED { store(out + at, load(x + at) + update); });
    });
}

void backward_tensor(const Operand& t, const Plan& plan, Workspace& tape) {
    const float* blocks = tape.take(BLOCK_FLOATS);
    const auto normaliser = Normaliser<8>::at(tape.take(Normaliser<8>::FLOATS));
    const float* x = t.x;
    float* g = t.g;
    auto read_g = [=](Index at) INLINED { return soon_and_now(g + at); };

    alignas(64) float d_blocks[BLOCK_FLOATS] = {};
    Totals<24> g_sum;  // of the even parities: the others add up to nothing over the directions
    for_cell_tiles(t, plan, [&](const Tile& tile) {
        alignas(64) float z[CELLS * WIDE], d_mixed[CELLS * WIDE];
        tile.read(z, [=](Index at) INLINED { return normaliser(Row<8>{soon_and_now(x + at)}).v[0]; });
        tile.read(d_mixed, read_g);
        for_blocks([&](auto first, auto n, int start) {
            add_outer<8 * n, 8 * n, WIDE, WIDE>(z + 8 * first, d_mixed + 8 * first, tile.cells,
                                                d_blocks + start);
        });
        g_sum.add(sum_rows<24>(tile.cells, [&](Index r) INLINED { return Row<24>::at(d_mixed + r * WIDE); }));
    });
    Blocks(plan.puzzle, t.s).add_gradient(d_blocks, t.d_weight(0));

    // dz is linear in g, so the means of dz and of dz·z follow from the sums just taken.
    alignas(64) float transposed[BLOCK_FLOATS];
    float mean[8] = {}, correlation[8] = {};
    const auto g_mean = g_sum.over(t.rows);
    for (int i = 0; i < 24; ++i)
        mean[i % 8] += SQUARED_LENGTH[i / 8] * total((Row<24>::at(blocks, i) * g_mean).folded());
    for_blocks([&](int, auto n, int start) {
        constexpr int size = 8 * n;
        std::copy_n(Transposed<size, size>(blocks + start).values, size * size, transposed + start);
        for (int i = 0; i < size; ++i)
            correlation[i % 8] +=
                total((Row<size>::at(blocks + start, i) * Row<size>::at(d_blocks + start, i)).folded());
    });
    const NormGradient<8> norm{normaliser.scale, Row<8>::at(mean), Row<8>::at(correlation) * (1.0f / t.rows)};

    for_cell_tiles(t, plan, [&](const Tile& tile) {
        alignas(64) float d_mixed[CELLS * WIDE], dz[CELLS * WIDE];
        tile.read(d_mixed, [=](Index at) INLINED { return __builtin_prefetch(x + at), read_g(at); });
        multiply_blocks(d_mixed, tile.cells, transposed, dz);
        tile.write(dz, [=](Index at, V dn)
                           INLINED { norm(Row<8>{dn}, normaliser(Row<8>{load(x + at)})).add_to(g + at); });
    });
}

void forward(const Stage& stage, const Pass& pass) {
    for_operands(stage, pass, [&](const Operand& t, auto) { forward_tensor(t, *stage.plan, *stage.tape); });
}

void backward(const Stage& stage, const Pass& pass) {
    for_operands(stage, pass, [&](const Operand& t, auto) { backward_tensor(t, *stage.plan, *stage.tape); });
}

}  // namespace

EXPORT_KERNEL(direction_share, forward, backward)
