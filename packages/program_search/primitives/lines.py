"""Lines drawn from coloured cells."""

from typing import Literal

import numpy as np

from program_search.arrays import coordinates, grouped_counts, moved, over, seen, sight
from program_search.language import primitive
from program_search.primitives.drawing import centres
from program_search.regions import Objects
from program_search.values import LINES, STEPS, Axis, Direction, Lines, Plane, both_ways


@primitive(bits=2, work=15)
def ray(plane: Plane, towards: Direction) -> Plane:
    """Each coloured cell sends its colour this way, as far as the next coloured cell."""
    down, right = STEPS[towards]
    return seen(plane, (-down, -right))


@primitive(bits=2, work=110)
def rays(plane: Plane, lines: Lines) -> Plane:
    """Each coloured cell sends its colour both ways along these lines. The nearest cell wins."""
    result, nearest = np.zeros_like(plane), np.full(plane.shape, 1 << 20)
    for step in both_ways(lines):
        colours, steps = sight(plane, step)
        nearer = (colours != 0) & (steps < nearest)
        result, nearest = np.where(nearer, colours, result), np.where(nearer, steps, nearest)
    return over(plane, result)


@primitive(bits=2, work=70)
def connect(plane: Plane, lines: Lines) -> Plane:
    """Lines between cells of one colour that see each other."""
    result = np.zeros_like(plane)
    for down, right in LINES[lines]:
        ahead, behind = seen(plane, (down, right)), seen(plane, (-down, -right))
        result = over(ahead * (ahead == behind), result)
    return result


@primitive(bits=4, work=250)
def connect_across(plane: Plane, lines: Lines) -> Plane:
    """Lines between cells of one colour, whatever lies between them. Rarer colours are on top."""
    result, counts = np.zeros_like(plane), np.bincount(plane.ravel())
    for colour in np.argsort(-counts, kind="stable").tolist():
        if colour and counts[colour] > 1:
            result = over(connect(plane * (plane == colour), lines), result)
    return result


@primitive(bits=4, work=150)
def extend_lines(plane: Plane, lines: Lines) -> Plane:
    """Every thin line of one colour goes on, both ways."""
    result = np.zeros_like(plane)
    for down, right in both_ways(lines):
        ends = (plane == moved(plane, (down, right))) & (plane != moved(plane, (-down, -right)))
        beside = [(right, down), (-right, -down)] if not down * right else [(down, 0), (0, right)]
        for step in beside:
            ends &= plane != moved(plane, step)
        result = over(seen(plane * ends, (-down, -right)), result)
    return result


@primitive(bits=3, work=20)
def line_colour(plane: Plane, axis: Axis) -> Plane:
    """The commonest colour other than black in each cell's row, or column."""
    lines = coordinates(plane.shape)[axis == "columns"]
    counts = grouped_counts(lines, plane, int(lines[-1, -1]) + 1)
    counts[:, 0] = 0
    return counts.argmax(1).astype(np.int8)[lines]


@primitive(bits=3, work=8)
def edge_colour(plane: Plane, side: Direction) -> Plane:
    """The colour at this end of each cell's row or column, or in this corner of the plane."""
    rows, columns = ({-1: slice(1), 0: slice(None), 1: slice(-1, None)}[step] for step in STEPS[side])
    return plane[rows, columns] + np.zeros_like(plane)


def pointing(picture: Plane, mask: np.ndarray) -> tuple[int, int]:
    """The step from an object's cells to those of its rarest colour, or else to its box's middle."""
    cells, colours = np.argwhere(mask), picture[mask]
    counts = np.bincount(colours)[colours]
    if (counts > counts.min()).any():
        tips = cells[counts == counts.min()]
        lean = tips.sum(0) * len(cells) - cells.sum(0) * len(tips)
    else:
        lean = (np.array(mask.shape) - 1) * len(cells) - 2 * cells.sum(0)
    down, right = np.sign(lean) * (2 * abs(lean) > abs(lean).max())
    return int(down), int(right)


@primitive(bits=5, work=160)
def rays_from_tips(objects: Objects, way: Literal["forwards", "backwards"]) -> Plane | None:
    """A line from each object's odd cells, or from its middle, the way that the object points."""
    if not objects.are_solid:
        return None
    result = np.zeros_like(objects.plane)
    for piece in objects.pieces:
        down, right = pointing(piece.picture, piece.mask) if piece.mask.size > 1 else (0, 0)
        if down or right:
            counts = np.bincount(piece.picture[piece.mask])
            seeds = np.zeros_like(result)
            if (colours := np.flatnonzero(counts)).size > 1:
                seeds[piece.box] = piece.picture * (piece.picture == colours[counts[colours].argmin()])
            else:
                rows, columns = piece.mask.shape
                seeds[piece.box][(rows - (down >= 0)) // 2, (columns - (right >= 0)) // 2] = colours[0]
            sign = -1 if way == "forwards" else 1
            result = over(seen(seeds, (sign * down, sign * right)), result)
    return result


@primitive(bits=4, work=120)
def lines_to_larger(plane: Plane, lines: Literal["straight", "diagonals"]) -> Plane:
    """A line from each patch to every larger patch that it sees, and onto that patch's first cell."""
    found, result = Objects.connected(plane, plane, corners=False), np.zeros_like(plane)
    areas = np.maximum(found.numbered(found.sizes), 0)
    for down, right in both_ways(lines):
        ahead = np.where(plane, areas, seen(areas, (down, right)))
        behind = seen(areas, (-down, -right))
        result = over(seen(plane, (-down, -right)) * (behind < ahead), result)
    return result


@primitive(bits=4, work=100)
def corner_rays(plane: Plane) -> Plane:
    """Diagonal lines outwards from the corners of coloured cells, where two sides of one colour meet."""
    result = np.zeros_like(plane)
    for down, right in both_ways("diagonals"):
        inner = (moved(plane, (down, 0)) == plane) & (moved(plane, (0, right)) == plane)
        outer = (moved(plane, (-down, 0)) != plane) & (moved(plane, (0, -right)) != plane)
        result = over(seen(plane * (inner & outer), (-down, -right)), result)
    return result


@primitive(bits=3, work=50)
def lines_through_objects(plane: Plane, lines: Lines) -> Plane:
    """Whole lines through the middle of each object, in its colour."""
    return rays(centres(Objects.connected(plane, plane != 0, corners=True)), lines)
