"""Facts about each cell and its surroundings."""

from typing import Literal

import numpy as np

from program_search.arrays import coordinates, moved, placed, seen, sight, window_sums
from program_search.language import primitive
from program_search.values import NONE, STEPS, Axis, Mask, Numbers, Original, Plane, Side, both_ways


@primitive(bits=3, work=5)
def distance_from_side(plane: Original, side: Side) -> Numbers:
    """How far each cell is from this side of the plane."""
    places = coordinates(plane.shape)[side in ("left", "right")]
    return places if side in ("up", "left") else places[::-1, ::-1]


@primitive(bits=5)
def from_edge(plane: Original) -> Numbers:
    """How far each cell is from the nearest edge."""
    nearer = np.minimum(*coordinates(plane.shape))
    return np.minimum(nearer, nearer[::-1, ::-1])


@primitive(bits=5)
def from_middle(plane: Original, axis: Axis) -> Numbers:
    """How far each cell is from the middle row, or column."""
    places = coordinates(plane.shape)[axis == "columns"]
    return abs(places - places[::-1, ::-1]) // 2


@primitive(bits=5, work=6)
def from_diagonal(plane: Original, which: Literal["falling", "rising"]) -> Numbers:
    """How far each cell is from a diagonal."""
    rows, columns = coordinates(plane.shape)
    return abs((rows if which == "falling" else rows[::-1]) - columns)


@primitive(bits=3, work=25)
def coloured_neighbours(plane: Plane, lines: Literal["straight", "all"]) -> Numbers:
    """The number of coloured cells next to each cell."""
    filled = (plane != 0).astype(np.int32)
    return np.sum([moved(filled, step) for step in both_ways(lines)], 0, np.int32)


@primitive(bits=3, work=35)
def like_neighbours(plane: Original, lines: Literal["straight", "all"]) -> Numbers:
    """The number of cells of its own colour next to each cell."""
    return np.sum([moved(plane, step, NONE) == plane for step in both_ways(lines)], 0, np.int32)


@primitive(bits=4, work=60)
def distance(plane: Plane, moves: Literal["straight", "all"]) -> Numbers:
    """The number of steps to the nearest coloured cell."""
    combine = np.add if moves == "straight" else np.maximum
    across = np.min([distance_along(plane, side).astype(np.uint8) for side in ("left", "right")], 0)
    rows = np.arange(len(plane), dtype=np.int16)
    steps = combine(abs(rows[:, None] - rows)[..., None], across * (plane == 0)).min(1)
    return steps.astype(np.int32) * plane.any()


@primitive(bits=5, work=20)
def distance_along(plane: Plane, side: Side) -> Numbers:
    """How far the next coloured cell is, towards this side."""
    colours, steps = sight(plane, STEPS[side])
    return np.where(colours, steps, NONE)


@primitive(bits=4, work=90)
def sides_blocked(plane: Plane) -> Numbers:
    """On how many of its four sides a cell sees a coloured cell."""
    return np.sum([seen(plane, step) != 0 for step in both_ways("straight")], 0, np.int32)


@primitive(bits=4, work=35)
def run_length(plane: Original, axis: Axis) -> Numbers:
    """The length of the stretch of one colour that each cell is in, along its row or column."""
    lines = plane if axis == "rows" else plane.T
    runs = (lines != moved(lines, (0, 1), NONE)).cumsum()
    lengths = np.bincount(runs)[runs].reshape(lines.shape).astype(np.int32)
    return lengths if axis == "rows" else lengths.T


@primitive(bits=4)
def line_count(plane: Plane, axis: Axis) -> Numbers:
    """The number of coloured cells in each cell's row, or column."""
    return (plane != 0).sum(int(axis == "rows"), np.int32, keepdims=True) + np.zeros(plane.shape, np.int32)


def _covered(corners: Mask, rows: int, columns: int) -> Mask:
    """The cells of the windows of this size that start at these corners."""
    shape = corners.shape[0] + 2 * rows - 2, corners.shape[1] + 2 * columns - 2
    return window_sums(placed(corners, rows - 1, columns - 1, shape), rows, columns) > 0


@primitive(bits=4, work=150)
def thickness(plane: Original) -> Numbers:
    """The side, up to 4, of the largest square of one colour that each cell is in."""
    sides, squares = np.ones(plane.shape, np.int32), plane
    for side in range(2, min(4, *plane.shape) + 1):
        first = squares[:-1, :-1]
        same = (first == squares[1:, :-1]) & (first == squares[:-1, 1:]) & (first == squares[1:, 1:])
        squares = np.where(same, first, NONE)
        sides += _covered(squares != NONE, side, side)
    return sides


@primitive(bits=4, work=200)
def largest_rectangle(plane: Original, of: Literal["black", "colour"]) -> Mask:
    """The largest rectangles of one colour that are at least two cells each way."""
    best, found = 0, np.zeros(plane.shape, bool)
    solid = np.where((plane == 0) == (of == "black"), plane, NONE)
    for rows in range(2, len(plane) + 1):
        solid = np.where(solid[1:] == solid[:-1], solid[1:], NONE)
        runs = (solid != moved(solid, (0, 1), -2)).cumsum().reshape(solid.shape)
        widths = np.bincount(runs.ravel())[runs] * (solid != NONE)
        if (columns := int(widths.max())) < 2:
            break
        if rows * columns > best:
            best, found = rows * columns, _covered(widths == columns, rows, 1)
    return found


@primitive(bits=5, work=15)
def distance_beyond(plane: Plane, side: Side) -> Numbers | None:
    """How far each cell lies towards this side of the first coloured cell on the way there."""
    places = distance_from_side(plane, side)
    return np.maximum(places[plane != 0].max() - places, NONE) if plane.any() else None
