"""Small planes that sum up a large one."""

from typing import Literal

import numpy as np

from program_search.arrays import draw, grouped_counts
from program_search.language import primitive
from program_search.regions import Objects
from program_search.values import Colour, Plane, Size


@primitive(bits=3, work=30, resizes=True)
def shrink(plane: Plane, size: Size, black: Literal["counts", "ignored"]) -> Plane | None:
    """Each block becomes a cell of its commonest colour, so that the plane has this size."""
    (height, width), (rows, columns) = plane.shape, size
    if rows > height or columns > width:
        return None
    blocks = np.add.outer(np.arange(height) * rows // height * columns, np.arange(width) * columns // width)
    counts = grouped_counts(blocks, plane, rows * columns)
    counts[:, 0] *= black == "counts"
    return counts.argmax(1).reshape(size).astype(np.int8)


def bands(first: np.ndarray, last: np.ndarray) -> np.ndarray:
    """Numbers the stretches from 0. One that starts before the middle of an earlier one shares its number."""
    numbers, band, end = np.zeros(len(first), int), -1, -1
    for index in np.argsort(first + last, kind="stable").tolist():
        if first[index] + last[index] > 2 * end:
            band, end = band + 1, last[index]
        numbers[index] = band
    return numbers


@primitive(bits=3, work=40, resizes=True)
def cell_for_each_object(objects: Objects) -> Plane | None:
    """A cell for each object, of its colour, in the objects' own arrangement."""
    if not objects.count:
        return None
    rows, columns = (bands(objects.corners[0][:, axis], objects.corners[1][:, axis]) for axis in (0, 1))
    result = np.zeros((rows.max() + 1, columns.max() + 1), np.int8)
    result[rows, columns] = objects.colours
    return result


@primitive(bits=3, work=40, resizes=True)
def overlay_objects(objects: Objects, top: Literal["first", "last"]) -> Plane | None:
    """The objects laid on each other, middle on middle."""
    if objects.count < 2:
        return None
    result = np.zeros(objects.extents.max(0), np.int8)
    for piece in objects.pieces[:: -1 if top == "first" else 1]:
        rows, columns = piece.mask.shape
        draw(result, piece.picture, (len(result) - rows) // 2, (result.shape[1] - columns) // 2)
    return result


@primitive(bits=2, work=4, resizes=True)
def one_colour(colour: Colour, size: Size) -> Plane:
    """A plane of one colour."""
    return np.full(size, colour, np.int8)
