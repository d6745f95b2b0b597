"""Cutting a part out of a plane."""

from typing import Literal

import numpy as np

from program_search.arrays import box_of, period_of, window_sums
from program_search.language import primitive
from program_search.primitives.patterns import mend_pattern, mend_symmetry
from program_search.values import Colour, Corner, Mask, Original, Plane, Size


@primitive(bits=1, resizes=True)
def crop(plane: Original, mask: Mask) -> Plane | None:
    """The smallest box around these cells."""
    return plane[box] if (box := box_of(mask)) else None


@primitive(bits=3, resizes=True)
def crop_inside(plane: Original, mask: Mask) -> Plane | None:
    """The smallest box around these cells, without its outermost cells."""
    return plane[box][1:-1, 1:-1] if (box := box_of(mask)) else None


@primitive(bits=3, work=400, resizes=True)
def hidden_part(plane: Original, hole: Colour, by: Literal["symmetry", "pattern"]) -> Plane | None:
    """What the cells of this colour hide."""
    box = box_of(plane == hole)
    if box is None or 2 * np.count_nonzero(plane == hole) < plane[box].size:
        return None
    mended = (mend_symmetry if by == "symmetry" else mend_pattern)(plane, hole)
    return None if mended is None else mended[box]


@primitive(bits=3, work=30, resizes=True)
def window(plane: Original, mask: Mask, size: Size) -> Plane | None:
    """The part of this size with most of these cells, and with them nearest to its middle."""
    if size[0] > plane.shape[0] or size[1] > plane.shape[1]:
        return None
    sums = window_sums(mask, *size)
    best = np.argwhere(sums == sums.max())
    top, left = best[len(best) // 2]
    return plane[top : top + size[0], left : left + size[1]]


@primitive(bits=1, work=4, resizes=True)
def part(plane: Plane, size: Size, which: Literal[Corner, "second", "third"]) -> Plane | None:
    """The part of this size in a corner, or the second or third along. Lines may lie between the parts."""
    spare = plane.shape[0] - size[0], plane.shape[1] - size[1]
    if which in ("second", "third"):
        axis = int(spare[0] < spare[1])
        start = (size[axis] + (spare[axis] % size[axis] > 0)) * (1 if which == "second" else 2)
        top, left = (0, start) if axis else (start, 0)
    else:
        top, left = spare[0] * which.startswith("bottom"), spare[1] * which.endswith("right")
    return (
        plane[top : top + size[0], left : left + size[1]]
        if 0 <= top <= spare[0] and 0 <= left <= spare[1]
        else None
    )


@primitive(bits=2, work=20, resizes=True)
def drop_lines(plane: Plane, without: Literal["doubles", "repeats", "black"]) -> Plane:
    """Without the rows and columns that double the one before, that repeat a period, or that are black."""
    if without == "repeats":
        return plane[: period_of(plane), : period_of(plane.T)]
    if without == "black":
        return plane[plane.any(1)][:, plane.any(0)]
    rows = np.append(True, (plane[1:] != plane[:-1]).any(1))
    return plane[rows][:, np.append(True, (plane[:, 1:] != plane[:, :-1]).any(0))]
