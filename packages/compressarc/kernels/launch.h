// How a kernel goes through the pieces of the tensors.
#pragma once

#include "plan.h"

enum Role { IN, OUT };

// One piece's share of a kernel's arguments. Its tensor has `Channels` channels.
template <int Channels>
struct Operand {
    static constexpr int K = Channels, A_SITE = K == 8 ? 4 : 1;  // vectors

    const Stage& stage;
    const Pass& pass;
    const Plan& plan;
    const int s;
    const Tensor& tensor;
    const Index first, sites, vectors;
    const Vec* const x;
    Vec *const out, *const g;
    Blocks &tape, &passing, &scratch;

    Operand(const Stage& stage, const Pass& pass, int piece, int thread)
        : stage(stage),
          pass(pass),
          plan(*stage.plan),
          s(plan.pieces[piece].tensor),
          tensor(plan.tensors[s]),
          first(plan.pieces[piece].first),
          sites(plan.pieces[piece].sites),
          vectors(sites * A_SITE),
          x(own(stage.x[s])),
          out(own(stage.out[s])),
          g(own(stage.g[s])),
          tape((*stage.tape)[piece]),
          passing(stage.plan->passing[piece]),
          scratch(stage.plan->scratch[thread]) {}

    // This piece's part of an array that has one T for each of the tensor's vectors.
    template <class T>
    T* own(T* whole) const {
        return whole ? whole + first * A_SITE : nullptr;
    }
    bool in_place() const { return out == x; }
    const float* weight(int role) const { return pass.theta + stage.weights[s][role]; }
    float* d_weight(int role) const { return pass.d_theta + stage.weights[s][role]; }

    // The sum of what the tensor's pieces left in a block, in an earlier phase or pass.
    template <class T>
    T total_on_tape(int block) const {
        return total<T>(*stage.tape, block);
    }
    template <class T>
    T total_in_passing(int block) const {
        return total<T>(plan.passing, block);
    }

  private:
    template <class T>
    T total(const Store& store, int block) const {
        T sum = store[tensor.first_piece].template read<T>(block);
        for (int n = 1; n < tensor.pieces; ++n) sum += store[tensor.first_piece + n].template read<T>(block);
        return sum;
    }
};

// Its loops call f(operand) for the tensors that the stage writes or has weights for.
struct Launch {
    const Stage& stage;
    const Pass& pass;
    Plan& plan;

    template <class F>
    void for_pieces(F f) const {
        if (plan.team->size == 1)
            for (int piece = 0; piece < int(plan.pieces.size()); ++piece) visit(f, piece, 0);
        else
            plan.team->run(plan.pieces.size(),
                           [&](int job, int thread) { visit(f, plan.largest_first[job], thread); });
    }

    // The second phase of a piece waits for the first of all its tensor's pieces.
    template <class First, class Second>
    void for_pieces(First first, Second second) const {
        if (plan.team->size > 1) return for_pieces(first), for_pieces(second);
        for (const Tensor& t : plan.tensors) {  // backwards the second time, for what is still in the cache
            for (int n = 0; n < t.pieces; ++n) visit(first, t.first_piece + n, 0);
            for (int n = t.pieces - 1; n >= 0; --n) visit(second, t.first_piece + n, 0);
        }
    }

    // In order and on this thread, each with its first piece. Rows and columns share their weights, so only
    // this may add to a weight's gradient.
    template <class F>
    void for_tensors(F f) const {
        for (const Tensor& t : plan.tensors) visit(f, t.first_piece, 0);
    }

    // f(first, count) on all the examples.
    template <class F>
    void for_examples(F f) const {
        if (plan.tensors[LARGEST].pieces == 1) f(0, plan.length[E]);
        else plan.team->run(plan.length[E], [&](int example, int) { f(example, 1); });
    }

  private:
    template <class F>
    __attribute__((noinline)) void visit(F& f, int piece, int thread) const {
        const int s = plan.pieces[piece].tensor;
        if (!stage.out[s] && stage.weights[s][0] < 0) return;
        if (plan.tensors[s].has(D)) f(Operand<8>(stage, pass, piece, thread));
        else f(Operand<16>(stage, pass, piece, thread));
    }
};

// Returns 0, or 1 if memory ran out.
int run_kernel(void (*kernel)(const Launch&), const Stage& stage, const Pass& pass);

#define EXPORT_KERNEL(name, forward, backward)                         \
    EXPORT int name##_forward(const Stage* stage, const Pass* pass) {  \
        return run_kernel(forward, *stage, *pass);                     \
    }                                                                  \
    EXPORT int name##_backward(const Stage* stage, const Pass* pass) { \
        return run_kernel(backward, *stage, *pass);                    \
    }

// Makes a function template something that a loop can be given.
#define EACH(function) [&](const auto& t) { function(t); }
