"""Facts about one object."""

from typing import Literal

import numpy as np

from program_search.arrays import TURNS, colour_counts, moved, window_sums
from program_search.language import primitive
from program_search.pieces import Code, Found, List, Named, Order, Own, Piece, code_of
from program_search.regions import components
from program_search.values import NONE, STEPS, Colour, Count, Mask, Side, both_ways

MIRRORS = ("left-right", "up-down", "diagonal", "antidiagonal")


@primitive(bits=1, work=2)
def colour_of(piece: Found) -> Colour:
    """Its commonest colour other than black."""
    return piece.colour


@primitive(bits=3, work=2)
def rarest_colour_of(piece: Found) -> Colour:
    """Its rarest colour other than black."""
    return piece.sprite.colours[-1]


@primitive(bits=2, work=3)
def other_colour_of(other: Found, piece: Own) -> Colour | None:
    """The first object's commonest colour, other than that of the second."""
    return next((colour for colour in other.sprite.colours if colour != piece.colour), None)


@primitive(bits=2, work=25)
def partner_colour(piece: Own, side: Literal[Side, "any"]) -> Colour | None:
    """The other colour that lies most often on this side of its colour, anywhere in its grid, as in a key."""
    grid, counts = piece.grid.cells, np.zeros(10, int)
    for step in both_ways("straight") if side == "any" else [STEPS[side]]:
        counts += colour_counts(grid[moved(grid, step, NONE) == piece.colour])
    counts[[0, piece.colour]] = 0
    return int(counts.argmax()) or None


@primitive(bits=1, work=2)
def cell_count(piece: Found) -> Count:
    """The number of its cells."""
    return sum(piece.sprite.counts)


@primitive(bits=2, work=2)
def coloured_count(piece: Own) -> Count:
    """The number of its cells that aren't black."""
    return sum(piece.sprite.counts[1:])


@primitive(bits=1, work=2)
def count_of(piece: Own, colour: Named) -> Count:
    """The number of its cells of this colour."""
    return piece.sprite.counts[colour]


@primitive(bits=3, work=2)
def colour_count(piece: Own) -> Count:
    """The number of its colours other than black."""
    return sum(map(bool, piece.sprite.counts[1:]))


@primitive(bits=3, work=1)
def height_of(piece: Found) -> Count:
    """The rows of its box."""
    return piece.height


@primitive(bits=3, work=1)
def width_of(piece: Found) -> Count:
    """The columns of its box."""
    return piece.width


@primitive(bits=3, work=1)
def tallness(piece: Own) -> Count:
    """1 if its box is taller than wide, 0 if it is square, and else -1."""
    return (piece.height > piece.width) - (piece.height < piece.width)


@primitive(bits=3, work=1)
def box_size(piece: Own) -> Count:
    """The number of cells in its box."""
    return piece.height * piece.width


@primitive(bits=3, work=2)
def gap_count(piece: Own) -> Count:
    """The number of cells that it lacks to be a rectangle."""
    return box_size(piece) - cell_count(piece)


def _body(piece: Piece) -> Mask:
    """Its coloured cells, or all if it has none."""
    return piece.sprite.cells >= min(piece.colour, 1)


@primitive(bits=3, work=25)
def hole_count(piece: Found) -> Count:
    """The number of regions that it encloses."""
    outside = np.ones((piece.height + 2, piece.width + 2), bool)
    outside[1:-1, 1:-1] = ~piece.mask
    return components(outside, corners=False)[1] - 1


@primitive(bits=5, work=60)
def corner_count(piece: Own) -> Count:
    """The number of corners of its outline."""
    return int((window_sums(np.pad(piece.mask, 1), 2, 2) % 2).sum())


@primitive(bits=2, work=2)
def distance_to(piece: Own, side: Side) -> Count:
    """The number of cells between it and this side of its grid."""
    return piece.margins[list(STEPS).index(side)]


@primitive(bits=3, work=2)
def edge_count(piece: Own) -> Count:
    """The number of its grid's edges that it touches."""
    return piece.margins.count(0)


@primitive(bits=2, work=6)
def shape_of(piece: Own) -> Code:
    """A code that objects of one shape share."""
    return code_of(piece.sprite[:2] + _body(piece).tobytes())


@primitive(bits=3, work=20)
def turned_shape_of(piece: Own) -> Code:
    """A code that objects of one shape share, however they are turned."""
    body = _body(piece)
    return code_of(
        min(bytes(each.shape) + each.tobytes() for each in (turn(body) for turn in TURNS.values()))
    )


@primitive(bits=3, work=2)
def pattern_of(piece: Own) -> Code:
    """A code that objects of one shape and the same colours share."""
    return code_of(piece.sprite)


@primitive(bits=3, work=15)
def mirrors_of(piece: Own) -> Count:
    """The sum of 1, 2, 4 and 8 for being its own left-right, up-down, diagonal and antidiagonal image."""
    cells = piece.picture
    return sum(1 << n for n, name in enumerate(MIRRORS) if TURNS[name](cells).tolist() == cells.tolist())


@primitive(bits=2, work=1)
def how_many(objects: List) -> Count:
    """The length of the list."""
    return len(objects)


@primitive(bits=3, work=2)
def place_in(piece: Own, objects: Order) -> Count | None:
    """Its place in the list, from 0."""
    return objects.index(piece) if piece in objects else None
