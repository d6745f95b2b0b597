"""What most kernels are made of: a program works on one tile, which is some rows of one tensor.

A kernel reads all that it can before its first product. The compiler moves no read past one, so each later
read would be another wait for memory.
"""

import triton.language as tl

from compressarc.architecture import TENSORS, channels
from compressarc.gpu.launching import Block, Pointer, inline

ROWS = tl.constexpr(128)
LANES = tl.constexpr(16)
"""A row's channels in a program. Those that it lacks in memory are zero, and so is their part of a matrix."""
STATE = tl.constexpr(0)
"""Stands for the state's width: each tensor's own. A narrow tile fills the first half of its room."""
_NARROW = tl.constexpr(sum(1 << n for n, s in enumerate(TENSORS) if channels(s) == 8))
FIELDS = tl.constexpr(8)
"""The width of every table of whole numbers."""
MATRIX = tl.constexpr(16 * 16)
TENSOR_COUNT = tl.constexpr(len(TENSORS))
FAR = tl.constexpr(1e30)
"""Stands for infinity, whose differences would be NaN."""


@inline
def field(table: Pointer, number: tl.constexpr) -> Block:
    """Of this program's row in a table."""
    return tl.load(table + tl.program_id(0) * FIELDS + number)


@inline
def lanes() -> Block:
    return tl.arange(0, LANES)[None, :]


@inline
def tile_rows(tiles: Pointer) -> tuple[Block, Block, Block]:
    """The rows, which of them are in the tile, and its tensor."""
    rows = tl.arange(0, ROWS)[:, None]
    return field(tiles, 0) + rows, rows < field(tiles, 1), field(tiles, 2)


@inline
def tile(tiles: Pointer, width: tl.constexpr) -> tuple[Block, Block, Block]:
    """As `tile_rows`, with the place of each number in a buffer whose rows are so wide."""
    rows, live, tensor = tile_rows(tiles)
    if width == STATE:
        own = 8 * (2 - (tl.full((), _NARROW, tl.int32) >> tensor & 1))
        first = field(tiles, 0) * LANES + tl.arange(0, ROWS)[:, None] * own
    else:
        own, first = width, rows * width
    return first + lanes(), live & (lanes() < own), tensor


@inline
def read(buffer: Pointer, at: Block, live: Block) -> Block:
    return tl.load(buffer + at, live, other=0)


@inline
def overwrite(buffer: Pointer, at: Block, values: Block, live: Block) -> None:
    """For places that this program has read: some of its threads may not have done so yet."""
    tl.debug_barrier()
    tl.store(buffer + at, values, live)


@inline
def dot(a: Block, b: Block) -> Block:
    return tl.dot(a, b, input_precision="ieee")


@inline
def square() -> Block:
    return tl.arange(0, LANES)[:, None] * LANES + lanes()


@inline
def matrix(weights: Pointer, tensor: Block, block: Block) -> Block:
    return tl.load(weights + (block * TENSOR_COUNT + tensor) * MATRIX + square())


@inline
def product_backward(x: Block, dy: Block, weight: Block, shares: Pointer, block: Block) -> Block:
    """For `y = x @ weight`: stores this tile's share of the weight's gradient, and gives that of x."""
    store_share(shares, block, x, dy)
    return dot(dy, tl.trans(weight))


@inline
def store_share(shares: Pointer, block: Block, x: Block, dy: Block) -> None:
    """xᵀ @ dy. Each warp takes a quarter of the rows: all of them wouldn't fit in its registers."""
    quarters = tl.permute(tl.reshape(x, (4, ROWS // 4, LANES)), (0, 2, 1))
    gradient = tl.sum(dot(quarters, tl.reshape(dy, (4, ROWS // 4, LANES))), 0)
    tl.store(shares + (block * tl.num_programs(0) + tl.program_id(0)) * MATRIX + square(), gradient)
