"""Primitives whose last argument is read from the demonstrations, because there are too many to list."""

from typing import Any

import numpy as np

from program_search.arrays import TURNS, moved, over
from program_search.language import primitive
from program_search.values import MAX_SIDE, Mask, Numbers, Plane, Step

OWN = 10
"""In a stamp, the colour of the cell that is stamped."""


@primitive(bits=3)
def mosaic(plane: Plane, turns: tuple[tuple[str, ...], ...]) -> Plane | None:
    """Rows of turned copies."""
    copies = [
        [np.zeros_like(plane) if name == "black" else TURNS[name](plane) for name in row] for row in turns
    ]
    if any(copy.shape != plane.shape for row in copies for copy in row):
        return None
    return (
        np.block(copies) if max(len(turns) * len(plane), len(turns[0]) * plane.shape[1]) <= MAX_SIDE else None
    )


@primitive(bits=3)
def stamp(plane: Plane, pattern: Plane) -> Plane:
    """The pattern, centred on each coloured cell."""
    result = np.zeros_like(plane)
    for row, column in np.argwhere(pattern).tolist():
        seeds = moved(plane, (row - len(pattern) // 2, column - len(pattern) // 2))
        result = over(seeds if pattern[row, column] == OWN else (seeds != 0) * pattern[row, column], result)
    return result


@primitive(bits=3)
def recall(key: int | Mask, outputs: dict[Any, Plane]) -> Plane | None:
    """The output of the demonstrations that had this key."""
    return outputs.get(hashable(key))


@primitive(bits=3)
def look_up(keys: Plane | Numbers, colours: dict[int, int]) -> Plane:
    """The colour that the table gives for each cell's colour or number, or else black."""
    result = np.zeros(keys.shape, np.int8)
    for key, colour in colours.items():
        result[keys == key] = colour
    return result


@primitive(bits=3)
def displace(plane: Plane, step: Step) -> Plane:
    """Moved down and to the right by so many cells."""
    return moved(plane, step)


def hashable(key: int | Mask) -> object:
    return (key.shape, key.tobytes()) if isinstance(key, np.ndarray) else key
