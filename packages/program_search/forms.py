"""One form for all tasks that differ only by a turn, the colours' names and the demonstrations' order.

A solver that works on that form gives answers that change with the task in just the same way.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from arc_tasks import Augmentation, Grid, Task
from arc_tasks.augmentation import FLIP, MIRROR, SYMMETRIES, TRANSPOSE
from program_search.arrays import colour_counts
from program_search.values import Plane

_MOST_TIES = 200
"""Beginnings that look alike, and are followed further."""


class _Beginning(NamedTuple):
    symmetry: int
    colours: tuple[int, ...]
    """In the order in which they have appeared, which gives them their new names."""
    order: tuple[int, ...]


def usual_form(task: Task) -> Augmentation:
    """Among the turns that look most upright, the first in the order of its cells."""
    pairs = [[np.array(grid, np.int8) for grid in (each.input, each.output)] for each in task.demonstrations]
    tests = [np.array(grid, np.int8) for grid in task.test_inputs]
    merits = [
        tuple(np.sum([_uprightness(*(turned(each, n) for each in pair)) for pair in pairs], 0))
        for n in range(SYMMETRIES)
    ]
    best = _first([(_Beginning(n, (0,), ()), tests) for n in range(SYMMETRIES) if merits[n] == max(merits)])
    for _ in pairs:
        best = _first(
            [
                (each._replace(order=(*each.order, n)), pair)
                for each in best
                for n, pair in enumerate(pairs)
                if n not in each.order
            ]
        )
    symmetry, colours, order = best[0]
    colours = tuple(dict.fromkeys([*colours, *range(10)]))
    return Augmentation(symmetry=symmetry, colours=tuple(map(colours.index, range(10))), order=order)


def turned(array: np.ndarray, symmetry: int) -> np.ndarray:
    """As an `Augmentation` turns a grid."""
    return (array.T if symmetry & TRANSPOSE else array)[
        :: -1 if symmetry & FLIP else 1, :: -1 if symmetry & MIRROR else 1
    ]


def turned_size(size: Sequence[int], symmetry: int) -> tuple[int, int]:
    rows, columns = size
    return (columns, rows) if symmetry & TRANSPOSE else (rows, columns)


def for_each_example(grids: Sequence[Grid], view: Augmentation) -> tuple[Grid, ...]:
    """A grid for each demonstration and then each test input, as the view has them."""
    order = view.order or ()
    return tuple(view.grid(grids[n]) for n in (*order, *range(len(order), len(grids))))


def _uprightness(before: Plane, after: Plane) -> tuple[int, int, int]:
    """People start at the top left, as some operations do: outputs keep that corner, and seeds lie there."""
    shared = tuple(map(slice, np.minimum(before.shape, after.shape)))
    counts = colour_counts(before)
    rows, columns = (counts[before] < counts.max()).nonzero()
    lean = (sum(before.shape) - 2) * len(rows) - 2 * int(rows.sum() + columns.sum())
    return int((before[shared] == after[shared]).sum()), lean, before.shape[1] - len(before)


def _first(options: list[tuple[_Beginning, list[Plane]]]) -> list[_Beginning]:
    """Those that read lowest when they go on with their planes."""
    read = []
    for beginning, planes in options:
        planes = [turned(each, beginning.symmetry) for each in planes]
        cells = b"".join(each.tobytes() for each in planes)
        colours = bytes(dict.fromkeys([*beginning.colours, *sorted(set(cells), key=cells.index)]))
        text = (
            [each.shape for each in planes],
            cells.translate(bytes.maketrans(colours, bytes(range(len(colours))))),
        )
        read.append((text, beginning._replace(colours=tuple(colours))))
    lowest = min(text for text, _ in read)
    return [beginning for text, beginning in read if text == lowest][:_MOST_TIES]
