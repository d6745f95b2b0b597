"""What one pass of the model gives, on either back end."""

import math
from typing import NamedTuple

import torch
from jaxtyping import Float
from torch import Tensor

from compressarc.architecture import TENSORS
from compressarc.puzzle import Puzzle
from compressarc.settings import LOSS_WEIGHTS


class Heads(NamedTuple):
    """The last axis is the side: input grid, output grid. Colours are palette indices, black first."""

    logits: Float[Tensor, "e colour h w 2"]
    row_scores: Float[Tensor, "e h 2"]
    column_scores: Float[Tensor, "e w 2"]


def output_shapes(puzzle: Puzzle) -> tuple[tuple[int, ...], ...]:
    """Of the KL, the reconstruction and the three heads."""
    e, c, _, h, w = puzzle.lengths.values()
    return (len(TENSORS),), (), (e, c + 1, h, w, 2), (e, h, 2), (e, w, 2)


def output_places(puzzle: Puzzle) -> list[Tensor]:
    """Where each of those has its numbers in one vector that holds them end to end."""
    shapes = output_shapes(puzzle)
    sizes = [math.prod(shape) for shape in shapes]
    return [
        piece.view(shape) for piece, shape in zip(torch.arange(sum(sizes)).split(sizes), shapes, strict=True)
    ]


def output_weights(puzzle: Puzzle, loss_weights: tuple[float, float]) -> Tensor:
    """The loss's gradient with respect to that vector."""
    pairs = zip(output_shapes(puzzle), (*loss_weights, 0, 0, 0), strict=True)
    return torch.cat(
        [torch.full((math.prod(shape),), weight, dtype=torch.float32) for shape, weight in pairs]
    )


class _Terms(NamedTuple):
    kl: Float[Tensor, "18"]
    reconstruction: Float[Tensor, ""]
    heads: Heads


class Output(_Terms):
    loss_weights: tuple[float, float] = LOSS_WEIGHTS
    """Set by the model. It is no field, so that an output unpacks into three."""

    @property
    def loss(self) -> Float[Tensor, ""]:
        of_kl, of_reconstruction = self.loss_weights
        kl = self.kl.sum()
        return (kl if of_kl == 1 else of_kl * kl) + of_reconstruction * self.reconstruction
