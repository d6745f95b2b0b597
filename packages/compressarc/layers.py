"""The steps of a layer. Each takes the multitensor and returns the tensors that it updates."""

from collections import ChainMap
from collections.abc import Callable, Mapping
from itertools import combinations

import torch
import torch.nn.functional as F
from torch import Tensor

from compressarc.architecture import AXES, TENSORS, Stage, own_step
from compressarc.canvas import Canvas
from compressarc.multitensor import DIM, Multitensor, Unfolded, Weights, add_projected, norm, project
from compressarc.scans import cummax, shift

_EDGES = [(s.replace(axis, ""), axis, s) for axis in AXES for s in TENSORS if axis in s]
"""(smaller, axis, larger). Taken in order, these join each tensor to each of its supersets by one path."""


def share_up(x: Multitensor, weights: Weights, canvas: Canvas) -> Multitensor:
    """Each tensor hears from all those that have a subset of its axes."""
    y = {s: canvas.unfold(project(x[s], w["in"]), s) for s, w in weights.items()}
    for smaller, _, larger in _EDGES:
        if smaller in y:
            y[larger] = y[larger] + y[smaller]
    return _add_normed(x, y, weights)


def softmax(x: Multitensor, weights: Weights, canvas: Canvas) -> Multitensor:
    """Picks out the largest values, over every combination of axes within an example."""

    def over(y: Unfolded, dims: tuple[int, ...]) -> Unfolded:
        if len(dims) == 1:
            return y.softmax(dims[0])
        together = tuple(range(dims[-1] - len(dims) + 1, dims[-1] + 1))
        y = y.movedim(dims, together)
        return y.flatten(together[0], together[-1]).softmax(together[0]).view(y.shape).movedim(together, dims)

    updated = {}
    for s, w in weights.items():
        dims = [DIM[axis] for axis in s.lstrip("e")]
        subsets = [subset for size in range(len(dims)) for subset in combinations(dims, size + 1)]
        y = canvas.unfold(project(x[s], w["in"]), s)
        softmaxes = torch.cat([over(y, subset) for subset in subsets])
        updated[s] = add_projected(x[s], softmaxes.flatten(1), w["out"])
    return updated


def direction_share(x: Multitensor, weights: Weights, canvas: Canvas) -> Multitensor:
    """Mixes the directions, with one matrix for each orbit of pairs, so that the grid's symmetries hold."""
    updated = {}
    for s, w in weights.items():
        mixing = torch.einsum("ijm,mab->biaj", canvas.couplings[s], w["weight"]).reshape(64, 64)
        z = canvas.unfold(norm(x[s]), s).movedim(DIM["d"], 1)
        mixed = (mixing @ z.reshape(64, -1)).view(z.shape).movedim(1, DIM["d"])
        updated[s] = x[s] + mixed.flatten(1)
    return updated


def nonlinear(x: Multitensor, weights: Weights, canvas: Canvas) -> Multitensor:
    return {s: add_projected(x[s], F.silu(project(x[s], w["in"])), w["out"]) for s, w in weights.items()}


def share_down(x: Multitensor, weights: Weights, canvas: Canvas) -> Multitensor:
    """Each tensor hears the averages of all those that have a superset of its axes."""
    y = {s: canvas.unfold(project(x[s], w["in"]), s) for s, w in weights.items()}
    for smaller, axis, larger in reversed(_EDGES):
        if smaller in y:
            y[smaller] = y[smaller] + _average(y[larger], axis, canvas)
    return _add_normed(x, y, weights)


def _average(y: Unfolded, axis: str, canvas: Canvas) -> Unfolded:
    if axis not in "hw" or not canvas.masked_averages:
        return y.mean(DIM[axis], keepdim=True)
    height, width = y.shape[-2:]
    mask = canvas.mask[..., :height, :width]  # a tensor without rows reads the first row's mask
    return (y * mask).sum(DIM[axis], keepdim=True) / (mask.sum(DIM[axis], keepdim=True) + 1e-4)


def _add_normed(x: Multitensor, y: Multitensor, weights: Weights) -> Multitensor:
    return {s: add_projected(x[s], norm(y[s].flatten(1)), w["out"]) for s, w in weights.items() if "out" in w}


def norm_each(x: Multitensor, weights: Weights, canvas: Canvas) -> Multitensor:
    """Ends a layer. It gives only the tensors that are read afterwards."""
    return {s: norm(x[s]) for s in weights}


LAYER: dict[str, Callable[[Multitensor, Weights, Canvas], Multitensor]] = {"norm": norm_each} | {
    step.__name__: step for step in (cummax, direction_share, nonlinear, share_down, share_up, shift, softmax)
}
"""By a stage's step. Their order is in `Layout.stages`."""


def read_planes(x: Mapping[str, Tensor], weights: Weights, canvas: Canvas) -> Multitensor:
    """The conditioned solver's input layer, on tensors with a row for each position."""
    return {s: torch.addmm(x[s], canvas.planes[s], w["weight"]) for s, w in weights.items()}


def apply(stage: Stage, x: Multitensor, weights: Weights, canvas: Canvas) -> Multitensor:
    if stage.step in LAYER:
        return LAYER[stage.step](x, weights, canvas)
    return _transposed(apply_channels_last(stage, _transposed(x), weights, canvas))


def apply_channels_last(
    stage: Stage, x: Mapping[str, Tensor], weights: Weights, canvas: Canvas
) -> Multitensor:
    """On tensors with a row for each position, as the kernels hold them and as a user's step takes them."""
    if stage.step in LAYER:
        return _transposed(apply(stage, _transposed(x), weights, canvas))
    function = read_planes if stage.step == "read_planes" else own_step(stage.step).function
    updated = function(ChainMap({}, x), weights, canvas)  # type: ignore[arg-type]  # it may assign to x
    for s, tensor in updated.items():
        if s not in weights:
            raise ValueError(f"the step {stage.step} returned {s}, for which its shapes are None")
        if tensor.shape != x[s].shape:
            raise ValueError(f"the step {stage.step} turned {s} from {x[s].shape} into {tensor.shape}")
    return updated


def _transposed(x: Mapping[str, Tensor]) -> Multitensor:
    return {s: tensor.T for s, tensor in x.items()}
