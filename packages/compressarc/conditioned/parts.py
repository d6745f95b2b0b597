"""Parts of an input that an output may be made from: all of it, its coloured cells, or one object."""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

Part = Callable[[np.ndarray], np.ndarray]
"""Gives the whole input if it has no such part."""


def background(grid: np.ndarray) -> int:
    return int(np.bincount(grid.ravel()).argmax())


def regions(grid: np.ndarray, *, corners: bool = False) -> np.ndarray:
    """Numbers the connected regions of one value, from 1. With `corners`, diagonal neighbours are joined."""
    from scipy import ndimage

    labels = np.zeros(grid.shape, int)
    for value in np.unique(grid):
        found, _ = ndimage.label(grid == value, np.ones((3, 3)) if corners else None)
        labels += (found + labels.max()) * (found > 0)
    return labels


def whole(grid: np.ndarray) -> np.ndarray:
    return grid


def extent(grid: np.ndarray) -> np.ndarray:
    return _box(grid, grid != background(grid))


def boxes() -> Iterator[Part]:
    """The box around the coloured cells, an object or a colour, and then the inside of each."""
    outer: list[Part] = [extent]
    outer += [partial(_object, mixed=m, pick=pick) for m in (True, False) for pick in (np.argmax, np.argmin)]
    outer += [_rarest, *(partial(_colour, colour=colour) for colour in range(10))]
    yield from outer
    yield from (partial(_inside, part=part) for part in outer)


def _box(grid: np.ndarray, cells: np.ndarray) -> np.ndarray:
    rows, columns = np.nonzero(cells)
    return grid[rows.min() : rows.max() + 1, columns.min() : columns.max() + 1] if len(rows) else grid


def _object(grid: np.ndarray, mixed: bool, pick: Callable[[np.ndarray], np.intp]) -> np.ndarray:
    coloured = grid != background(grid)
    labels = regions(coloured if mixed else grid, corners=mixed)
    found, sizes = np.unique(labels[coloured], return_counts=True)
    return _box(grid, labels == found[pick(sizes)]) if len(found) else grid


def _rarest(grid: np.ndarray) -> np.ndarray:
    colours, counts = np.unique(grid, return_counts=True)
    return _colour(grid, int(colours[counts.argmin()]))


def _colour(grid: np.ndarray, colour: int) -> np.ndarray:
    return _box(grid, grid == colour)


def _inside(grid: np.ndarray, part: Part) -> np.ndarray:
    box = part(grid)
    return box[1:-1, 1:-1] if min(box.shape) > 2 else box
