"""Reading answers off the heads."""

from functools import cache, lru_cache
from typing import NamedTuple

import numpy as np
from jaxtyping import Float, Int

from arc_tasks import Answer
from compressarc.puzzle import Puzzle


class Candidate(NamedTuple):
    packed: bytes
    """The answer as each grid's height, width and colours in turn: small, and quick to compare."""
    uncertainty: float

    @property
    def score(self) -> float:
        """The logarithm of its weight in a vote."""
        return -10 * self.uncertainty


@lru_cache(maxsize=4096)
def _row(cells: bytes) -> tuple[int, ...]:
    """A run's answers are much alike, so they share their rows."""
    return tuple(cells)


def unpack(packed: bytes) -> Answer:
    grids = []
    while packed:
        height, width = packed[:2]
        grids.append(tuple(_row(packed[2 + row * width : 2 + (row + 1) * width]) for row in range(height)))
        packed = packed[2 + height * width :]
    return tuple(grids)


def decode(
    puzzle: Puzzle,
    logits: Float[np.ndarray, "passes test colour h w"],
    row_scores: Float[np.ndarray, "passes test h"],
    column_scores: Float[np.ndarray, "passes test w"],
    *,
    examples: slice | None = None,
) -> list[Candidate]:
    """A candidate for each pass, from the heads of these examples' outputs: by default the tests'."""
    colours = np.array(puzzle.palette, dtype=np.uint8)[logits.argmax(axis=2)]
    doubt = np.log(np.exp(logits - logits.max(axis=2, keepdims=True)).sum(axis=2))

    packed, uncertainty = [b""] * len(logits), [0.0] * len(logits)
    tests = puzzle.sizes[examples or slice(puzzle.demonstrations, None)]
    for test, (_, assumed) in enumerate(tests):
        height, width = assumed if puzzle.output_size_certain else (None, None)
        rows = best_windows(row_scores[:, test], height).tolist()
        columns = best_windows(column_scores[:, test], width).tolist()
        for i, ((top, bottom), (left, right)) in enumerate(zip(rows, columns, strict=True)):
            grid = colours[i, test, top:bottom, left:right]
            packed[i] += bytes(grid.shape) + grid.tobytes()
            uncertainty[i] += float(doubt[i, test, top:bottom, left:right].sum()) / (grid.size * len(tests))
    return list(map(Candidate, packed, uncertainty))


def best_windows(
    scores: Float[np.ndarray, "passes place"], length: int | None
) -> Int[np.ndarray, "passes 2"]:
    """The start and end of the window with the highest sum: the shortest on a tie, then the first."""
    windows = _windows(scores.shape[1], length)
    totals = np.zeros((len(scores), scores.shape[1] + 1))
    np.cumsum(scores, axis=1, dtype=np.float64, out=totals[:, 1:])
    return windows[(totals[:, windows[:, 1]] - totals[:, windows[:, 0]]).argmax(axis=1)]


@cache
def _windows(canvas: int, length: int | None) -> np.ndarray:
    lengths = [length] if length else range(1, canvas + 1)
    return np.array([(start, start + size) for size in lengths for start in range(canvas - size + 1)])
