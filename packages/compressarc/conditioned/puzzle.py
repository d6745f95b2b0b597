"""What the conditioned network is told: each input, laid over its output in several ways, and any hints."""

import hashlib
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from jaxtyping import Float, Int

from arc_tasks import Grid, Task
from arc_tasks.checks import MAX_SIDE, parse_grid
from compressarc.conditioned.attributes import telling_attributes
from compressarc.conditioned.overlays import Layer, overlays
from compressarc.conditioned.sizes import output_sizes
from compressarc.puzzle import Puzzle, Size

GATE_SCALE = 5.0
"""So that a gate can move by several nats within a few dozen steps."""


@dataclass(frozen=True)
class HintedTask(Task):
    """A task, with what another solver has found out about it."""

    hints: tuple[tuple[Grid, ...], ...] = ()
    """Each has a grid for every demonstration and then every test input, to lie over the output."""
    output_sizes: tuple[Size, ...] | None = None
    """Of the test outputs."""

    def __post_init__(self) -> None:
        super().__post_init__()
        tests = len(self.test_inputs)
        if any(len(hint) != len(self.demonstrations) + tests for hint in self.hints):
            raise ValueError("a hint needs a grid for each demonstration and each test input")
        hints = tuple(
            tuple(parse_grid(_cut(grid), f"hints[{h}][{g}]") for g, grid in enumerate(hint))
            for h, hint in enumerate(self.hints)
        )
        object.__setattr__(self, "hints", hints)
        if self.output_sizes is not None:
            sizes = np.asarray(self.output_sizes)
            if sizes.shape != (tests, 2) or not np.isin(sizes, range(1, MAX_SIDE + 1)).all():
                wanted = f"a height and a width, each from 1 to {MAX_SIDE}"
                raise ValueError(f"output_sizes needs {wanted}, for each of the {tests} test inputs")
            object.__setattr__(self, "output_sizes", tuple(map(tuple, sizes.astype(int).tolist())))

    @property
    def digest(self) -> str:
        return hashlib.sha256(f"{super().digest}{self.hints}{self.output_sizes}".encode()).hexdigest()


def _cut(grid: object) -> object:
    """No canvas is larger, so the rest of a hint would never be read."""
    return np.array(grid, ndmin=2)[:MAX_SIDE, :MAX_SIDE].tolist()


@dataclass(frozen=True)
class ConditionedPuzzle(Puzzle):
    overlays: bool = True
    attributes: bool = True
    copy_gates: bool = True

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

    @property
    def keeps_size(self) -> bool:
        return self.output_size_certain and all(before == after for before, after in self.sizes)

    @cached_property
    def cells(self) -> np.ndarray:
        cells = super().cells
        cells[:, 0] = -1
        return cells

    @cached_property
    def planes(self) -> dict[str, np.ndarray]:
        """Each is scaled to unit variance. One that says nothing, or repeats another, is left out."""
        regions = [self._layers[:, 0], self._layers[..., :1].sum(1)]
        masks = [[np.ones(size) for _, size in self.sizes]] if self.output_size_certain else []
        if self.attributes and self.keeps_size:
            masks += telling_attributes(self._inputs, self._outputs, self.palette[0])
        regions += [self._on_canvas(mask)[..., None] > 0 for mask in masks]
        planes = {
            "echw": _standardised(self._layers[:, 1:]),
            "ehw": _standardised(np.concatenate(regions, axis=-1)),
        }
        return {s: values for s, values in planes.items() if values.size}

    @property
    def gates(self) -> int:
        return self._layers.shape[-1] if self.copy_gates and self.output_size_certain else 0

    @cached_property
    def copies(self) -> Float[np.ndarray, "e colour h w gate"]:
        """What the gates add to the logits. An input of another size than its output is left out."""
        copies = self._layers.copy()
        copies[..., 0] *= self.keeps_size
        return copies

    @cached_property
    def top_left(self) -> list[Float[np.ndarray, "e _place side=2"]]:
        """Scores for the rows and for the columns that place every grid at the top left."""
        return [
            np.where(np.arange(self.lengths[axis])[:, None] < self.extent[:, None, :, n], 1.0, -1.0)
            for n, axis in enumerate("hw")
        ]

    @cached_property
    def _inputs(self) -> Layer:
        shown = (example.input for example in self.task.demonstrations)
        return [np.array(grid) for grid in (*shown, *self.task.test_inputs)]

    @cached_property
    def _outputs(self) -> Layer:
        return [np.array(example.output) for example in self.task.demonstrations]

    @cached_property
    def _layers(self) -> Float[np.ndarray, "e colour h w layer"]:
        """The input, the hints and the overlays, one-hot."""
        layers = [self._inputs, *getattr(self.task, "hints", ())]
        if self.overlays and self.output_size_certain:
            sizes = [after for _, after in self.sizes]
            layers += overlays(self._inputs, self._outputs, sizes, self.palette[0])
        colours = np.stack([self._on_canvas(layer) for layer in layers], axis=-1)
        return (colours[:, None] == np.array(self.palette)[:, None, None, None]).astype(np.float32)

    def _on_canvas(self, grids: Sequence[Grid] | Layer) -> Int[np.ndarray, "e h w"]:
        """With -1 around each grid. What lies beyond the canvas is cut off."""
        height, width = self.lengths["h"], self.lengths["w"]
        canvas = np.full((len(grids), height, width), -1)
        for example, grid in enumerate(grids):
            part = np.array(grid)[:height, :width]
            canvas[example, : len(part), : len(part[0])] = part
        return canvas


def _standardised(planes: np.ndarray) -> np.ndarray:
    """By position and plane."""
    flat = planes.reshape(-1, planes.shape[-1]).T
    columns = {column.tobytes(): column for column in flat if column.size and column.std()}
    return np.array([(column - column.mean()) / column.std() for column in columns.values()]).T
