"""The kinds of value. The parser and the search read them from an operation's annotations."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, Any, ClassVar, Literal

import numpy as np
from numpy.typing import NDArray

Plane = Annotated[NDArray[np.int8], "Plane"]
"""A grid of colours from 0 to 9. Black, 0, is the background."""
Original = Annotated[NDArray[np.int8], "Original"]
"""The plane that the expression started from, and no other."""
Mask = Annotated[NDArray[np.bool_], "Mask"]
"""Some of a plane's cells."""
Numbers = Annotated[NDArray[np.int32], "Numbers"]
"""A whole number for each cell, or NONE."""
Colour = Annotated[int, "Colour"]
Count = Annotated[int, "Count"]
Size = Annotated[tuple[int, int], "Size"]
"""Rows and columns. The search offers only sizes that fit the demonstrations' outputs."""
Truth = Annotated[Any, "Truth"]
"""True or false."""
Offset = Annotated[tuple[int, int], "Offset"]
"""Down, and to the right."""
Recolouring = Annotated[tuple[tuple[int, int], ...], "Recolouring"]
Table = Annotated[tuple[tuple[int, int], ...], "Table"]
"""Pairs of a colour and a colour, and of a number and a colour."""
Picture = tuple[tuple[int, ...], ...]


@dataclass(frozen=True, eq=False)
class State:
    """What a step is given, and gives back."""

    KIND: ClassVar[str] = "Step"
    input: Plane
    grid: Plane
    canvas: Plane
    kept: Any = False
    """The cells that objects were put on in this pass."""

    @classmethod
    def of(cls, plane: Plane) -> "State":
        return cls(plane, plane, plane)


Steps = Callable[[State], State]


class NoValue(Exception):
    """A program makes no sense of a grid. The message says which part of it."""

    line: int | None = None


class NotFound(NoValue):
    """It asks about an object for something that isn't there, such as a nearest object."""


NONE = -1
MAX_SIDE = 128
COLOURS = ("black", "blue", "red", "green", "yellow", "grey", "pink", "orange", "azure", "maroon")

Side = Literal["up", "down", "left", "right"]
Direction = Literal["up", "down", "left", "right", "up-left", "up-right", "down-left", "down-right"]
Lines = Literal["rows", "columns", "straight", "diagonals", "all"]
Axis = Literal["rows", "columns"]
Corner = Literal["top-left", "top-right", "bottom-left", "bottom-right"]
Turn = Literal["left-right", "up-down", "half", "clockwise", "anticlockwise", "diagonal", "antidiagonal"]

Step = tuple[int, int]
STEPS: dict[str, Step] = {
    "up": (-1, 0),
    "down": (1, 0),
    "left": (0, -1),
    "right": (0, 1),
    "up-left": (-1, -1),
    "up-right": (-1, 1),
    "down-left": (1, -1),
    "down-right": (1, 1),
}
LINES: dict[str, tuple[Step, ...]] = {
    "rows": ((0, 1),),
    "columns": ((1, 0),),
    "straight": ((0, 1), (1, 0)),
    "diagonals": ((1, 1), (1, -1)),
    "all": ((1, 1), (1, -1), (0, 1), (1, 0)),
}
"""One of the two steps along each line."""


def both_ways(lines: Lines) -> list[Step]:
    return [(sign * down, sign * right) for down, right in LINES[lines] for sign in (1, -1)]
