"""Drawing around, inside and between objects."""

from typing import Literal

import numpy as np

from program_search.arrays import TURNS, coordinates, draw, moved, over, seen
from program_search.language import primitive
from program_search.regions import Objects
from program_search.values import Lines, Plane, Turn, both_ways


@primitive(bits=2, work=35)
def spread_to_neighbours(plane: Plane, lines: Lines) -> Plane:
    """Each coloured cell gives its colour to its neighbours along these lines."""
    result = np.zeros_like(plane)
    for step in both_ways(lines):
        result = over(moved(plane, step), result)
    return result


@primitive(bits=6, work=180)
def fill_from_nearest(plane: Plane) -> Plane:
    """Each black cell takes the nearest colour. It stays black if two are equally near."""
    bits = np.where(plane, 1 << plane.astype(np.int16), 0)
    while bits.any() and not bits.all():
        bits = over(bits, np.bitwise_or.reduce([moved(bits, step) for step in both_ways("straight")]))
    return np.where(np.bitwise_count(bits) == 1, np.bitwise_count(bits - 1), 0).astype(np.int8)


@primitive(bits=5, work=60)
def local_majority(plane: Plane) -> Plane:
    """The commonest colour in the 3 by 3 cells around each cell."""
    counts = np.zeros((plane.shape[0] + 2, plane.shape[1] + 2, 10), np.int8)
    counts[1:-1, 1:-1] = np.eye(10, dtype=np.int8)[plane]
    counts = counts[:-2] + counts[1:-1] + counts[2:]
    return (counts[:, :-2] + counts[:, 1:-1] + counts[:, 2:]).argmax(2).astype(np.int8)


@primitive(bits=3, work=60)
def colour_around_holes(plane: Plane) -> Plane:
    """Black regions that don't reach the edge take the colour above them."""
    gaps = Objects.connected(plane, plane == 0, corners=False).labels
    outside = np.zeros(gaps.max() + 1, bool)
    outside[np.concatenate(([0], gaps[0], gaps[-1], gaps[:, 0], gaps[:, -1]))] = True
    return seen(plane, (-1, 0)) * ~outside[gaps]


@primitive(bits=2, work=25)
def boxes(objects: Objects, part: Literal["filled", "inside", "outline", "larger"]) -> Plane:
    """Each object's box in its colour: all of it, its inside, its outline, or one cell larger."""
    result = np.zeros_like(objects.plane)
    margin = {"inside": -1, "larger": 1}.get(part, 0)
    rows = np.column_stack((objects.corners[0] - margin, objects.corners[1] + margin + 1, objects.colours))
    for top, left, bottom, right, colour in rows.clip(0)[
        np.argsort(-objects.extents.prod(1), kind="stable")
    ].tolist():
        result[top:bottom, left:right] = colour
        if part == "outline":
            result[top + 1 : bottom - 1, left + 1 : right - 1] = 0
    return result


@primitive(bits=3, work=20, selects=True)
def centres(objects: Objects) -> Plane:
    """The middle cell or cells of each object's box, in its colour."""
    result, twice = np.zeros_like(objects.plane), objects.corners[0] + objects.corners[1]
    for rows in (twice[:, 0] // 2, (twice[:, 0] + 1) // 2):
        for columns in (twice[:, 1] // 2, (twice[:, 1] + 1) // 2):
            result[rows, columns] = objects.colours
    return result


@primitive(bits=3, work=15, selects=True)
def box_corners(objects: Objects, which: Literal["all", "top-left"]) -> Plane:
    """The corners of each object's box, in its colour."""
    result, ends = np.zeros_like(objects.plane), objects.corners[: 2 if which == "all" else 1]
    for rows in ends:
        for columns in ends:
            result[rows[:, 0], columns[:, 1]] = objects.colours
    return result


@primitive(bits=4, work=40)
def turn_each(objects: Objects, how: Turn) -> Plane:
    """Each object rotated or mirrored about the middle of its box."""
    result = np.zeros_like(objects.plane)
    for piece in objects.pieces:
        picture = TURNS[how](piece.picture)
        spare = (piece.mask.shape[0] - picture.shape[0]) // 2
        draw(result, picture, piece.top + spare, piece.left - spare)
    return result


@primitive(bits=4, work=80)
def reverse_colours(objects: Objects) -> Plane:
    """In each object the outermost colour changes places with the innermost, and so on inwards."""
    result = np.zeros_like(objects.plane)
    for piece in objects.pieces:
        nearer = np.minimum(*coordinates(piece.mask.shape))
        depths = np.minimum(nearer, nearer[::-1, ::-1])[piece.mask]
        colours = list(dict.fromkeys(piece.picture[piece.mask][np.argsort(depths, kind="stable")].tolist()))
        table = np.zeros(10, np.int8)
        table[colours] = colours[::-1]
        result[piece.box] += table[piece.picture] * piece.mask
    return result
