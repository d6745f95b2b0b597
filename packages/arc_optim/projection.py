"""A sparse random matrix with orthonormal columns, applied without being formed."""

import math
from collections.abc import Iterator
from typing import Any

import torch
from jaxtyping import Float
from torch import Tensor, nn

from arc_optim.seeds import generator
from arc_optim.settings import as_whole, check_dimension

_MOST_FREQUENCIES = 4
_BATCH_ROWS = 2**17


class Projection(nn.Module):
    """Multiplies by a `size` × `dimension` matrix P with PᵀP = I and up to 8 entries in a row.

    The input is shuffled, and copied a few times with random rotations and signs. The rows come in blocks of
    `dimension`: each is another mixture of the copies, rotated and signed in turn. The mixtures are
    orthogonal, which makes the columns so, and are one small matrix product, which makes it quick. The rows
    that are left over read one coordinate each. No lookup repeats an index, so that the gradient never adds
    in a varying order.
    """

    scale: Tensor
    shuffle: Tensor
    copy_shifts: Tensor
    copy_signs: Tensor
    mixtures: Tensor
    block_shifts: Tensor
    leftover: Tensor
    row_signs: Tensor

    def __init__(self, size: int, dimension: int, *, seed: int, like: Tensor) -> None:
        super().__init__()
        check_dimension(size, dimension)
        self.seed = as_whole("seed", seed)
        # Drawn on the CPU, so that a seed names the same matrix on every device.
        with torch.device("cpu"):
            tables = _draw_tables(size, dimension, generator(seed, "projection"))
        for name, table in tables.items():
            dtype = like.dtype if table.is_floating_point() else table.dtype
            self.register_buffer(name, table.to(like.device, dtype), persistent=False)

    def forward(self, coordinates: Float[Tensor, " dimension"]) -> Float[Tensor, " size"]:
        return _Product.apply(coordinates, self, False)

    def multiply(self, coordinates: Float[Tensor, " dimension"]) -> Float[Tensor, " size"]:
        shuffled = (coordinates * self.scale)[self.shuffle]
        copies = _rotate(shuffled.expand_as(self.copy_signs), self.copy_shifts).mul_(self.copy_signs)
        result = torch.empty_like(self.row_signs)
        for mixtures, shifts, signs, rows in self._batches(result):
            torch.mul(_rotate(mixtures @ copies, shifts), signs, out=rows)
        torch.mul(shuffled[self.leftover], self._spare(self.row_signs), out=self._spare(result))
        return result

    def multiply_transposed(self, vector: Float[Tensor, " size"]) -> Float[Tensor, " dimension"]:
        copies = torch.zeros_like(self.copy_signs)
        for mixtures, shifts, signs, rows in self._batches(vector):
            copies.addmm_(mixtures.T, _rotate(rows * signs, -shifts))
        shuffled = _rotate(copies.mul_(self.copy_signs), -self.copy_shifts).sum(0)
        shuffled.index_add_(0, self.leftover, self._spare(vector) * self._spare(self.row_signs))
        return torch.empty_like(shuffled).index_copy_(0, self.shuffle, shuffled).mul_(self.scale)

    def _batches(self, vector: Tensor) -> Iterator[tuple[Tensor, ...]]:
        """A few blocks at a time on a CPU, where temporaries of full size would cost more than the sums."""
        blocks, dimension = len(self.mixtures), len(self.scale)
        step = math.ceil(_BATCH_ROWS / dimension) if vector.is_cpu else blocks
        signs, rows = (
            flat[: blocks * dimension].view(blocks, dimension) for flat in (self.row_signs, vector)
        )
        return zip(
            *(table.split(step) for table in (self.mixtures, self.block_shifts, signs, rows)), strict=True
        )

    def _spare(self, vector: Tensor) -> Tensor:
        return vector[len(vector) - len(self.leftover) :]


class _Product(torch.autograd.Function):
    """P·x or Pᵀ·x; each is the other's gradient."""

    @staticmethod
    def forward(ctx: Any, vector: Tensor, projection: Projection, transposed: bool) -> Tensor:
        ctx.projection, ctx.transposed = projection, transposed
        # Mixed precision would round the weights themselves, and lose small moves.
        with torch.autocast("cpu" if vector.is_meta else vector.device.type, enabled=False):
            multiply = projection.multiply_transposed if transposed else projection.multiply
            return multiply(vector.to(projection.scale.dtype))

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, None, None]:
        return _Product.apply(gradient, ctx.projection, not ctx.transposed), None, None


def _rotate(rows: Tensor, shifts: Tensor) -> Tensor:
    """Roll each row left by its own shift, as block copies: several times as fast as `gather`."""
    count, width = rows.shape
    windows = torch.cat([rows, rows], dim=1).flatten().unfold(0, width, 1)
    return windows.index_select(0, torch.arange(count, device=rows.device) * 2 * width + shifts % width)


def _draw_tables(size: int, dimension: int, random: torch.Generator) -> dict[str, Tensor]:
    blocks, spare_rows = divmod(size, dimension)
    mixtures = _mixtures(blocks, min(_MOST_FREQUENCIES, dimension // 2), random)
    copies = mixtures.shape[1]
    shuffle = torch.randperm(dimension, generator=random)
    leftover = torch.randperm(dimension, generator=random)[:spare_rows]
    squared_norms = torch.full((dimension,), blocks, dtype=torch.float64)
    squared_norms[shuffle[leftover]] += 1
    return {
        "scale": squared_norms.rsqrt(),
        "shuffle": shuffle,
        # Distinct, so that a row never reads a coordinate twice and cancels it.
        "copy_shifts": torch.randperm(dimension, generator=random)[:copies],
        "copy_signs": _signs(copies * dimension, random).view(copies, dimension),
        "mixtures": mixtures,
        "block_shifts": torch.randint(dimension, (blocks,), generator=random),
        "leftover": leftover,
        "row_signs": _signs(size, random),
    }


def _mixtures(blocks: int, most: int, random: torch.Generator) -> Float[Tensor, "blocks copies"]:
    """Orthogonal columns and unit rows: a cosine and a sine at each of a few random frequencies."""
    frequencies = 1 + torch.randperm((blocks - 1) // 2, generator=random)[:most]
    if len(frequencies) == 0:
        return torch.ones(blocks, 1, dtype=torch.float64)
    angles = (torch.outer(torch.arange(blocks), frequencies) % blocks).double() * (2 * math.pi / blocks)
    return torch.cat([angles.cos(), angles.sin()], dim=1) / math.sqrt(len(frequencies))


def _signs(count: int, random: torch.Generator) -> Float[Tensor, " count"]:
    return torch.randint(2, (count,), generator=random, dtype=torch.float32) * 2 - 1
