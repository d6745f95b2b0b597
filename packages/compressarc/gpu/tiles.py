"""What most kernels are made of: a program works on one tile, which is some rows of one tensor."""

import triton.language as tl

from compressarc.architecture import TENSORS
from compressarc.gpu.launching import Block, Pointer, inline

ROWS = tl.constexpr(128)
LANES = tl.constexpr(16)
"""A row's channels. Those that a tensor lacks are zero, and so are their rows and columns in a matrix."""
FIELDS = tl.constexpr(8)
"""The width of every table of whole numbers."""
MATRIX = tl.constexpr(16 * 16)
TENSOR_COUNT = tl.constexpr(len(TENSORS))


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
def tile(tiles: Pointer) -> tuple[Block, Block, Block]:
    """As `tile_rows`, with the place of each number in a buffer."""
    rows, live, tensor = tile_rows(tiles)
    return rows * LANES + lanes(), live, tensor


@inline
def read(buffer: Pointer, at: Block, live: Block) -> Block:
    return tl.load(buffer + at, live, other=0)


@inline
def overwrite(buffer: Pointer, at: Block, values: Block, live: Block) -> None:
    """For places that this program has read: some of its threads may not have done so yet."""
    tl.debug_barrier()
    tl.store(buffer + at, values, live)


@inline
def add_to(buffer: Pointer, at: Block, values: Block, live: Block) -> None:
    overwrite(buffer, at, read(buffer, at, live) + values, live)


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
def product_backward(
    x: Block, dy: Block, weights: Pointer, shares: Pointer, tensor: Block, block: Block
) -> Block:
    """For `y = x @ matrix`: stores this tile's share of the matrix's gradient, and gives that of x."""
    store_share(shares, block, x, dy)
    return dot(dy, tl.trans(matrix(weights, tensor, block)))


@inline
def store_share(shares: Pointer, block: Block, x: Block, dy: Block) -> None:
    """xᵀ @ dy. Each warp takes a quarter of the rows: all of them wouldn't fit in its registers."""
    quarters = tl.permute(tl.reshape(x, (4, ROWS // 4, LANES)), (0, 2, 1))
    gradient = tl.sum(dot(quarters, tl.reshape(dy, (4, ROWS // 4, LANES))), 0)
    tl.store(shares + (block * tl.num_programs(0) + tl.program_id(0)) * MATRIX + square(), gradient)
