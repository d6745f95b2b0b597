"""Operations whose last argument the search reads from the demonstrations, as there are too many to list."""

from contextlib import suppress
from typing import Annotated, Any

import numpy as np

from program_search.arrays import TURNS, moved, over
from program_search.language import primitive
from program_search.values import (
    MAX_SIDE,
    Colour,
    Count,
    Mask,
    Numbers,
    Offset,
    Picture,
    Plane,
    Recolouring,
    Step,
    Table,
)

OWN = 10
"""In a stamp, the colour of the cell that is stamped."""


@primitive(bits=3)
def mosaic(plane: Plane, turns: Annotated[tuple[tuple[str, ...], ...], "Turns"]) -> Plane | None:
    """Rows of turned copies."""
    if max(len(turns) * len(plane), len(turns[0]) * plane.shape[1]) > MAX_SIDE:
        return None
    copies = [
        [np.zeros_like(plane) if name == "black" else TURNS[name](plane) for name in row] for row in turns
    ]
    return np.block(copies) if all(copy.shape == plane.shape for row in copies for copy in row) else None


@primitive(bits=3, work=60)
def stamp(plane: Plane, pattern: Annotated[Picture, "Stamp"]) -> Plane:
    """The pattern, centred on each coloured cell."""
    result = np.zeros_like(plane)
    for row, column in np.argwhere(pattern).tolist():
        seeds = moved(plane, (row - len(pattern) // 2, column - len(pattern[0]) // 2))
        result = over(
            seeds if (colour := pattern[row][column]) == OWN else (seeds != 0) * np.int8(colour), result
        )
    return result


@primitive(bits=3)
def output_for(key: Count | Colour | Mask, outputs: Annotated[tuple[Any, ...], "Outputs"]) -> Plane | None:
    """The picture that the table gives for this key."""
    return np.array(found, np.int8) if (found := dict(outputs).get(hashable(key))) else None


@primitive(bits=3)
def look_up(keys: Plane | Numbers, colours: Recolouring | Table) -> Plane:
    """The colour that the table gives for each cell's colour or number, or else black."""
    table, (present, places) = dict(colours), np.unique(keys, return_inverse=True)
    return np.array([table.get(key, 0) for key in present.tolist()], np.int8)[places.reshape(keys.shape)]


@primitive(bits=3, work=30)
def key_in(plane: Plane) -> Recolouring | None:
    """The table that a key of two columns gives: from each colour on the left to the one beside it."""
    return tuple(dict(plane.tolist()).items()) if plane.shape[1] == 2 else None


@primitive(bits=1)
def offset(down: Count, right: Count) -> Offset:
    """So many cells down and to the right. Either may be negative."""
    return down, right


@primitive(bits=3)
def move(plane: Plane, by: Offset) -> Plane:
    """Moved by this offset."""
    return moved(plane, by)


@primitive(bits=3)
def roll(plane: Plane, by: Offset) -> Plane:
    """Moved by this offset. What leaves it comes in at the other side."""
    return np.roll(plane, by, (0, 1))


@primitive(bits=3, work=20)
def rearranged(plane: Plane, places: Annotated[tuple[tuple[int | Step, ...], ...], "Places"]) -> Plane | None:
    """Each cell is a colour, or that of a cell of the plane: `c1` is the third cell of the first row."""
    with suppress(IndexError):
        return np.array(
            [[plane[each] if isinstance(each, tuple) else each for each in row] for row in places], np.int8
        )
    return None


def hashable(value: Any) -> Any:
    return tuple(map(tuple, value.astype(int).tolist())) if isinstance(value, np.ndarray) else value
