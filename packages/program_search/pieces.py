"""Single objects. They are small values that hash quickly, so the search can remember what it made of each.

A set of a grid's cells is one Python integer here, with a bit for each cell in reading order.
"""

import zlib
from collections.abc import Callable
from functools import cached_property, lru_cache
from typing import Annotated, NamedTuple

import numpy as np

from program_search.arrays import Box, box_of
from program_search.values import MAX_SIDE, NONE, Colour, Count, Mask, Plane, Step

_OUTSIDE = NONE % 256
_ONLY = [bytes(b"01"[n == colour] for n in range(256)) for colour in range(10)]
_ALL_IN = [bytes(n if n == _OUTSIDE else colour for n in range(256)) for colour in range(10)]
_REMEMBERED = 1 << 15


class Sprite(bytes):
    """An object without its place: the height and width of its box, and then each cell's colour or NONE."""

    @staticmethod
    def of(cells: np.ndarray) -> "Sprite":
        return _shared(bytes(cells.shape) + cells.astype(np.int8, copy=False).tobytes())

    @cached_property
    def cells(self) -> np.ndarray:
        return np.frombuffer(self[2:], np.int8).reshape(self[0], self[1])

    @cached_property
    def counts(self) -> list[int]:
        """The number of cells of each colour."""
        return [self.count(colour, 2) for colour in range(10)]

    @cached_property
    def colours(self) -> list[int]:
        """Commonest first. Black is among them only if there is no other."""
        return sorted((n for n in range(1, 10) if self.counts[n]), key=lambda n: -self.counts[n]) or [0]

    @cached_property
    def coloured(self) -> int:
        return sum(cells for colour, cells in _layers(self, self[1])[1] if colour)

    @cached_property
    def edges(self) -> tuple[int, int, int]:
        """All the cells of its box, those of the first column and those of the last."""
        everywhere = (1 << self[0] * self[1]) - 1
        first = everywhere // ((1 << self[1]) - 1)
        return everywhere, first, first << self[1] - 1

    def grown(self, cells: int, corners: bool = False) -> int:
        """These cells of its box, with their neighbours."""
        everywhere, first, last = self.edges
        wide = cells | (cells & ~first) >> 1 | (cells & ~last) << 1
        cells = wide if corners else cells
        return (wide | cells << self[1] | cells >> self[1]) & everywhere

    def in_colour(self, colour: int) -> "Sprite":
        return _shared(self[:2] + self[2:].translate(_ALL_IN[colour]))


@lru_cache(_REMEMBERED)
def _shared(data: bytes) -> Sprite:
    return Sprite(data)


@lru_cache(_REMEMBERED)
def _layers(sprite: Sprite, stride: int) -> tuple[int, list[tuple[int, int]]]:
    """In the corner of a grid that is so wide: all of its cells, and each colour with its cells."""
    rows = (sprite[first : first + sprite[1]] for first in range(2, len(sprite), sprite[1]))
    text = (bytes([_OUTSIDE]) * (stride - sprite[1])).join(rows)[::-1]
    layers = [(colour, int(text.translate(_ONLY[colour]), 2)) for colour in set(text) - {_OUTSIDE}]
    return sum(cells for _, cells in layers), layers


class Piece(NamedTuple):
    """One object. It may lie off its grid."""

    top: int
    left: int
    sprite: Sprite
    grid: Sprite
    """The plane that it was cut from."""

    @property
    def height(self) -> int:
        return self.sprite[0]

    @property
    def width(self) -> int:
        return self.sprite[1]

    @property
    def box(self) -> Box:
        return slice(self.top, self.top + self.sprite[0]), slice(self.left, self.left + self.sprite[1])

    @property
    def mask(self) -> Mask:
        return self.sprite.cells != NONE

    @property
    def picture(self) -> Plane:
        """Black where the box holds other cells."""
        return np.maximum(self.sprite.cells, 0)

    @property
    def colour(self) -> Colour:
        return self.sprite.colours[0]

    @property
    def outline(self) -> bytes:
        """Equal for objects whose coloured cells make the same shape."""
        return self.sprite[:2] + (self.sprite.cells > 0).tobytes()

    @property
    def margins(self) -> tuple[int, int, int, int]:
        """The cells of its grid that are above, below, left and right of its box."""
        top, left, sprite, grid = self
        return top, grid[0] - top - sprite[0], left, grid[1] - left - sprite[1]

    @property
    def is_on_grid(self) -> bool:
        top, left, sprite, grid = self
        return 0 <= top <= grid[0] - sprite[0] and 0 <= left <= grid[1] - sprite[1]

    @property
    def cells(self) -> int:
        """Those of its grid that it covers."""
        if piece := self if self.is_on_grid else self.clipped():
            return _layers(piece.sprite, self.grid[1])[0] << piece.top * self.grid[1] + piece.left
        return 0

    @property
    def layers(self) -> list[tuple[int, int]]:
        """Each of its colours, with the cells of its grid that it covers in that colour."""
        if not (piece := self if self.is_on_grid else self.clipped()):
            return []
        first = piece.top * self.grid[1] + piece.left
        return [(colour, cells << first) for colour, cells in _layers(piece.sprite, self.grid[1])[1]]

    def at(self, top: int, left: int) -> "Piece":
        return Piece(top, left, self.sprite, self.grid)

    def moved(self, step: Step, times: int = 1) -> "Piece":
        return Piece(self.top + times * step[0], self.left + times * step[1], self.sprite, self.grid)

    def clipped(self) -> "Piece | None":
        top, left, (rows, columns) = self.top, self.left, self.grid[:2]
        part = self.sprite.cells[max(-top, 0) : max(rows - top, 0), max(-left, 0) : max(columns - left, 0)]
        return self.redrawn(part, max(top, 0), max(left, 0))

    def redrawn(self, cells: np.ndarray, top: int = 0, left: int = 0) -> "Piece | None":
        """Another object of its grid: those of these cells that aren't NONE."""
        if max(cells.shape) > MAX_SIDE or not (box := box_of(cells != NONE)):
            return None
        return Piece(top + box[0].start, left + box[1].start, Sprite.of(cells[box]), self.grid)

    def over(self, cells: int) -> "Piece | None":
        """Another object of its colour, on these cells of its grid."""
        return _covering(self.grid, cells, self.colour) if cells else None


@lru_cache(_REMEMBERED)
def _covering(grid: Sprite, cells: int, colour: int) -> Piece:
    width, text = grid[1], f"{cells:b}"[::-1]
    top = text.index("1") // width
    rows = [text[first : first + width].ljust(width, "0") for first in range(top * width, len(text), width)]
    left, right = min(row.index("1") for row in rows if "1" in row), max(row.rfind("1") for row in rows) + 1
    data = "".join(row[left:right] for row in rows).encode()
    data = data.translate(bytes.maketrans(b"01", bytes([_OUTSIDE, colour])))
    return Piece(top, left, _shared(bytes([len(rows), right - left]) + data), grid)


def code_of(data: bytes) -> int:
    return zlib.crc32(data) % 9000 + 1000


# The first word is the type. The second narrows what the search tries, and means nothing to a program.
Object = Annotated[Piece, "Object"]
Own = Annotated[Piece, "Object", "own"]
"""The loop's own object."""
Found = Annotated[Piece, "Object", "found"]
"""That, or another object as it is in the grid."""
List = Annotated[tuple[Piece, ...], "List"]
Order = Annotated[tuple[Piece, ...], "List", "order"]
"""A list whose order means something."""
Parts = Annotated[tuple[Piece, ...], "List", "parts"]
"""That, or new objects to lay out."""
Way = Annotated[Step, "Offset", "way"]
"""One step."""
Named = Annotated[int, "Colour", "named"]
"""A colour that is the same for all of a grid's objects."""
Code = Annotated[int, "Count", "code"]
"""A number that only tells objects apart."""
Measure = Callable[[Object], Count]
Trait = Callable[[Object], Count | Colour]
