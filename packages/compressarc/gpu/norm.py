"""`multitensor.norm`. Each tile leaves its share of two sums, and a second launch adds the shares up."""

import triton.language as tl
from torch import Tensor

from compressarc.architecture import TENSORS
from compressarc.gpu.launching import Block, Chain, Kernel, Launch, Pointer, inline
from compressarc.gpu.plan import Plan, Tiles
from compressarc.gpu.tiles import LANES, STATE, field, lanes, overwrite, read, tile

_TILES = tl.constexpr(64)


@inline
def store_sums(sums: Pointer, first: Block, second: Block) -> None:
    at = tl.program_id(0) * 2 * LANES + tl.arange(0, LANES)
    tl.store(sums + at, first.to(tl.float64))
    tl.store(sums + at + LANES, second.to(tl.float64))


@inline
def store_moments(tiles: Pointer, sums: Pointer, x: Block, live: Block) -> None:
    """The sums of x and of its square. Only what is left of x about the tile's mean is added in float32."""
    centre = tl.sum(x, 0) / field(tiles, 1).to(tl.float32)
    rest = tl.where(live, x - centre[None, :], 0)
    rests, squares = tl.sum(rest, 0).to(tl.float64), tl.sum(rest * rest, 0).to(tl.float64)
    exact, count = centre.to(tl.float64), field(tiles, 1).to(tl.float64)
    store_sums(sums, count * exact + rests, (count * exact + 2 * rests) * exact + squares)


@inline
def store_gradient_sums(sums: Pointer, dn: Block, n: Block) -> None:
    store_sums(sums, tl.sum(dn, 0), tl.sum(dn * n, 0))


@inline
def tensor_means(spans: Pointer, sums: Pointer) -> tuple[Block, Block]:
    count = field(spans, 1)
    first, second = tl.full((_TILES, LANES), 0, tl.float64), tl.full((_TILES, LANES), 0, tl.float64)
    for done in tl.range(0, count, _TILES, loop_unroll_factor=2):
        number = done + tl.arange(0, _TILES)[:, None]
        at = (field(spans, 0) + number) * 2 * LANES + lanes()
        first += read(sums, at, number < count)
        second += read(sums, at + LANES, number < count)
    rows = field(spans, 3).to(tl.float64)
    return tl.sum(first, 0) / rows, tl.sum(second, 0) / rows


@inline
def normalised(x: Block, moments: Pointer, tensor: Block, channel: Block) -> Block:
    own = moments + tensor * 3 * LANES + channel
    return ((x - tl.load(own)) - tl.load(own + LANES)) * tl.load(own + 2 * LANES)


@inline
def norm_gradient(
    dn: Block, n: Block, moments: Pointer, means: Pointer, tensor: Block, channel: Block
) -> Block:
    own = means + tensor * 2 * LANES + channel
    scale = tl.load(moments + (tensor * 3 + 2) * LANES + channel)
    return ((dn - tl.load(own)) - n * tl.load(own + LANES)) * scale


@Kernel
def tile_moments(tiles: Pointer, x: Pointer, sums: Pointer, width: tl.constexpr) -> None:
    at, live, _ = tile(tiles, width)
    store_moments(tiles, sums, read(x, at, live), live)


@Kernel
def merge_moments(spans: Pointer, sums: Pointer, moments: Pointer) -> None:
    """The mean, what rounding it left, and the scale. The backward pass would magnify that remainder."""
    mean, squares = tensor_means(spans, sums)
    own, rounded = moments + field(spans, 2) * 3 * LANES + tl.arange(0, LANES), mean.to(tl.float32)
    variance = (squares - mean * mean).to(tl.float32)
    tl.store(own, rounded)
    tl.store(own + LANES, (mean - rounded.to(tl.float64)).to(tl.float32))
    tl.store(own + 2 * LANES, 1 / tl.sqrt_rn(tl.where(variance < 0, 0, variance) + 1e-8))


@Kernel
def merge_means(spans: Pointer, sums: Pointer, means: Pointer) -> None:
    first, second = tensor_means(spans, sums)
    own = means + field(spans, 2) * 2 * LANES + tl.arange(0, LANES)
    tl.store(own, first.to(tl.float32))
    tl.store(own + LANES, second.to(tl.float32))


@Kernel
def normalise(tiles: Pointer, x: Pointer, moments: Pointer, n: Pointer, in_place: tl.constexpr) -> None:
    at, live, tensor = tile(tiles, STATE)
    values = normalised(read(x, at, live), moments, tensor, lanes())
    tl.store(n + at, values, live)
    if in_place:
        overwrite(x, at, values, live)


@Kernel
def tile_gradient_sums(tiles: Pointer, dn: Pointer, n: Pointer, sums: Pointer) -> None:
    at, live, _ = tile(tiles, STATE)
    store_gradient_sums(sums, read(dn, at, live), read(n, at, live))


@Kernel
def normalise_backward(
    tiles: Pointer,
    dn: Pointer,
    n: Pointer,
    moments: Pointer,
    means: Pointer,
    dx: Pointer,
    add: tl.constexpr,
    width: tl.constexpr,
) -> None:
    at, live, tensor = tile(tiles, width)
    gradient = norm_gradient(read(dn, at, live), read(n, at, live), moments, means, tensor, lanes())
    if add:
        gradient += read(dx, at, live)
    overwrite(dx, at, gradient, live)


class Norm:
    """One norm's moments, and its launches before and after `plan.sums` holds the tiles' shares."""

    def __init__(self, plan: Plan, tiles: Tiles) -> None:
        self.plan, self.tiles = plan, tiles
        self.moments = plan.zeros(len(TENSORS), 3, LANES.value)
        self.merge = merge_moments(len(tiles.spans), tiles.span_table, plan.sums, self.moments)
        self.merge_gradient = merge_means(len(tiles.spans), tiles.span_table, plan.sums, plan.means)

    def backward(self, dn: Tensor, n: Tensor, dx: Tensor, width: int) -> list[Launch]:
        """Replaces `dn` by the gradient of x if that is `dx`, and otherwise adds to `dx`."""
        buffers = (dn, n, self.moments, self.plan.means, dx)
        last = normalise_backward(len(self.tiles), self.tiles.table, *buffers, add=dx is not dn, width=width)
        return [self.merge_gradient, last]


def moments_of(plan: Plan, tiles: Tiles, x: Tensor, width: int) -> Chain:
    """Leaves the tiles' shares in `plan.sums`, where the kernel that wrote x couldn't."""
    return Chain([tile_moments(len(tiles), tiles.table, x, plan.sums, width=width)])


def norm_of_state(plan: Plan, tiles: Tiles, n: Tensor, dn: Tensor) -> Chain:
    """Leaves it in `n`. If `dn` is the state's own gradient, the norm also replaces the state."""
    norm, count = Norm(plan, tiles), len(tiles)
    return moments_of(plan, tiles, plan.x, STATE.value) + Chain(
        [norm.merge, normalise(count, tiles.table, plan.x, norm.moments, n, in_place=dn is plan.g)],
        [
            tile_gradient_sums(count, tiles.table, dn, n, plan.sums),
            *norm.backward(dn, n, plan.g, STATE.value),
        ],
    )
