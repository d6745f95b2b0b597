"""A sparse random matrix with orthonormal columns, applied without being formed."""

import math

import torch
from jaxtyping import Float
from torch import Tensor, nn

from arc_optim.seeds import generator
from arc_optim.settings import check_dimension

_MOST_FREQUENCIES = 8


class Projection(nn.Module):
    """Multiplies by a `size` × `dimension` matrix P with PᵀP = I and up to 16 entries in a row.

    The rows come in blocks of `dimension`. Each block is another mixture of the same few shuffled, signed
    copies of the input, and is then shuffled and signed itself. The mixtures are orthonormal, which makes P
    so, and they are one small matrix product, which makes it quick. The rows that are left over read one
    coordinate each. Every lookup is a permutation, so the gradient never adds in a varying order.
    """

    scale: Tensor
    copy_order: Tensor
    copy_signs: Tensor
    mixtures: Tensor
    leftover: Tensor
    row_order: Tensor
    row_signs: Tensor

    def __init__(self, size: int, dimension: int, *, seed: int, like: Tensor) -> None:
        super().__init__()
        check_dimension(size, dimension)
        # Drawn on the CPU, so that a seed names the same matrix on every device.
        random = generator(seed, "projection")
        blocks, spare_rows = divmod(size, dimension)
        mixtures = _mixtures(blocks, min(_MOST_FREQUENCIES, dimension // 2), random)
        copies = mixtures.shape[1]
        # Distinct shifts of one shuffle, so that a row never reads a coordinate twice and cancels it.
        shuffle, shifts, spare = _permutations(3, dimension, random)
        leftover = spare[:spare_rows]
        squared_norms = torch.full((dimension,), blocks, dtype=torch.float64, device="cpu")
        squared_norms[leftover] += 1
        tables = {
            "scale": squared_norms.rsqrt(),
            "copy_order": shuffle[
                (shifts[:copies, None] + torch.arange(dimension, device="cpu")) % dimension
            ],
            "copy_signs": _signs(copies * dimension, random).view(copies, dimension),
            "mixtures": mixtures,
            "leftover": leftover,
            "row_order": _permutations(blocks, dimension, random),
            "row_signs": _signs(size, random),
        }
        for name, table in tables.items():
            dtype = like.dtype if table.is_floating_point() else table.dtype
            self.register_buffer(name, table.to(like.device, dtype), persistent=False)

    def forward(self, coordinates: Float[Tensor, " dimension"]) -> Float[Tensor, " size"]:
        # Mixed precision would round the weights themselves, and lose small moves.
        with torch.autocast(coordinates.device.type, enabled=False):
            scaled = coordinates * self.scale
            copies = scaled.expand_as(self.copy_order).gather(1, self.copy_order) * self.copy_signs
            blocks = (self.mixtures @ copies).gather(1, self.row_order)
            return torch.cat([blocks.flatten(), scaled.gather(0, self.leftover)]).mul_(self.row_signs)


def _mixtures(blocks: int, most: int, random: torch.Generator) -> Float[Tensor, "blocks copies"]:
    """Orthogonal columns and unit rows: a cosine and a sine at each of a few random frequencies."""
    frequencies = 1 + torch.randperm((blocks - 1) // 2, generator=random, device="cpu")[:most]
    if len(frequencies) == 0:
        return torch.ones(blocks, 1, dtype=torch.float64, device="cpu")
    turns = torch.outer(torch.arange(blocks, device="cpu"), frequencies) % blocks
    angles = turns.double() * (2 * math.pi / blocks)
    return torch.cat([angles.cos(), angles.sin()], dim=1) / math.sqrt(len(frequencies))


def _permutations(count: int, length: int, random: torch.Generator) -> Tensor:
    keys = torch.randint(2**62, (count, length), generator=random, device="cpu")
    return keys.argsort(dim=1, stable=True)


def _signs(count: int, random: torch.Generator) -> Float[Tensor, " count"]:
    return torch.randint(2, (count,), generator=random, dtype=torch.float32, device="cpu") * 2 - 1
