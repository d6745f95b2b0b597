// layers.share_down. The largest tensor hears nothing, so it comes first forward and last backward.
#include "sharing.h"

namespace {

constexpr bool UP = false;
using Tensors = Sharer<8, UP>::Tensors;

// One job for the pieces of the largest tensor, and another for the rest.
template <class Largest, class Others>
auto by_size(Largest largest, Others others) {
    return [=](const auto& t) { t.s == LARGEST ? largest(t) : others(t); };
}

void forward(const Launch& launch) {
    const Tensors sums(launch, *launch.stage.tape);
    sums.clear_absent();
    launch.for_pieces(by_size(SHARER(measure()), SHARER(project())));
    sums.descend();
    launch.for_pieces(by_size([](auto&) {}, SHARER(measure())), SHARER(add_normed()));
}

void backward(const Launch& launch) {
    const Tensors sums(launch, *launch.stage.tape), d_sums(launch, launch.plan.passing);
    d_sums.clear_absent();
    launch.for_pieces(SHARER(measure_gradient()), by_size([](auto&) {}, SHARER(pass_back_norm(d_sums))));
    d_sums.ascend();
    launch.for_pieces(by_size(SHARER(pass_back_norm(d_sums)), SHARER(pass_back_projection(d_sums))));
    launch.for_tensors(SHARER(add_weights()));
}

}  // namespace

EXPORT_KERNEL(share_down, forward, backward)
