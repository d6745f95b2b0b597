"""What one pass of the model gives, on either back end."""

from typing import NamedTuple

from jaxtyping import Float
from torch import Tensor

from compressarc.history import RECONSTRUCTION_WEIGHT


class Heads(NamedTuple):
    """The last axis is the side: input grid, output grid. Colours are palette indices, black first."""

    logits: Float[Tensor, "e colour h w 2"]
    row_scores: Float[Tensor, "e h 2"]
    column_scores: Float[Tensor, "e w 2"]


class Output(NamedTuple):
    kl: Float[Tensor, "18"]
    reconstruction: Float[Tensor, ""]
    heads: Heads

    @property
    def loss(self) -> Float[Tensor, ""]:
        return self.kl.sum() + RECONSTRUCTION_WEIGHT * self.reconstruction
