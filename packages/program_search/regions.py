"""A plane cut into objects."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar

import numpy as np

from program_search import native
from program_search.arrays import coordinates, grouped_counts
from program_search.pieces import Piece, Sprite
from program_search.values import NONE, Numbers, Plane, both_ways


@dataclass(frozen=True, eq=False)
class Objects:
    """Each array about the objects has a row for each, in the order of their labels."""

    KIND: ClassVar[str] = "Objects"
    plane: Plane
    labels: np.ndarray
    """Each cell's object, from 1 to `count`, or 0."""
    count: int

    @classmethod
    def connected(cls, plane: Plane, kinds: np.ndarray, *, corners: bool) -> "Objects":
        """An object is a group of touching cells of one kind. Kind 0 is in no object."""
        return cls(plane, *components(kinds, corners=corners))

    @cached_property
    def histogram(self) -> np.ndarray:
        """The number of cells of each colour."""
        return grouped_counts(self.labels, self.plane, self.count + 1)[1:]

    @cached_property
    def sizes(self) -> np.ndarray:
        return self.histogram.sum(1)

    @cached_property
    def are_solid(self) -> bool:
        """Whether there are objects, and none has a black cell."""
        return self.count > 0 and not self.histogram[:, 0].any()

    @cached_property
    def colours(self) -> np.ndarray:
        """The commonest colour. It is black only if there is no other."""
        return (self.histogram[:, 1:].argmax(1) + 1) * self.histogram[:, 1:].any(1)

    @cached_property
    def corners(self) -> tuple[np.ndarray, np.ndarray]:
        """The row and column of the box's first cell, and of its last."""
        first, last = np.full((2, self.count + 1), 1 << 20, np.int32), np.zeros((2, self.count + 1), np.int32)
        for axis, places in enumerate(coordinates(self.labels.shape)):
            np.minimum.at(first[axis], self.labels.ravel(), places.ravel())
            np.maximum.at(last[axis], self.labels.ravel(), places.ravel())
        return first.T[1:], last.T[1:]

    @cached_property
    def extents(self) -> np.ndarray:
        """The box's height and width."""
        return self.corners[1] - self.corners[0] + 1

    @cached_property
    def pieces(self) -> tuple[Piece, ...]:
        grid, pieces = Sprite.of(self.plane), []
        for label, (top, left, bottom, right) in enumerate(np.hstack(self.corners).tolist(), 1):
            box = slice(top, bottom + 1), slice(left, right + 1)
            pieces.append(
                Piece(top, left, Sprite.of(np.where(self.labels[box] == label, self.plane[box], NONE)), grid)
            )
        return tuple(pieces)

    def numbered(self, values: np.ndarray | Iterable[int]) -> Numbers:
        """Gives every cell its object's value."""
        table = np.full(self.count + 1, NONE, np.int32)
        table[1:] = values if isinstance(values, np.ndarray) else list(values)
        return table[self.labels]

    def painted(self, colours: np.ndarray | Iterable[int]) -> Plane:
        """Gives every cell its object's colour."""
        return np.maximum(self.numbered(colours), 0).astype(np.int8)


def components(kinds: np.ndarray, *, corners: bool) -> tuple[np.ndarray, int]:
    """Labels touching cells of one kind, other than 0, from 1 in reading order. Gives their number too."""
    labels = np.zeros(kinds.shape, np.int32)
    if library := native.library():
        cells = kinds.astype(np.int8, copy=False).tobytes()
        return labels, library.label_components(cells, *kinds.shape, corners, labels.ctypes.data)
    steps, count = both_ways("all" if corners else "straight"), 0
    left = {(row, column): kinds[row, column] for row, column in np.argwhere(kinds).tolist()}
    for start in list(left):
        if start in left:
            count += 1
            kind, group = left.pop(start), [start]
            for row, column in group:
                labels[row, column] = count
                for down, right in steps:
                    if left.get(cell := (row + down, column + right)) == kind:
                        del left[cell]
                        group.append(cell)
    return labels, count
