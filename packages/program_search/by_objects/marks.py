"""What an object would do to a demonstration's output, if it were put on the canvas."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from program_search import limits
from program_search.by_objects.terms import Values
from program_search.pieces import Piece, Sprite
from program_search.values import Plane

WAYS = 4
RECOLOURED, BEHIND = 1, 2
"""A way to put an object is a sum of these."""


class Target(NamedTuple):
    """A demonstration. Sets of its cells are integers."""

    first: int
    """The place of its first cell, among those of all the demonstrations."""
    output: bytes
    colours: list[int]
    """The output's cells of each colour."""
    changed: int
    black: int
    """In the input."""


def as_integer(cells: np.ndarray) -> int:
    return int.from_bytes(np.packbits(cells, bitorder="little").tobytes(), "little")


class Marks(dict[int, bool]):
    """For the number of an object, whether some way to put it mends cells and is mostly right."""

    def __init__(self, inputs: Sequence[Plane], outputs: Sequence[Plane], values: Values) -> None:
        self._values, self.targets, first = values, list[Target](), 0
        for before, after in zip(inputs, outputs, strict=False):
            colours = [as_integer(after == colour) for colour in range(10)]
            self.targets.append(
                Target(first, after.tobytes(), colours, as_integer(before != after), as_integer(before == 0))
            )
            first += after.size
        self._by_grid = dict(zip(map(Sprite.of, inputs), self.targets, strict=False))
        self.mended = {0: 0}
        """Each set of cells that some object mends, with its place in this order."""
        self.found: list[tuple[int, int, int, int]] = []
        """An object's number, the way to put it, the place of the cells that it mends, and its new colour."""

    def __missing__(self, number: int) -> bool:
        piece, before = self._values.of[number], len(self.found)
        self._values.work += limits.MARK * self._values.load
        if piece and (target := self._by_grid.get(piece.grid)):
            painted, right = _painting(piece, target)
            for way, cells in ((0, painted), (BEHIND, painted & target.black)):
                if wanted := cells & target.changed & ~target.colours[0]:
                    colour = target.output[wanted.bit_length() - 1]
                    for own, hits in ((0, cells & right), (RECOLOURED, cells & target.colours[colour])):
                        if hits & wanted and is_mostly_right(cells, hits):
                            mended = self.mended.setdefault((hits & wanted) << target.first, len(self.mended))
                            self.found.append((number, way + own, mended, colour))
        self[number] = is_useful = len(self.found) > before
        return is_useful

    def painting(self, piece: Piece) -> tuple[int, int]:
        """The cells that it covers and those that it gets right, among all the demonstrations'."""
        target = self._by_grid[piece.grid]
        painted, right = _painting(piece, target)
        return painted << target.first, right << target.first


def _painting(piece: Piece, target: Target) -> tuple[int, int]:
    painted = right = 0
    for colour, cells in piece.layers:
        painted |= cells
        right |= cells & target.colours[colour]
    return painted, right


def is_mostly_right(painted: int, right: int) -> bool:
    """The rest may lie under other objects."""
    return limits.MOST_HIDDEN * (painted ^ right).bit_count() <= painted.bit_count()
