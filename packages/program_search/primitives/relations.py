"""Choosing objects from a list, by their traits or by how they lie to one object."""

import math
from bisect import bisect_left
from collections import Counter
from functools import lru_cache
from itertools import compress

import numpy as np

from program_search.arrays import placed
from program_search.language import primitive
from program_search.pieces import Found, List, Measure, Named, Order, Own, Piece, Trait
from program_search.primitives.traits import cell_count
from program_search.values import NONE, STEPS, Count, Side, Step


def _with(objects: List, keys: list[int], wanted: int) -> List:
    return tuple(compress(objects, map(wanted.__eq__, keys)))


def gap(piece: Piece, other: Piece) -> Step:
    """From box to box. It is 1 where they are side by side, and 0 where they overlap."""
    down, right = other.top - piece.top, other.left - piece.left
    return (
        max(down - piece.sprite[0] + 1, 0) - max(1 - down - other.sprite[0], 0),
        max(right - piece.sprite[1] + 1, 0) - max(1 - right - other.sprite[1], 0),
    )


@lru_cache(1 << 12)
def _reach(piece: Piece) -> list[int]:
    """The cells within 0, 1, 2 and so on steps of it."""
    reach = [piece.cells]
    while (cells := piece.grid.grown(reach[-1])) != reach[-1]:
        reach.append(cells)
    return reach


@lru_cache(1 << 16)
def _distance(piece: Piece, other: Piece) -> int:
    """In steps between their nearest cells."""
    cells = other.cells
    return bisect_left(_reach(piece), True, key=lambda near: bool(near & cells))


def _holds(outer: Piece, inner: Piece) -> bool:
    down, right = inner.top - outer.top, inner.left - outer.left
    return 0 <= down <= outer.sprite[0] - inner.sprite[0] and 0 <= right <= outer.sprite[1] - inner.sprite[1]


def _others(piece: Piece, objects: List) -> List:
    return tuple(filter(piece.__ne__, objects))


@primitive(bits=1, work=2)
def with_most(objects: List, key: Measure) -> List:
    """The objects with the highest key."""
    return _with(objects, keys := list(map(key, objects)), max(keys, default=0))


@primitive(bits=1, work=2)
def with_least(objects: List, key: Measure) -> List:
    """The objects with the lowest key."""
    return _with(objects, keys := list(map(key, objects)), min(keys, default=0))


def _frequencies(objects: List, key: Trait) -> list[int]:
    return list(map(Counter(keys := list(map(key, objects))).__getitem__, keys))


@primitive(bits=3, work=5)
def commonest(objects: List, key: Trait) -> List:
    """The objects whose key most others share."""
    return _with(objects, counts := _frequencies(objects, key), max(counts, default=0))


@primitive(bits=2, work=5)
def rarest(objects: List, key: Trait) -> List:
    """The objects whose key fewest others share."""
    return _with(objects, counts := _frequencies(objects, key), min(counts, default=0))


@primitive(bits=1, work=2)
def of_colour(objects: List, colour: Named) -> List:
    """The objects that have this colour."""
    return tuple(each for each in objects if each.sprite.counts[colour])


@primitive(bits=2, work=2)
def not_of_colour(objects: List, colour: Named) -> List:
    """The objects that lack this colour."""
    return tuple(each for each in objects if not each.sprite.counts[colour])


@primitive(bits=1, work=2)
def like(piece: Own, objects: List, key: Trait) -> List:
    """The objects that have its key."""
    return _with(objects, list(map(key, objects)), key(piece))


@primitive(bits=2, work=2)
def unlike(piece: Own, objects: List, key: Trait) -> List:
    """The objects that have another key."""
    return tuple(compress(objects, map(key(piece).__ne__, map(key, objects))))


@primitive(bits=3, work=4)
def sharing_a_colour(piece: Own, objects: List) -> List:
    """The other objects that have one of its colours."""
    colours = set(piece.sprite.colours)
    return tuple(each for each in _others(piece, objects) if not colours.isdisjoint(each.sprite.colours))


@primitive(bits=2, work=3)
def larger(piece: Own, objects: List) -> List:
    """The objects that have more cells."""
    cells = sum(piece.sprite.counts)
    return tuple(each for each in objects if sum(each.sprite.counts) > cells)


@primitive(bits=2, work=5)
def touching(piece: Own, objects: List) -> List:
    """The other objects that share a side with it."""
    return tuple(each for each in _others(piece, objects) if _distance(piece, each) < 2)


@primitive(bits=3, work=3)
def around(piece: Own, objects: List) -> List:
    """The other objects whose boxes hold it."""
    return tuple(each for each in _others(piece, objects) if _holds(each, piece))


@primitive(bits=3, work=3)
def within(piece: Own, objects: List) -> List:
    """The other objects in its box."""
    return tuple(each for each in _others(piece, objects) if _holds(piece, each))


@primitive(bits=2, work=6)
def facing(piece: Own, objects: List, side: Side) -> List:
    """The objects that lie straight towards this side of it."""
    down, right = STEPS[side]
    gaps = (gap(piece, each) for each in objects)
    return tuple(compress(objects, (0 in apart and apart[0] * down + apart[1] * right > 0 for apart in gaps)))


@primitive(bits=1, work=2)
def sorted_by(objects: List, key: Measure) -> Order:
    """From the lowest key to the highest."""
    return tuple(sorted(objects, key=key))


@primitive(bits=1, work=1)
def in_reverse(objects: Order) -> Order:
    """From the last to the first."""
    return objects[::-1]


@primitive(bits=2, work=4)
def going_round(objects: List) -> Order:
    """Clockwise around the middle of them all."""
    middles = {each: (2 * each.top + each.height, 2 * each.left + each.width) for each in objects}
    down, right = (sum(each[axis] for each in middles.values()) for axis in (0, 1))
    angles = {
        p: math.atan2(row * len(objects) - down, column * len(objects) - right)
        for p, (row, column) in middles.items()
    }
    return tuple(sorted(objects, key=lambda each: round(angles[each], 9)))


def whole_cells(piece: Piece) -> np.ndarray:
    """In its box: a diagonal or the outline, if all its cells lie on that, and else all of the box."""
    outline, diagonal = np.ones(piece.mask.shape, bool), np.eye(piece.height, piece.width, dtype=bool)
    outline[1:-1, 1:-1] = False
    shapes = (diagonal, diagonal[::-1], outline)[2 * (piece.height != piece.width) :]
    return next((each for each in shapes if each[piece.mask].all()), outline | True)


@primitive(bits=3, work=40)
def bottom_to_top(objects: List) -> Order:
    """Lines, frames and rectangles that lie on each other, the lowest first."""
    wholes = {
        p: (whole.cells if (whole := p.redrawn(whole_cells(p) - 1, p.top, p.left)) else 0) for p in objects
    }
    cells, order = {each: each.cells for each in objects}, list[Piece]()
    while cells:
        top = min(reversed(cells), key=lambda p: sum(bool(wholes[p] & cells[q]) for q in cells if q != p))
        order.append(top)
        del cells[top]
    return tuple(reversed(order))


@primitive(bits=1, work=1)
def only(objects: List) -> Found | None:
    """The list's object, if it has just one."""
    return objects[0] if len(objects) == 1 else None


@primitive(bits=1, work=2)
def largest(objects: List) -> Found | None:
    """The one object that has most cells."""
    return only(with_most(objects, cell_count))


@primitive(bits=2, work=2)
def smallest(objects: List) -> Found | None:
    """The one object that has fewest cells."""
    return only(with_least(objects, cell_count))


@primitive(bits=3, work=1)
def first(objects: List) -> Found | None:
    """The first object. `Objects` are in reading order."""
    return objects[0] if objects else None


@primitive(bits=4, work=1)
def last(objects: List) -> Found | None:
    """The last object."""
    return objects[-1] if objects else None


@primitive(bits=2, work=5)
def nearest(piece: Own, objects: List) -> Found | None:
    """The other object that is fewest steps away."""
    return min(_others(piece, objects), key=lambda other: _distance(piece, other), default=None)


@primitive(bits=3, work=2)
def next_after(piece: Own, objects: Order) -> Found | None:
    """The next object in the list. After the last comes the first."""
    return objects[(objects.index(piece) + 1) % len(objects)] if piece in objects else None


@primitive(bits=4, work=2)
def opposite_of(piece: Own, objects: Order) -> Found | None:
    """The object that has its place, counted from the list's other end."""
    return objects[-1 - objects.index(piece)] if piece in objects else None


@primitive(bits=3, work=20)
def together(objects: List) -> Found | None:
    """The objects as one."""
    if not objects:
        return None
    cells = np.full(objects[0].grid.cells.shape, NONE, np.int8)
    for each in objects:
        cells = np.maximum(cells, placed(each.sprite.cells, each.top, each.left, cells.shape, NONE))
    return objects[0].redrawn(cells)


@primitive(bits=2, work=1)
def whole_grid(piece: Own) -> Found:
    """The grid that it was cut from, as an object."""
    return Piece(0, 0, piece.grid, piece.grid)


@primitive(bits=3, work=2)
def distance_between(piece: Own, other: Found) -> Count:
    """The steps between their nearest cells."""
    return _distance(piece, other)
