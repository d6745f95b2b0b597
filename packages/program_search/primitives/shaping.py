"""Changing an object's shape."""

from typing import Literal

import numpy as np

from program_search.arrays import TURNS, enlarged
from program_search.language import primitive
from program_search.pieces import Found, Named, Object, Own, Piece, Sprite, Way
from program_search.primitives.placing import towards
from program_search.primitives.relations import whole_cells
from program_search.values import MAX_SIDE, NONE, Count, Turn


def rectangle(piece: Piece, top: int, left: int, bottom: int, right: int) -> Piece | None:
    if 0 < bottom - top <= MAX_SIDE and 0 < right - left <= MAX_SIDE:
        return Piece(top, left, Sprite.of(np.full((bottom - top, right - left), piece.colour)), piece.grid)
    return None


@primitive(bits=1, work=6, resizes=True)
def turned(piece: Object, how: Turn) -> Object:
    """Rotated or mirrored about the middle of its box."""
    sprite = Sprite.of(TURNS[how](piece.sprite.cells))
    spare = (piece.height - sprite[0]) // 2
    return Piece(piece.top + spare, piece.left - spare, sprite, piece.grid)


@primitive(bits=2, work=10)
def mirrored_in(piece: Object, other: Found) -> Object | None:
    """Its image on the far side of the other's middle. A line, even a slanted one, is the mirror itself."""
    cells, (rows, columns) = piece.sprite.cells, other.sprite[:2]
    if rows == columns == sum(other.sprite.counts) > 2:
        down, right = piece.top - other.top, piece.left - other.left
        if other.mask[0, 0]:
            return piece.redrawn(cells.T, other.top + right, other.left + down)
        down, right = rows - down - piece.height, rows - right - piece.width
        return piece.redrawn(TURNS["antidiagonal"](cells), other.top + right, other.left + down)
    if not (way := towards(piece, other)):
        return None
    top = 2 * other.top + rows - piece.top - piece.height if way[0] else piece.top
    left = 2 * other.left + columns - piece.left - piece.width if way[1] else piece.left
    return Piece(top, left, Sprite.of(cells[:: -1 if way[0] else 1, :: -1 if way[1] else 1]), piece.grid)


@primitive(bits=2, work=7)
def flipped_over(piece: Object, way: Way) -> Object:
    """Its mirror image, beside this side or corner of its box."""
    sprite = Sprite.of(piece.sprite.cells[:: -1 if way[0] else 1, :: -1 if way[1] else 1])
    return Piece(piece.top + way[0] * piece.height, piece.left + way[1] * piece.width, sprite, piece.grid)


@primitive(bits=3, work=15, resizes=True)
def scaled(piece: Object, factor: Count) -> Object | None:
    """Each cell becomes a square, and the top left corner stays."""
    if not 0 < factor * max(piece.sprite[:2]) <= MAX_SIDE:
        return None
    return Piece(piece.top, piece.left, Sprite.of(enlarged(piece.sprite.cells, factor, factor)), piece.grid)


@primitive(bits=3, work=15, resizes=True)
def stretched_over(piece: Object, other: Found, part: Literal["box", "inside"]) -> Object | None:
    """Enlarged to fill the other's box, or the inside of it."""
    rim = int(part == "inside")
    rows, columns = other.height - 2 * rim, other.width - 2 * rim
    if rows < piece.height or columns < piece.width:
        return None
    cells = piece.sprite.cells[np.arange(rows) * piece.height // rows][
        :, np.arange(columns) * piece.width // columns
    ]
    return Piece(other.top + rim, other.left + rim, Sprite.of(cells), piece.grid)


@primitive(bits=2, work=6, resizes=True)
def filled_box(piece: Object, margin: Literal[-1, 0, 1]) -> Object | None:
    """Its box in its colour, so many cells larger on each side."""
    rows, columns = piece.box
    return rectangle(
        piece, rows.start - margin, columns.start - margin, rows.stop + margin, columns.stop + margin
    )


@primitive(bits=3, work=30, resizes=True)
def uncovered(piece: Own) -> Object | None:
    """The whole line, frame or rectangle that it is the visible part of."""
    return piece.redrawn(np.where(whole_cells(piece), piece.colour, NONE), piece.top, piece.left)


@primitive(bits=1, work=8, resizes=True)
def cut_out(piece: Object) -> Object | None:
    """All that its grid has in its box."""
    return (
        Piece(piece.top, piece.left, Sprite.of(piece.grid.cells[piece.box]), piece.grid)
        if piece.is_on_grid
        else None
    )


@primitive(bits=1, work=15, resizes=True)
def part_in(piece: Own, colour: Named) -> Object | None:
    """Only its cells of this colour."""
    return piece.redrawn(np.where(piece.sprite.cells == colour, colour, NONE), piece.top, piece.left)


@primitive(bits=3, work=15, resizes=True)
def odd_part(piece: Own) -> Object | None:
    """Only its cells of its rarest colour."""
    return part_in(piece, piece.sprite.colours[-1])


@primitive(bits=2, work=15)
def tip(piece: Own, way: Way) -> Object | None:
    """Its cells that are farthest this way."""
    rows, columns = np.indices((piece.height, piece.width))
    along = rows * way[0] + columns * way[1]
    return piece.redrawn(
        np.where(along == along[piece.mask].max(), piece.sprite.cells, NONE), piece.top, piece.left
    )


@primitive(bits=3, work=8, resizes=True)
def colours_swapped(piece: Object) -> Object:
    """Its commonest and its rarest colour change places. If it has one colour, that and black do."""
    colours = piece.sprite.colours
    pair = bytes([colours[0], colours[-1] * (len(colours) > 1)])
    cells = piece.sprite.cells if len(colours) > 1 else piece.picture
    data = cells.tobytes().translate(bytes.maketrans(pair, pair[::-1]))
    return Piece(piece.top, piece.left, Sprite(piece.sprite[:2] + data), piece.grid)
