"""The eight directions: their symmetries, and the lines that they draw on a canvas."""

from functools import cache
from itertools import product

import numpy as np
from jaxtyping import Int

DIRECTIONS = ((1, 0), (1, 1), (0, 1), (-1, 1), (-1, 0), (-1, -1), (0, -1), (1, -1))
"""Each direction's step along rows and columns, 45 degrees from the one before."""

COUPLING = np.array([[(1, 0.2, 0.4, 0.2)[(j - i) % 4] for j in range(8)] for i in range(8)])
"""How strongly direction j feeds direction i."""


@cache
def orbits(axes: str) -> Int[np.ndarray, "8 8"]:
    """Numbers the pairs of directions alike where a symmetry that keeps these axes maps one to the other."""
    if "w" in axes and "h" not in axes:
        return np.roll(orbits("h"), (-2, -2), axis=(0, 1))
    turns = (0, 2, 4, 6) if ("h" in axes) == ("w" in axes) else (0, 4)
    i, j = np.indices((8, 8))
    images = [(flip * i + turn) % 8 * 8 + (flip * j + turn) % 8 for flip, turn in product((1, -1), turns)]
    return np.unique(np.min(images, axis=0), return_inverse=True)[1].reshape(8, 8)


def lines(height: int, width: int, direction: int) -> Int[np.ndarray, "line place"]:
    """The canvas's cells, by flat index, as lines in a direction. Lines are padded with `height * width`."""
    down, right = DIRECTIONS[direction]
    row, column = np.indices((height, width)).reshape(2, -1)
    line = row * right - column * down
    progress = row * down if down and (height <= width or not right) else column * right
    side = max(height, width)
    shape = (height + width - 1, min(height, width)) if down and right else (side, side)
    cells = np.full(shape, height * width)
    cells[line - line.min(), progress - progress.min()] = np.arange(height * width)
    return cells


def predecessors(height: int, width: int, direction: int) -> Int[np.ndarray, " cell"]:
    """The cell one step behind each cell, or `height * width` where that is off the canvas."""
    down, right = DIRECTIONS[direction]
    cells = np.pad(np.arange(height * width).reshape(height, width), 1, constant_values=height * width)
    return cells[1 - down : 1 - down + height, 1 - right : 1 - right + width].flatten()
