"""Laying out a list of objects as one new object, in the top left corner of their grid."""

from collections.abc import Iterable
from itertools import accumulate
from typing import Literal

import numpy as np

from program_search.arrays import coordinates
from program_search.language import primitive
from program_search.pieces import Measure, Object, Order, Parts, Piece, Sprite
from program_search.primitives.summaries import bands
from program_search.values import MAX_SIDE, NONE, Axis, Corner, Size


@primitive(bits=1, work=5)
def as_dots(objects: Order) -> Parts:
    """A cell for each object, of its colour, at its middle."""
    dots = (Sprite(bytes([1, 1, each.colour])) for each in objects)
    return tuple(
        Piece(p.top + p.height // 2, p.left + p.width // 2, dot, p.grid)
        for p, dot in zip(objects, dots, strict=True)
    )


@primitive(bits=2, work=15, resizes=True)
def bar_chart(objects: Order, length: Measure) -> Object | None:
    """A row for each object, with so many cells of its colour."""
    lengths = np.array([length(each) for each in objects])
    if not (0 < len(objects) <= MAX_SIDE and 0 < lengths.max() <= MAX_SIDE):
        return None
    colours = np.array([each.colour for each in objects])
    return objects[0].redrawn(np.where(np.arange(lengths.max()) < lengths[:, None], colours[:, None], NONE))


@primitive(bits=2, work=40, resizes=True)
def packed(objects: Parts) -> Object | None:
    """In their own rows and columns, with no space between those."""
    if not objects:
        return None
    first, sides = (
        np.array([each[:2] for each in some]) for some in (objects, [(p.height, p.width) for p in objects])
    )
    places = []
    for axis in (0, 1):
        band = bands(first[:, axis], first[:, axis] + sides[:, axis] - 1)
        widths = np.zeros(band.max() + 2, int)
        np.maximum.at(widths, band + 1, sides[:, axis])
        places.append(widths.cumsum()[band])
    return _laid(objects, *(each.tolist() for each in places))


Level = Literal["start", "end", "middle"]


@primitive(bits=1, work=30, resizes=True)
def lined_up(objects: Parts, along: Axis, level: Level) -> Object | None:
    """Side by side in a row or a column, level with each other at the start, the end or the middle."""
    return _lined_up(objects, along, level, 0)


@primitive(bits=2, work=30, resizes=True)
def spaced_out(objects: Parts, along: Axis, level: Level) -> Object | None:
    """The same, with one cell between them."""
    return _lined_up(objects, along, level, 1)


def _lined_up(objects: Parts, along: str, level: str, space: int) -> Piece | None:
    axis = int(along == "rows")
    places = accumulate((each.sprite[axis] + space for each in objects), initial=0)
    levels = _levelled([each.sprite[1 - axis] for each in objects], level)
    return _laid(objects, levels, places) if axis else _laid(objects, places, levels)


@primitive(bits=3, work=30, resizes=True)
def staircase(objects: Parts) -> Object | None:
    """Corner to corner, downwards and to the right."""
    tops, lefts = (np.cumsum([0, *(each.sprite[axis] for each in objects)]) for axis in (0, 1))
    return _laid(objects, tops, lefts)


def _laid(objects: Parts, tops: Iterable[int], lefts: Iterable[int]) -> Piece | None:
    """At these places, the first on top."""
    pieces = list(map(Piece.at, objects, tops, lefts))
    shape = [max((each.box[axis].stop for each in pieces), default=0) for axis in (0, 1)]
    if not 0 < max(shape) <= MAX_SIDE:
        return None
    cells = np.full(shape, NONE, np.int8)
    for each in pieces:
        under = cells[each.box]
        np.maximum(under, each.sprite.cells, out=under, where=under <= 0)
    return Piece(0, 0, Sprite.of(cells), objects[0].grid)


def _levelled(lengths: list[int], level: str) -> list[int]:
    halves = 1 if level == "middle" else 2 * (level in ("end", "bottom", "right"))
    return [(max(lengths) - each) * halves // 2 for each in lengths]


@primitive(bits=2, work=30, resizes=True)
def piled(objects: Order, at: Literal[Corner, "middle"]) -> Object | None:
    """On each other, the first on top, with this corner or their middles together."""
    down, right = at.split("-")[0], at.split("-")[-1]
    return _laid(
        objects, _levelled([p.height for p in objects], down), _levelled([p.width for p in objects], right)
    )


@primitive(bits=3, work=20, resizes=True)
def rings(objects: Order, middle: Literal[1, 2]) -> Object | None:
    """A square ring for each object, of its colour, from the inside out. The innermost is so wide."""
    if not 0 < (side := 2 * len(objects) - 2 + middle) <= MAX_SIDE:
        return None
    nearer = np.minimum(*coordinates((side, side)))
    colours = np.array([each.colour for each in reversed(objects)])
    return Piece(0, 0, Sprite.of(colours[np.minimum(nearer, nearer[::-1, ::-1])]), objects[0].grid)


@primitive(bits=2, work=20, resizes=True)
def poured(objects: Parts, size: Size) -> Object | None:
    """Their coloured cells, one after another, fill a box of this size row by row."""
    data = b"".join(each.sprite[2:] for each in objects).translate(None, b"\0\xff")
    if not 0 < len(data) <= size[0] * size[1]:
        return None
    cells = np.frombuffer(data.ljust(size[0] * size[1], b"\0"), np.int8)
    return Piece(0, 0, Sprite.of(cells.reshape(size)), objects[0].grid)
