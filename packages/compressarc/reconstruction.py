"""The cost, in nats, of the known grids given the heads. A grid may lie anywhere on the canvas."""

import numpy as np
import torch
from jaxtyping import Float
from torch import Tensor

from compressarc.outputs import Heads
from compressarc.puzzle import Puzzle

ANNEALING_STEPS = 100
"""Until then, a grid of uncertain size has its scores and its choice of place softened."""


class Placement:
    """Where the known grids can lie along one axis of the canvas."""

    def __init__(self, lengths: np.ndarray, certain: np.ndarray, canvas: int, like: Tensor) -> None:
        length, offset, place = np.ogrid[1 : canvas + 1, :canvas, :canvas]
        fits = (offset + length <= canvas)[..., 0]
        true_length = length[..., 0] == lengths[:, None, None]
        self.windows = like.new_tensor((offset <= place) & (place < offset + length))
        self.rivals = like.new_tensor(np.where(fits & (true_length | ~certain[:, None, None]), 0, -np.inf))
        self.true_length = like.new_tensor(true_length)

        self.offsets = canvas - int(lengths.min()) + 1
        self.fits = like.new_tensor(np.where(fits[lengths - 1, : self.offsets], 0, -np.inf))
        self.shifts = like.new_tensor(np.array([np.eye(canvas, k=k) for k in range(self.offsets)]))

    def log_probability(self, scores: Float[Tensor, "grid place"]) -> Float[Tensor, "grid offset"]:
        # A window scores inside − outside = 2·inside − total, and the total cancels.
        windows = 2 * torch.einsum("gp,lop->glo", scores, self.windows)
        normaliser = (windows + self.rivals).flatten(1).logsumexp(1, keepdim=True)
        return (windows * self.true_length).sum(1)[:, : self.offsets] - normaliser + self.fits


class Reconstruction:
    def __init__(self, puzzle: Puzzle, like: Tensor) -> None:
        example, side = np.nonzero(puzzle.cells[:, :, 0, 0] >= 0)
        certain = np.where(side, puzzle.output_size_certain, puzzle.input_size_certain)
        heights, widths = puzzle.extent[example, side].T
        colours = np.arange(len(puzzle.palette))[:, None, None]
        self.known = torch.tensor(2 * example + side, device=like.device)
        self.uncertain = like.new_tensor(~certain)
        self.one_hot = like.new_tensor(puzzle.cells[example, side][:, None] == colours)
        self.rows = Placement(heights, certain, puzzle.lengths["h"], like)
        self.columns = Placement(widths, certain, puzzle.lengths["w"], like)

    def __call__(self, heads: Heads, step: Float[Tensor, ""]) -> Float[Tensor, ""]:
        logits, rows, columns = (x.movedim(-1, 1).flatten(0, 1).index_select(0, self.known) for x in heads)
        softness = self.uncertain * (1 - step / ANNEALING_STEPS).clamp(min=0)
        alpha, beta = 0.01**softness, 0.1**softness

        # The log-likelihood of each grid at every offset is a cross-correlation, taken one axis at a time.
        shifted = torch.einsum("gcHW,ihH->gichW", logits.log_softmax(1), self.rows.shifts)
        matches = torch.einsum("gichW,gchw->giwW", shifted, self.one_hot)
        log_likelihood = (
            torch.einsum("giwW,jwW->gij", matches, self.columns.shifts)
            + self.rows.log_probability(alpha[:, None] * rows)[:, :, None]
            + self.columns.log_probability(alpha[:, None] * columns)[:, None, :]
        )
        return -((beta[:, None] * log_likelihood.flatten(1)).logsumexp(1) / beta).sum()
