"""Laying out a list of objects as one new object, in the top left corner of their grid."""

from typing import Literal

import numpy as np

from program_search.arrays import coordinates, placed
from program_search.language import primitive
from program_search.pieces import Measure, Object, Order, Parts, Piece, Sprite
from program_search.values import MAX_SIDE, NONE, Axis, Corner, Size


def _bar(piece: Piece, rows: int, columns: int) -> Piece:
    return Piece(piece.top, piece.left, Sprite.of(np.full((rows, columns), piece.colour)), piece.grid)


@primitive(bits=1, work=20)
def as_dots(objects: Order) -> Parts:
    """A cell for each object, of its colour."""
    return tuple(_bar(each, 1, 1) for each in objects)


@primitive(bits=2, work=20)
def as_bars(objects: Order, length: Measure, along: Axis) -> Parts | None:
    """A bar for each object, of its colour."""
    lengths = list(map(length, objects))
    if not all(0 < each <= MAX_SIDE for each in lengths):
        return None
    shapes = ((1, n) if along == "rows" else (n, 1) for n in lengths)
    return tuple(_bar(each, *shape) for each, shape in zip(objects, shapes, strict=True))


Level = Literal["start", "end", "middle"]


@primitive(bits=1, work=30, resizes=True)
def lined_up(objects: Parts, along: Axis, level: Level) -> Object | None:
    """Side by side in a row or a column, level with each other at the start, the end or the middle."""
    return _lined_up(objects, along, level, 0)


@primitive(bits=3, work=30, resizes=True)
def spaced_out(objects: Parts, along: Axis, level: Level) -> Object | None:
    """The same, with one cell between them."""
    return _lined_up(objects, along, level, 1)


def _lined_up(objects: Parts, along: str, level: str, space: int) -> Piece | None:
    parts = [each.sprite.cells.T if along == "rows" else each.sprite.cells for each in objects]
    if not 0 < (length := sum(len(each) + space for each in parts) - space) <= MAX_SIDE:
        return None
    cells, top = np.full((length, max(each.shape[1] for each in parts)), NONE, np.int8), 0
    for each in parts:
        left = (cells.shape[1] - each.shape[1]) * {"start": 0, "middle": 1, "end": 2}[level] // 2
        cells[top : top + len(each), left : left + each.shape[1]] = each
        top += len(each) + space
    return Piece(0, 0, Sprite.of(cells.T if along == "rows" else cells), objects[0].grid)


@primitive(bits=2, work=50, resizes=True)
def piled(objects: Order, at: Literal[Corner, "middle"]) -> Object | None:
    """On each other, the first on top, with this corner or their middles together."""
    if not objects:
        return None
    cells = np.full((max(each.height for each in objects), max(each.width for each in objects)), NONE, np.int8)
    down, right = (1, 1) if at == "middle" else (2 * at.startswith("bottom"), 2 * at.endswith("right"))
    for each in objects:
        top, left = (len(cells) - each.height) * down // 2, (cells.shape[1] - each.width) * right // 2
        cells = np.where(cells > 0, cells, np.maximum(cells, placed(each.sprite.cells, top, left, cells.shape, NONE)))
    return Piece(0, 0, Sprite.of(cells), objects[0].grid)


@primitive(bits=3, work=20, resizes=True)
def rings(objects: Order, middle: Literal[1, 2]) -> Object | None:
    """A square ring for each object, of its colour, from the inside out. The innermost is so wide."""
    if not 0 < (side := 2 * len(objects) - 2 + middle) <= MAX_SIDE:
        return None
    nearer = np.minimum(*coordinates((side, side)))
    colours = np.array([each.colour for each in reversed(objects)])
    return Piece(0, 0, Sprite.of(colours[np.minimum(nearer, nearer[::-1, ::-1])]), objects[0].grid)


@primitive(bits=2, work=20, resizes=True)
def poured(objects: Parts, size: Size, along: Axis) -> Object | None:
    """Their cells, one after another, fill a box of this size row by row or column by column."""
    data = b"".join(each.sprite[2:] for each in objects).translate(None, b"\0\xff")
    if not 0 < len(data) <= size[0] * size[1]:
        return None
    cells = np.frombuffer(data.ljust(size[0] * size[1], b"\0"), np.int8)
    return Piece(0, 0, Sprite.of(cells.reshape(size, order="C" if along == "rows" else "F")), objects[0].grid)
