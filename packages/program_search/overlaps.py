"""How well one picture matches another, at every offset."""

import numpy as np

from program_search import native
from program_search.values import NONE, Plane


def overlaps(fixed: Plane, moving: Plane) -> tuple[np.ndarray, np.ndarray]:
    """The number of cells that agree, and that differ. A cell that is NONE does neither.

    Both are indexed by where on `fixed` the last cell of `moving` lies.

    >>> agree, differ = overlaps(np.int8([[1, 2, NONE]]), np.int8([[1, 2]]))
    >>> agree.tolist(), differ.tolist()
    ([[0, 2, 0, 0]], [[1, 0, 1, 0]])
    """
    (height, width), (rows, columns) = fixed.shape, moving.shape
    counts = np.zeros((2, height + rows - 1, width + columns - 1), np.int32)
    if library := native.library():
        first, second = (plane.astype(np.int8, copy=False).tobytes() for plane in (fixed, moving))
        library.count_overlaps(first, height, width, second, rows, columns, counts.ctypes.data)
    else:
        backwards = moving[::-1, ::-1]
        for row, column in np.argwhere(backwards != NONE):
            agree = fixed == backwards[row, column]
            counts[:, row : row + height, column : column + width] += (agree, ~agree & (fixed != NONE))
    return counts[0], counts[1]


def corner_at(index: int, counts: np.ndarray, moving: Plane) -> tuple[int, int]:
    """Where the first cell of `moving` lies, for a flat index into the counts."""
    row, column = divmod(int(index), counts.shape[1])
    return row - moving.shape[0] + 1, column - moving.shape[1] + 1


def hiding(plane: Plane, colour: int) -> Plane:
    return np.where(plane == colour, np.int8(NONE), plane)
