"""Cutting a part out of a plane."""

from typing import Literal

import numpy as np

from program_search.arrays import box_of, period_of, window_sums
from program_search.language import primitive
from program_search.primitives.patterns import mend_pattern, mend_symmetry
from program_search.values import Colour, Corner, Mask, Original, Plane, Side, Size


@primitive(bits=1, resizes=True)
def crop(plane: Original, mask: Mask) -> Plane | None:
    """The smallest box around these cells."""
    return plane[box] if (box := box_of(mask)) else None


@primitive(bits=3, resizes=True)
def inside(plane: Original, mask: Mask) -> Plane | None:
    """The smallest box around these cells, without its outermost cells."""
    return plane[box][1:-1, 1:-1] if (box := box_of(mask)) else None


@primitive(bits=2, resizes=True)
def trim(plane: Plane) -> Plane | None:
    """Without the black margins."""
    return crop(plane, plane != 0)


@primitive(bits=3, work=400, resizes=True)
def hidden_part(plane: Original, hole: Colour, by: Literal["symmetry", "pattern"]) -> Plane | None:
    """What the cells of this colour hide."""
    box = box_of(plane == hole)
    if box is None or 2 * np.count_nonzero(plane == hole) < plane[box].size:
        return None
    mended = (mend_symmetry if by == "symmetry" else mend_pattern)(plane, hole)
    return None if mended is None else mended[box]


@primitive(bits=3, work=3, resizes=True)
def half(plane: Plane, side: Side) -> Plane:
    """One half. A middle line is in neither."""
    rows, columns = plane.shape[0] // 2, plane.shape[1] // 2
    if side in ("up", "down"):
        return plane[:rows] if side == "up" else plane[len(plane) - rows :]
    return plane[:, :columns] if side == "left" else plane[:, plane.shape[1] - columns :]


@primitive(bits=2, work=4, resizes=True)
def corner(plane: Plane, size: Size, which: Corner) -> Plane | None:
    """The part of this size in a corner."""
    spare_rows, spare_columns = plane.shape[0] - size[0], plane.shape[1] - size[1]
    if min(spare_rows, spare_columns) < 0:
        return None
    top, left = spare_rows * which.startswith("bottom"), spare_columns * which.endswith("right")
    return plane[top : top + size[0], left : left + size[1]]


@primitive(bits=3, work=30, resizes=True)
def window(plane: Original, mask: Mask, size: Size) -> Plane | None:
    """The part of this size with most of these cells, and with them nearest to its middle."""
    if size[0] > plane.shape[0] or size[1] > plane.shape[1]:
        return None
    sums = window_sums(mask, *size)
    best = np.argwhere(sums == sums.max())
    top, left = best[len(best) // 2]
    return plane[top : top + size[0], left : left + size[1]]


@primitive(bits=2, work=4, resizes=True)
def part(plane: Plane, size: Size, place: Literal[1, 2, 3, 4, 5]) -> Plane | None:
    """One of the parts of this size that the plane divides into, in reading order. Lines may lie between."""
    starts = []
    for whole, side in zip(plane.shape, size, strict=True):
        gap = next((gap for gap in (0, 1) if (whole + gap) % (side + gap) == 0), None)
        if gap is None:
            return None
        starts.append(range(0, whole, side + gap))
    row, column = divmod(place - 1, len(starts[1]))
    if row >= len(starts[0]):
        return None
    return plane[starts[0][row] :, starts[1][column] :][: size[0], : size[1]]


@primitive(bits=3, work=15, resizes=True)
def squeeze(plane: Plane) -> Plane:
    """Without the rows and columns that repeat the one before."""
    rows = np.append(True, (plane[1:] != plane[:-1]).any(1))
    return plane[rows][:, np.append(True, (plane[:, 1:] != plane[:, :-1]).any(0))]


@primitive(bits=4, resizes=True)
def close_up(plane: Plane) -> Plane:
    """Without the rows and columns that are black."""
    return plane[plane.any(1)][:, plane.any(0)]


@primitive(bits=5, work=30, resizes=True)
def repeating_unit(plane: Plane) -> Plane:
    """The smallest part that gives the plane when it is tiled."""
    return plane[: period_of(plane), : period_of(plane.T)]
