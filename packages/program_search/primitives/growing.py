"""Turning, tiling and scaling whole planes."""

from typing import Literal

import numpy as np

from program_search.arrays import TURNS, enlarged, placed
from program_search.language import primitive
from program_search.values import MAX_SIDE, Corner, Plane, Side, Size, Turn


@primitive(bits=1, work=3)
def turn(plane: Plane, how: Turn) -> Plane:
    """Rotated or mirrored."""
    return TURNS[how](plane)


@primitive(bits=2, work=3, resizes=True)
def blank(size: Size) -> Plane:
    """A black plane."""
    return np.zeros(size, np.int8)


@primitive(bits=2, resizes=True)
def tile(plane: Plane, size: Size) -> Plane:
    """Repeated from the top left corner, until it has this size."""
    return plane[np.arange(size[0]) % plane.shape[0]][:, np.arange(size[1]) % plane.shape[1]]


@primitive(bits=4, work=20, resizes=True)
def tile_mirrored(plane: Plane, size: Size, edges: Literal["doubled", "shared"]) -> Plane:
    """Repeated back and forth, until it has this size."""

    def places(side: int, length: int) -> np.ndarray:
        there = np.arange(side)
        return np.resize(np.append(there, there[::-1] if edges == "doubled" else there[-2:0:-1]), length)

    return plane[places(plane.shape[0], size[0])][:, places(plane.shape[1], size[1])]


@primitive(bits=2, work=6, resizes=True)
def stretch(plane: Plane, size: Size) -> Plane | None:
    """Each cell becomes a block, so that the plane has this size."""
    if size[0] % plane.shape[0] or size[1] % plane.shape[1]:
        return None
    return enlarged(plane, size[0] // plane.shape[0], size[1] // plane.shape[1])


@primitive(bits=3, work=5, resizes=True)
def pad(plane: Plane, size: Size, at: Corner) -> Plane | None:
    """In a corner of a black plane of this size."""
    rows, columns = size[0] - plane.shape[0], size[1] - plane.shape[1]
    if min(rows, columns) < 0:
        return None
    return placed(plane, rows * at.startswith("bottom"), columns * at.endswith("right"), size)


@primitive(bits=4, work=20, resizes=True)
def surround(plane: Plane, size: Size, by: Literal["black", "edges"]) -> Plane | None:
    """In the middle of a plane of this size, which is black or repeats its edges."""
    top, left = (size[0] - plane.shape[0]) // 2, (size[1] - plane.shape[1]) // 2
    if min(top, left) < 0:
        return None
    if by == "black":
        return placed(plane, top, left, size)
    return plane.take(np.arange(size[0]) - top, 0, mode="clip").take(
        np.arange(size[1]) - left, 1, mode="clip"
    )


@primitive(bits=4, work=30, resizes=True)
def fractal(plane: Plane) -> Plane | None:
    """A copy of the plane in place of each of its coloured cells."""
    if max(plane.shape) ** 2 > MAX_SIDE:
        return None
    return enlarged(plane != 0, *plane.shape) * np.tile(plane, plane.shape)


@primitive(bits=5, work=6)
def roll(plane: Plane, side: Side) -> Plane:
    """Moved by one cell. What leaves at one side comes back at the other."""
    return np.roll(plane, 1 if side in ("down", "right") else -1, int(side in ("left", "right")))
