"""What the conditioned network is told: each input, laid over its output in several ways, and any hints."""

import hashlib
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from arc_tasks import Grid, Task
from compressarc.conditioned.sizes import output_sizes
from compressarc.puzzle import Puzzle, Size


@dataclass(frozen=True)
class HintedTask(Task):
    """A task, with what another solver has found out about it."""

    hints: tuple[tuple[Grid, ...], ...] = ()
    """Each has a grid for every demonstration and then every test input, to lie over the output."""
    output_sizes: tuple[Size, ...] | None = None
    """Of the test outputs."""

    def __post_init__(self) -> None:
        tests = len(self.test_inputs)
        if any(len(hint) != len(self.demonstrations) + tests for hint in self.hints):
            raise ValueError("a hint needs a grid for each demonstration and each test input")
        if self.output_sizes is not None and len(self.output_sizes) != tests:
            raise ValueError(f"output_sizes needs a size for each of the {tests} test inputs")

    @property
    def digest(self) -> str:
        return hashlib.sha256(f"{super().digest}{self.hints}{self.output_sizes}".encode()).hexdigest()


@dataclass(frozen=True)
class ConditionedPuzzle(Puzzle):
    reconstructs_inputs: bool = False
    overlays: bool = True

    @classmethod
    def of(cls, task: Task, *, predict_size: bool, background: bool, **options: Any) -> "ConditionedPuzzle":
        puzzle = cls(**vars(Puzzle.from_task(task)), **options)
        if sizes := getattr(task, "output_sizes", None) or (predict_size and output_sizes(task)):
            shown, asked = puzzle.sizes[: puzzle.demonstrations], puzzle.sizes[puzzle.demonstrations :]
            tests = ((before, after) for (before, _), after in zip(asked, sizes, strict=True))
            puzzle = replace(puzzle, sizes=(*shown, *tests), output_size_certain=True)
        if background:
            counts = Counter(colour for grid in task.grids for row in grid for colour in row)
            [(commonest, cells)] = counts.most_common(1)
            if len(counts) > 1 and (0 not in counts or cells > counts.total() / 2):
                puzzle = replace(puzzle, palette=(commonest, *sorted(counts.keys() - {commonest})))
        return puzzle

    @cached_property
    def cells(self) -> np.ndarray:
        cells = super().cells
        if not self.reconstructs_inputs:
            cells[:, 0] = -1
        return cells

    @cached_property
    def planes(self) -> dict[str, np.ndarray]:
        """Each is scaled to unit variance. One that says nothing, or repeats another, is left out."""
        inputs = [
            np.array(grid) for grid in (*(e.input for e in self.task.demonstrations), *self.task.test_inputs)
        ]
        sizes = [after for _, after in self.sizes]
        layers = [inputs, *getattr(self.task, "hints", ())]
        if self.overlays and self.output_size_certain:
            layers += [list(map(lay, inputs, sizes)) for lay in (_tiled, _scaled, _from_far_corner)]
        one_hot = np.stack([self._one_hot(grids) for grids in layers], axis=-1)
        regions = [one_hot[:, 0], one_hot[..., :1].sum(1)]
        if self.output_size_certain:
            regions.append(self._one_hot([np.full(size, self.palette[0]) for size in sizes])[:, 0, ..., None])
        planes = {
            "echw": _standardised(one_hot[:, 1:]),
            "ehw": _standardised(np.concatenate(regions, axis=-1)),
        }
        return {s: values for s, values in planes.items() if values.size}

    def _one_hot(self, grids: Sequence[Grid] | Sequence[np.ndarray]) -> np.ndarray:
        """By example, colour, row and column. What lies beyond the canvas is cut off."""
        height, width = self.lengths["h"], self.lengths["w"]
        canvas = np.full((len(grids), height, width), -1)
        for example, grid in enumerate(grids):
            part = np.array(grid)[:height, :width]
            canvas[example, : len(part), : len(part[0])] = part
        return (canvas[:, None] == np.array(self.palette)[:, None, None]).astype(np.float32)


def _tiled(grid: np.ndarray, size: Size) -> np.ndarray:
    return grid[np.ix_(*(np.arange(after) % before for before, after in zip(grid.shape, size, strict=True)))]


def _scaled(grid: np.ndarray, size: Size) -> np.ndarray:
    places = (
        (2 * np.arange(after) + 1) * before // (2 * after)
        for before, after in zip(grid.shape, size, strict=True)
    )
    return grid[np.ix_(*places)]


def _from_far_corner(grid: np.ndarray, size: Size) -> np.ndarray:
    return _tiled(grid[::-1, ::-1], size)[::-1, ::-1]


def _standardised(planes: np.ndarray) -> np.ndarray:
    """By position and plane."""
    columns = {column.tobytes(): column for column in planes.reshape(-1, planes.shape[-1]).T if column.std()}
    return np.array([(column - column.mean()) / column.std() for column in columns.values()]).T
