"""What the layers need to know of a puzzle's geometry, as tensors on one device."""

from dataclasses import dataclass

import numpy as np
import torch
from jaxtyping import Float, Int
from torch import Tensor

from compressarc.architecture import AXES, TENSORS
from compressarc.directions import COUPLING, lines, orbits, predecessors
from compressarc.multitensor import Features, Unfolded
from compressarc.puzzle import Puzzle

_HEADING = (np.arange(8) + np.array([[0], [0], [4], [4]])) % 8
"""By channel and slice, the direction of travel: the last two channels go against their slice's."""


@dataclass(frozen=True)
class Lines:
    """Four of the eight slices, rearranged so that each line of cells lies along the last axis."""

    cells: Int[Tensor, "4 1 1 4 slot"]
    slots: Int[Tensor, "4 1 1 4 cell"]
    penalty: Float[Tensor, "4 e 1 4 line place"]
    """Keeps a slot out of its line's extremes: 0 in the mask, 1000 outside, and far more on padding."""

    @classmethod
    def along(cls, heading: np.ndarray, mask: np.ndarray, like: Tensor) -> "Lines":
        examples, height, width = mask.shape
        cells = np.array([[lines(height, width, d) for d in channel] for channel in heading.tolist()])
        penalty = np.pad(1000.0 * ~mask.reshape(examples, -1), ((0, 0), (0, 1)), constant_values=1e9)
        flat = cells.reshape(4, 1, 1, 4, -1)
        return cls(
            cells=torch.tensor(flat, device=like.device),
            slots=torch.tensor(flat.argsort()[..., : height * width], device=like.device),
            penalty=like.new_tensor(penalty[:, cells]).transpose(0, 1).unsqueeze(2).contiguous(),
        )


@dataclass(frozen=True)
class Canvas:
    lengths: dict[str, int]
    mask: Float[Tensor, "1 e 1 1 h w"]
    masked_averages: bool
    straight: Lines
    diagonal: Lines
    predecessors: Int[Tensor, "4 1 1 8 cell"]
    couplings: dict[str, Tensor]
    """For each tensor with directions: by pair of directions, the share of each matrix of the stack."""
    planes: dict[str, Tensor]

    @classmethod
    def of(cls, puzzle: Puzzle, like: Tensor) -> "Canvas":
        _, height, width = puzzle.mask.shape
        behind = np.array([predecessors(height, width, d) for d in range(8)])[_HEADING]
        return cls(
            lengths=puzzle.lengths,
            mask=like.new_tensor(puzzle.mask)[None, :, None, None],
            masked_averages=puzzle.output_size_certain,
            straight=Lines.along(_HEADING[:, 0::2], puzzle.mask, like),
            diagonal=Lines.along(_HEADING[:, 1::2], puzzle.mask, like),
            predecessors=torch.tensor(behind, device=like.device)[:, None, None],
            couplings={
                s: like.new_tensor(COUPLING[..., None] * np.eye(orbits(s).max() + 1)[orbits(s)])
                for s in TENSORS
                if "d" in s
            },
            planes={s: like.new_tensor(np.ascontiguousarray(planes)) for s, planes in puzzle.planes.items()},
        )

    def unfold(self, x: Features, axes: str) -> Unfolded:
        return x.reshape(-1, *(self.lengths[axis] if axis in axes else 1 for axis in AXES))

    def with_axes(self, x: Float[Tensor, "positions channels"], axes: str) -> Float[Tensor, "... channels"]:
        return x.unflatten(0, [self.lengths[axis] for axis in axes])

    def channels_last(self, x: Features, axes: str) -> Float[Tensor, "... channels"]:
        return self.with_axes(x.T, axes)
