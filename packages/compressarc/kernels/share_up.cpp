// layers.share_up
#include "sharing.h"

namespace {

constexpr bool UP = true;
using Tensors = Sharer<8, UP>::Tensors;

void forward(const Launch& launch) {
    const Tensors sums(launch, *launch.stage.tape);
    launch.for_pieces(SHARER(project()));
    sums.ascend();
    launch.for_pieces(SHARER(measure()), SHARER(add_normed()));
}

void backward(const Launch& launch) {
    const Tensors sums(launch, *launch.stage.tape), d_sums(launch, launch.plan.passing);
    launch.for_pieces(SHARER(measure_gradient()), SHARER(pass_back_norm(d_sums)));
    d_sums.descend();
    launch.for_pieces(SHARER(pass_back_projection(d_sums)));
    launch.for_tensors(SHARER(add_weights()));
}

}  // namespace

EXPORT_KERNEL(share_up, forward, backward)
