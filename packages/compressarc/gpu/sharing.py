"""`layers.share_up` and `layers.share_down`. Each one's backward pass walks the other's forward path."""

import numpy as np
import triton.language as tl
from torch import Tensor

from compressarc.architecture import AXES, TENSORS
from compressarc.gpu.fibres import Fibres, some_fibres
from compressarc.gpu.launching import Chain, Kernel, Launch, Pointer
from compressarc.gpu.matrices import Matrices
from compressarc.gpu.plan import Plan
from compressarc.gpu.products import normed_output, projected
from compressarc.gpu.tiles import LANES, add_to, lanes, read


@Kernel
def spread(table: Pointer, count: int, weights: Pointer, y: Pointer) -> None:
    """Adds each row of a smaller tensor to its fibre. The grid's second axis is the place in the fibre."""
    first, stride, smaller, _ = some_fibres(table, count)
    row, live = first + tl.program_id(1) * stride, smaller >= 0
    add_to(
        y, row * LANES + lanes(), read(y, smaller * LANES + lanes(), live) * read(weights, row, live), live
    )


@Kernel
def collect(table: Pointer, count: int, length: int, weights: Pointer, y: Pointer) -> None:
    row, stride, smaller, _ = some_fibres(table, count)
    live = smaller >= 0
    total = read(y, row * LANES + lanes(), live) * read(weights, row, live)
    for _place in tl.range(1, length, loop_unroll_factor=4):
        row += stride
        total += read(y, row * LANES + lanes(), live) * read(weights, row, live)
    add_to(y, smaller * LANES + lanes(), total, live)


def share_up(plan: Plan, matrices: Matrices, stage: str) -> Chain:
    y, dy = plan.buffer(), plan.scratch[0]
    exchange = Chain(_ascend(plan, y, average=False), _descend(plan, dy, average=False))
    return _share(plan, matrices, stage, y, exchange)


def share_down(plan: Plan, matrices: Matrices, stage: str) -> Chain:
    y, dy = plan.buffer(), plan.scratch[0]
    exchange = Chain(_descend(plan, y, average=True), _ascend(plan, dy, average=True))
    return _share(plan, matrices, stage, y, exchange)


def _share(plan: Plan, matrices: Matrices, stage: str, y: Tensor, exchange: Chain) -> Chain:
    """A tensor that the last layer leaves out takes part with matrices of zeros."""
    tiles, dy = plan.all_tiles, plan.scratch[0]
    into, out = (matrices.add(tiles, plan.weights(stage, role)) for role in ("in", "out"))
    return projected(plan, tiles, into, y, dy) + exchange + normed_output(plan, tiles, out, y, dy)


def _ascend(plan: Plan, y: Tensor, *, average: bool) -> list[Launch]:
    each = [(Fibres.along(plan, axis), _weights(plan, axis if average else "")) for axis in AXES]
    return [spread((f.programs, f.length), f.table, len(f.table), weights, y) for f, weights in each]


def _descend(plan: Plan, y: Tensor, *, average: bool) -> list[Launch]:
    each = [(Fibres.along(plan, axis), _weights(plan, axis if average else "")) for axis in AXES[::-1]]
    return [collect(f.programs, f.table, len(f.table), f.length, weights, y) for f, weights in each]


def _weights(plan: Plan, axis: str) -> Tensor:
    """Each row's share of the average along the axis. With no axis, they are all 1."""
    if (_weights, axis) not in plan.made:
        weights = np.full(plan.size, 1 / plan.puzzle.lengths.get(axis, 1))
        if axis in ("h", "w") and plan.puzzle.output_size_certain:
            for s in (s for s in TENSORS if axis in s):
                rows = plan.numbered(s)  # a tensor without rows reads the first row's mask
                mask = plan.puzzle.mask[:, None, None, : rows.shape[3], : rows.shape[4]]
                weights[rows] = mask / (mask.sum(AXES.index(axis), keepdims=True) + 1e-4)
        plan.made[_weights, axis] = plan.put(weights)
    return plan.made[_weights, axis]
