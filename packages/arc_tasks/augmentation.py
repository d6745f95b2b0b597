"""Views of a task that keep its rule: turned or mirrored, recoloured, and with its examples reordered."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from arc_tasks.checks import Grid, parse_grid, plain
from arc_tasks.errors import InputError
from arc_tasks.task import Example, Task

SYMMETRIES = 8
MIRROR, FLIP, TRANSPOSE = 1, 2, 4
_SAME_COLOURS = tuple(range(10))


@dataclass(frozen=True, kw_only=True)
class Augmentation:
    """The default changes nothing.

    >>> view = Augmentation(symmetry=5, colours=(0, 2, 1, 3, 4, 5, 6, 7, 8, 9))
    >>> view.grid(((1, 0), (3, 4)))
    ((3, 2), (4, 0))
    >>> view.inverse.grid(_)
    ((1, 0), (3, 4))
    """

    symmetry: int = 0
    """A sum of 4 to transpose, and after that 1 to mirror left and right, and 2 to flip top and bottom."""
    colours: tuple[int, ...] = _SAME_COLOURS
    """What each colour becomes."""
    order: tuple[int, ...] | None = None
    """Which demonstration comes at each place."""

    def __post_init__(self) -> None:
        if self.symmetry not in range(SYMMETRIES):
            raise InputError(f"symmetry must be from 0 to {SYMMETRIES - 1}, not {self.symmetry!r}")
        object.__setattr__(self, "symmetry", int(self.symmetry))
        object.__setattr__(self, "colours", _permutation(self.colours, 10, "colours"))
        if self.order is not None:
            object.__setattr__(self, "order", _permutation(self.order, len(self.order), "order"))

    @classmethod
    def draw(cls, task: Task, key: str, *, symmetry: int = 0, recolour: bool = True) -> "Augmentation":
        """A random order and colours that depend on `key` alone. Black, the usual background, stays."""
        colours = (0, *_shuffled(range(1, 10), f"colours/{key}")) if recolour else _SAME_COLOURS
        order = _shuffled(range(len(task.demonstrations)), f"order/{key}")
        return cls(symmetry=symmetry, colours=colours, order=order)

    @property
    def inverse(self) -> "Augmentation":
        # Only the two quarter turns don't undo themselves.
        symmetry = {5: 6, 6: 5}.get(self.symmetry, self.symmetry)
        order = None if self.order is None else _inverted(self.order)
        return Augmentation(symmetry=symmetry, colours=_inverted(self.colours), order=order)

    def grid(self, grid: Grid) -> Grid:
        grid = parse_grid(grid, "the grid")
        rows = tuple(zip(*grid, strict=True)) if self.symmetry & TRANSPOSE else grid
        down, across = (-1 if self.symmetry & bit else 1 for bit in (FLIP, MIRROR))
        return tuple(tuple(self.colours[cell] for cell in row[::across]) for row in rows[::down])

    def task(self, task: Task) -> Task:
        shown = task.demonstrations
        if self.order is not None:
            if len(self.order) != len(shown):
                raise InputError(f"order has {len(self.order)} places, but {task.id} has {len(shown)}")
            shown = tuple(shown[place] for place in self.order)
        examples = tuple(Example(self.grid(example.input), self.grid(example.output)) for example in shown)
        return Task(task.id, examples, tuple(map(self.grid, task.test_inputs)))


def canonical(example: Example) -> Example:
    """One form for all that differ from the example only by a symmetry and by the names of its colours.

    >>> canonical(Example(((7, 3),), ((3,),))) == canonical(Example(((5,), (1,)), ((5,),)))
    True
    """
    forms = []
    for symmetry in range(SYMMETRIES):
        names: dict[int, int] = {}
        grids = map(Augmentation(symmetry=symmetry).grid, (example.input, example.output))
        forms.append(
            [tuple(tuple(names.setdefault(c, len(names)) for c in row) for row in grid) for grid in grids]
        )
    return Example(*min(forms))


def _permutation(values: Sequence[int], count: int, name: str) -> tuple[int, ...]:
    if isinstance(values, Mapping) or sorted(values := plain(values)) != list(range(count)):
        raise InputError(f"{name} must list each of 0 to {count - 1} once, not {values!r}")
    return tuple(map(int, values))


def _shuffled(values: range, key: str) -> tuple[int, ...]:
    """By a hash, so that no library's generator has a say."""
    return tuple(sorted(values, key=lambda value: hashlib.sha256(f"{key}/{value}".encode()).digest()))


def _inverted(permutation: tuple[int, ...]) -> tuple[int, ...]:
    return tuple(map(permutation.index, range(len(permutation))))
