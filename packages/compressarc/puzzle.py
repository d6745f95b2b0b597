"""What the model is told about a task: its palette, its canvas and the sizes of its grids."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from jaxtyping import Bool, Float, Int

from arc_tasks import Grid, Task

Size = tuple[int, int]


@dataclass(frozen=True)
class Puzzle:
    """A task as examples on one canvas: the demonstrations, then the tests. Grids sit at the top left."""

    task: Task
    palette: tuple[int, ...]
    sizes: tuple[tuple[Size, Size], ...]
    """Each example's input and output size. A test output's is assumed."""
    input_size_certain: bool
    output_size_certain: bool

    @classmethod
    def from_task(cls, task: Task) -> "Puzzle":
        if not isinstance(task, Task):
            raise ValueError(f"task must be a Task, as arc_tasks.load gives, not a {type(task).__name__}")
        shown = [(_size(pair.input), _size(pair.output)) for pair in task.demonstrations]
        asked = [_size(grid) for grid in task.test_inputs]
        same_size = all(before == after for before, after in shown)
        fixed_output = len({after for _, after in shown}) == 1
        fixed_input = len({before for before, _ in shown} | set(asked)) == 1

        grids = task.grids
        canvas = (max(len(grid) for grid in grids), max(len(grid[0]) for grid in grids))
        assumed = [size if same_size else shown[0][1] if fixed_output else canvas for size in asked]
        return cls(
            task=task,
            palette=tuple(sorted({0, *(colour for grid in grids for row in grid for colour in row)})),
            sizes=(*shown, *zip(asked, assumed, strict=True)),
            input_size_certain=same_size or fixed_input,
            output_size_certain=same_size or fixed_output,
        )

    @property
    def demonstrations(self) -> int:
        return len(self.task.demonstrations)

    @property
    def is_all_black(self) -> bool:
        return self.palette == (0,)

    @property
    def blank_outputs(self) -> tuple[Grid, ...]:
        """A black grid for each test input, of its output's assumed size."""
        return tuple(((0,) * width,) * height for _, (height, width) in self.sizes[self.demonstrations :])

    @property
    def is_surely_blank(self) -> bool:
        """Whether the task is all black, and its demonstrations leave no doubt about the outputs' sizes."""
        shown, asked = self.sizes[: self.demonstrations], self.sizes[self.demonstrations :]
        # Inputs of a single size can't tell a fixed output size from a multiple of the input's.
        is_told = len({before for before, _ in shown}) > 1 or all(before == after for before, after in shown)
        return self.is_all_black and self.output_size_certain and (is_told or set(asked) <= set(shown))

    @cached_property
    def extent(self) -> Int[np.ndarray, "e side=2 axis=2"]:
        return np.array(self.sizes)

    @cached_property
    def lengths(self) -> dict[str, int]:
        """The length of each axis. Black has no slot among the colours."""
        height, width = self.extent.max(axis=(0, 1)).tolist()
        return {"e": len(self.sizes), "c": len(self.palette) - 1, "d": 8, "h": height, "w": width}

    @cached_property
    def mask(self) -> Bool[np.ndarray, "e h w"]:
        """The cells that lie in an example's input or output: a union of two rectangles."""
        mask = np.zeros([self.lengths[axis] for axis in "ehw"], dtype=bool)
        for example, sizes in enumerate(self.sizes):
            for height, width in sizes:
                mask[example, :height, :width] = True
        return mask

    @cached_property
    def planes(self) -> dict[str, Float[np.ndarray, "position plane"]]:
        """By tensor, what an input layer reads. The published method has none."""
        return {}

    @property
    def gates(self) -> int:
        """How many planes can be copied to the output. The published method has none."""
        return 0

    @cached_property
    def cells(self) -> Int[np.ndarray, "e side=2 h w"]:
        """The known grids as palette indices, and -1 everywhere else."""
        cells = np.full((self.lengths["e"], 2, self.lengths["h"], self.lengths["w"]), -1)
        places = np.zeros(10, dtype=int)
        places[list(self.palette)] = range(len(self.palette))
        known: list[tuple[Grid, ...]] = [(pair.input, pair.output) for pair in self.task.demonstrations]
        known += [(grid,) for grid in self.task.test_inputs]
        for example, grids in enumerate(known):
            for side, grid in enumerate(grids):
                cells[example, side, : len(grid), : len(grid[0])] = places[np.array(grid)]
        return cells


def _size(grid: Grid) -> Size:
    return len(grid), len(grid[0])
