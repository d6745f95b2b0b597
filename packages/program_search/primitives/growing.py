"""Turning, tiling and scaling whole planes."""

from typing import Literal

import numpy as np

from program_search.arrays import TURNS, enlarged, placed
from program_search.language import primitive
from program_search.values import MAX_SIDE, Corner, Plane, Size, Turn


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


@primitive(bits=2, work=6, resizes=True)
def stretch(plane: Plane, size: Size) -> Plane | None:
    """Each cell becomes a block, so that the plane has this size."""
    if size[0] % plane.shape[0] or size[1] % plane.shape[1]:
        return None
    return enlarged(plane, size[0] // plane.shape[0], size[1] // plane.shape[1])


@primitive(bits=2, work=6, resizes=True)
def pad(plane: Plane, size: Size, at: Literal[Corner, "middle"]) -> Plane | None:
    """In a corner, or the middle, of a black plane of this size."""
    rows, columns = size[0] - plane.shape[0], size[1] - plane.shape[1]
    if min(rows, columns) < 0:
        return None
    if at == "middle":
        return placed(plane, rows // 2, columns // 2, size)
    return placed(plane, rows * at.startswith("bottom"), columns * at.endswith("right"), size)


@primitive(bits=4, work=30, resizes=True)
def fractal(plane: Plane) -> Plane | None:
    """A copy of the plane in place of each of its coloured cells."""
    if max(plane.shape) ** 2 > MAX_SIDE:
        return None
    return enlarged(plane != 0, *plane.shape) * np.tile(plane, plane.shape)
