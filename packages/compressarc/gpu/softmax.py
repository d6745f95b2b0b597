"""`layers.softmax`. Each subset of the axes has a lane, whose number has a bit for each of those axes.

The step has two channels, so its buffers hold pairs: first one for each row, and then each subset's totals.
Those of a subset come from those of a smaller one, so four launches give them all.
"""

from collections import defaultdict
from itertools import combinations

import numpy as np
import triton.language as tl

from compressarc.architecture import AXES, TENSORS
from compressarc.gpu.fibres import Fibres, some_fibres
from compressarc.gpu.launching import Block, Chain, Kernel, Pointer, inline
from compressarc.gpu.matrices import NONE, Matrices
from compressarc.gpu.plan import Plan
from compressarc.gpu.products import add_gradient, projected
from compressarc.gpu.tiles import (
    FAR,
    LANES,
    STATE,
    dot,
    lanes,
    matrix,
    overwrite,
    read,
    store_share,
    tile,
    tile_rows,
)

_BITS = {"w": 8, "h": 4, "d": 2, "c": 1}


@Kernel
def total_along(table: Pointer, count: int, length: int, y: Pointer, logs: tl.constexpr) -> None:
    """Each fibre's sum, or log-sum-exp."""
    row, stride, target, live = some_fibres(table, count)
    channel = tl.arange(0, 2)[None, :]
    top = read(y, 2 * row + channel, live)
    total = tl.exp(top - top) if logs else top
    for place in tl.range(1, length, loop_unroll_factor=8):
        value = read(y, 2 * (row + place * stride) + channel, live)
        if logs:
            higher = tl.maximum(top, value)
            total, top = total * tl.exp(top - higher) + tl.exp(value - higher), higher
        else:
            total += value
    tl.store(y + 2 * target + channel, top + tl.log(total) if logs else total, live)


@inline
def pairs(number: Block) -> Block:
    return 2 * number[:, :, None] + tl.arange(0, 2)[None, None, :]


@inline
def softmaxes(tiles: Pointer, places: Pointer, y: Pointer) -> tuple[Block, Block]:
    """By row, subset and channel. Also the place of each one's total, below 0 where there is none."""
    row, live, _ = tile_rows(tiles)
    at = pairs(tl.load(places + row * LANES + lanes(), live, other=-1))
    return tl.exp(read(y, pairs(row), live[:, :, None]) - tl.load(y + at, at >= 0, other=FAR)), at


@Kernel
def add_softmaxes(tiles: Pointer, places: Pointer, y: Pointer, out: Pointer, x: Pointer) -> None:
    at, live, tensor = tile(tiles, STATE)
    values, out_0, out_1 = read(x, at, live), matrix(out, tensor, 0), matrix(out, tensor, 1)
    p_0, p_1 = tl.split(softmaxes(tiles, places, y)[0])
    overwrite(x, at, values + dot(p_0, out_0) + dot(p_1, out_1), live)


@Kernel
def weigh_gradients(
    tiles: Pointer,
    places: Pointer,
    y: Pointer,
    out: Pointer,
    d_out: Pointer,
    g: Pointer,
    weighed: Pointer,
    dy: Pointer,
) -> None:
    """A softmax's gradient is p · dp − p · Σ(p · dp). This leaves the first term, and its row sums."""
    at, live, tensor = tile(tiles, STATE)
    gradient, out_0, out_1 = read(g, at, live), matrix(out, tensor, 0), matrix(out, tensor, 1)
    p, _ = softmaxes(tiles, places, y)
    p_0, p_1 = tl.split(p)
    store_share(d_out, 0, p_0, gradient)
    store_share(d_out, 1, p_1, gradient)
    found = p * tl.join(dot(gradient, tl.trans(out_0)), dot(gradient, tl.trans(out_1)))
    row, exists, _ = tile_rows(tiles)
    tl.store(weighed + pairs(row * LANES + lanes()), found, exists[:, :, None])
    tl.store(dy + pairs(row), tl.sum(found, 1, keep_dims=True), exists[:, :, None])


@Kernel
def softmaxes_backward(
    tiles: Pointer,
    places: Pointer,
    y: Pointer,
    dy: Pointer,
    saved: Pointer,
    into: Pointer,
    d_into: Pointer,
    g: Pointer,
    width: tl.constexpr,
) -> None:
    own, live, _ = tile(tiles, width)
    p, at = softmaxes(tiles, places, y)
    second_0, second_1 = tl.split(tl.sum(p * read(dy, at, at >= 0), 1, keep_dims=True))
    second = tl.where(live, tl.where(lanes() == 0, second_0, second_1), 0)
    add_gradient(tiles, saved, into, d_into, read(dy, own, live) - second, g)


def softmax(plan: Plan, matrices: Matrices, stage: str) -> Chain:
    totals, tiles = plan.shared(_Totals), plan.all_tiles
    y, dy = plan.zeros(totals.size, 2), totals.gradients
    into = matrices.add(tiles, plan.weights(stage, "in"))
    out = matrices.add(tiles, {s: _by_lane(s, each) for s, each in plan.weights(stage, "out").items()})
    start = (len(tiles), tiles.table, totals.places, y)
    return projected(plan, tiles, into, y, softmaxes_backward, totals.places, y, dy) + Chain(
        [
            *(total_along(*each.arguments, y, logs=True) for each in totals.forward),
            add_softmaxes(*start, out.weights, plan.x),
        ],
        [
            weigh_gradients(*start, out.weights, out.shares, plan.g, totals.weighed, dy),
            *(total_along(*each.arguments, dy, logs=False) for each in totals.backward),
        ],
    )


class _Totals:
    """Where they lie, and the fibres that lead to them. Going backward, each subset has its own terms."""

    def __init__(self, plan: Plan) -> None:
        self._end = plan.size
        found = {s: {0: plan.numbered(s)} for s in TENSORS}
        forward, backward = defaultdict(list), defaultdict(list)
        for axis, bit in _BITS.items():
            for subsets in (found[s] for s in TENSORS if axis in s):
                for subset, rows in list(subsets.items()):
                    subsets[subset | bit] = self._room(rows, axis)
                    forward[axis].append((rows, subsets[subset | bit]))

        self.size = self._end + self._end % 2  # so that what follows is aligned
        self._end = self.size + plan.size * LANES.value
        places = np.full((plan.size, LANES.value), -1, np.int32)
        for subsets in found.values():
            own = subsets.pop(0)
            for subset, totals in subsets.items():
                places[own, subset], rows = totals, self.size + own * LANES.value + subset
                for axis in (axis for axis, bit in _BITS.items() if subset & bit):
                    target = self._room(rows, axis) if subset % _BITS[axis] else totals
                    backward[axis].append((rows, target))
                    rows = target
        self.places, self.gradients = plan.put(places), plan.zeros(self._end, 2)
        self.weighed = self.gradients[self.size :]
        self.forward = [Fibres(plan, axis, forward[axis]) for axis in _BITS]
        self.backward = [Fibres(plan, axis, backward[axis]) for axis in _BITS]

    def _room(self, rows: np.ndarray, axis: str) -> np.ndarray:
        """For their totals along the axis."""
        like = rows.take([0], AXES.index(axis))
        self._end += like.size
        return np.arange(self._end - like.size, self._end).reshape(like.shape)


def _by_lane(tensor: str, places: np.ndarray) -> np.ndarray:
    """From the model's rows, a pair for each subset, to a matrix for each of the two, with a row a lane."""
    bits = [_BITS[axis] for axis in tensor.lstrip("e")]
    used = [sum(subset) for size in range(len(bits)) for subset in combinations(bits, size + 1)]
    result = np.full((2, LANES.value, places.shape[1]), NONE)
    result[:, used] = places[0::2], places[1::2]
    return result
