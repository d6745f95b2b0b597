"""Facts about objects. Each cell gets its object's number or colour."""

import zlib
from collections import Counter
from collections.abc import Hashable, Sequence
from typing import Literal

import numpy as np

from program_search.arrays import TURNS, coordinates, moved
from program_search.language import primitive
from program_search.regions import Objects, Piece, components
from program_search.values import NONE, Axis, Colour, Numbers, Plane, Side, both_ways


def outline_key(piece: Piece) -> bytes:
    """Equal for objects whose coloured cells make the same shape."""
    return bytes(piece.mask.shape) + (piece.picture != 0).tobytes()


def _frequencies(keys: Sequence[Hashable]) -> list[int]:
    counts = Counter(keys)
    return [counts[key] for key in keys]


@primitive(bits=2)
def area(objects: Objects) -> Numbers:
    """The number of cells."""
    return objects.numbered(objects.sizes)


@primitive(bits=3, work=15)
def box_area(objects: Objects) -> Numbers:
    """The number of cells in the object's box."""
    return objects.numbered(objects.extents.prod(1))


@primitive(bits=3)
def extent(objects: Objects, axis: Axis) -> Numbers:
    """The number of rows, or of columns."""
    return objects.numbered(objects.extents[:, int(axis == "columns")])


@primitive(bits=4, work=15)
def missing(objects: Objects) -> Numbers:
    """The number of cells that the object lacks to be a rectangle."""
    return objects.numbered(objects.extents.prod(1) - objects.sizes)


@primitive(bits=5, work=15)
def squareness(objects: Objects) -> Numbers:
    """2 for a filled square, 1 for another filled rectangle, or else 0."""
    height, width = objects.extents.T
    return objects.numbered((height * width == objects.sizes) * (1 + (height == width)))


@primitive(bits=3)
def variety(objects: Objects) -> Numbers:
    """The number of colours."""
    return objects.numbered((objects.histogram > 0).sum(1))


@primitive(bits=3, work=5)
def amount(objects: Objects, colour: Colour) -> Numbers:
    """The number of cells of this colour."""
    return objects.numbered(objects.histogram[:, colour])


@primitive(bits=4, work=15)
def specks(objects: Objects) -> Numbers:
    """The number of cells that aren't of the object's commonest colour."""
    return objects.numbered(objects.sizes - objects.histogram.max(1))


@primitive(bits=4, work=50)
def shape(objects: Objects) -> Numbers:
    """A code that objects of one shape share."""
    return objects.numbered(zlib.crc32(outline_key(piece)) % 9000 + 1000 for piece in objects.pieces)


@primitive(bits=3, work=18)
def lookalikes(objects: Objects, by: Literal["shape", "picture", "colour", "area"]) -> Numbers:
    """The number of objects that are like it, itself included."""
    if by in ("colour", "area"):
        return objects.numbered(_frequencies((objects.colours if by == "colour" else objects.sizes).tolist()))
    keys = [(outline_key(each), by == "picture" and each.picture.tobytes()) for each in objects.pieces]
    return objects.numbered(_frequencies(keys))


@primitive(bits=4, work=50)
def symmetries(objects: Objects) -> Numbers:
    """The number of mirrors that leave the object as it is."""
    mirrors = [TURNS[name] for name in ("left-right", "up-down", "diagonal", "antidiagonal")]
    pictures = (piece.picture for piece in objects.pieces)
    return objects.numbered(
        sum(each.tolist() == turn(each).tolist() for turn in mirrors) for each in pictures
    )


@primitive(bits=4, work=30)
def holes(objects: Objects) -> Numbers:
    """The number of regions that the object encloses."""

    def count(mask: np.ndarray) -> int:
        if min(mask.shape) < 3:
            return 0
        outside = np.ones((mask.shape[0] + 2, mask.shape[1] + 2), bool)
        outside[1:-1, 1:-1] = ~mask
        return components(outside, corners=False)[1] - 1

    return objects.numbered(count(piece.mask) for piece in objects.pieces)


@primitive(bits=3, work=15)
def edges_touched(objects: Objects) -> Numbers:
    """The number of the plane's edges that the object touches."""
    first, last = objects.corners
    return objects.numbered((first == 0).sum(1) + (last + 1 == objects.plane.shape).sum(1))


@primitive(bits=3, work=20)
def order(objects: Objects, side: Side) -> Numbers:
    """The object's place, counted from 0 at this side. Objects that are level share a place."""
    axis = int(side in ("left", "right"))
    places = objects.corners[0][:, axis] if side in ("up", "left") else -objects.corners[1][:, axis]
    return objects.numbered(np.unique(places, return_inverse=True)[1])


@primitive(bits=4, work=20)
def area_rank(objects: Objects) -> Numbers:
    """0 for the largest objects, 1 for the next largest, and so on."""
    return objects.numbered(np.unique(-objects.sizes, return_inverse=True)[1])


@primitive(bits=4, work=10)
def inset(objects: Objects, side: Side) -> Numbers:
    """How far each cell is from this side of its object's box."""
    axis = int(side in ("left", "right"))
    edge = objects.numbered(objects.corners[side in ("down", "right")][:, axis])
    return np.where(objects.labels, abs(coordinates(edge.shape)[axis] - edge), NONE)


@primitive(bits=4, work=12)
def off_centre(objects: Objects, axis: Axis) -> Numbers:
    """How far each cell is from the middle row, or column, of its object's box."""
    index = int(axis == "columns")
    twice = objects.numbered(objects.corners[0][:, index] + objects.corners[1][:, index])
    return np.where(objects.labels, abs(2 * coordinates(twice.shape)[index] - twice) // 2, NONE)


@primitive(bits=3, work=20)
def flood(objects: Objects, plane: Plane) -> Plane:
    """The commonest colour, other than black, that the plane has on the object."""
    return objects.painted(Objects(plane, objects.labels, objects.count).colours)


@primitive(bits=3, work=15)
def minor_colour(objects: Objects) -> Plane:
    """The object's rarest colour other than black."""
    counts = objects.histogram[:, :0:-1]
    return objects.painted((9 - np.where(counts, counts, 1 << 20).argmin(1)) * counts.any(1))


@primitive(bits=4, work=90)
def touching_colour(objects: Objects, which: Literal["commonest", "rarest"]) -> Plane:
    """The colour, other than black, that the object touches most, or least."""
    counts = np.zeros((objects.count + 1) * 10, np.int64)
    for step in both_ways("straight"):
        beside = moved(objects.plane, step) * (moved(objects.labels, step) != objects.labels)
        counts += np.bincount((objects.labels * 10 + beside).ravel(), minlength=len(counts))
    counts = counts.reshape(-1, 10)[1:, 1:]
    merit = counts if which == "commonest" else np.where(counts, -counts, -1 << 20)
    return objects.painted((merit.argmax(1) + 1) * counts.any(1))


@primitive(bits=5, work=50)
def nearest_colour(objects: Objects) -> Plane | None:
    """The colour of the nearest object of another colour."""
    if not 1 < objects.count <= 200:
        return None
    (first, last), colours = objects.corners, objects.colours
    apart = np.maximum(np.maximum(first[:, None] - last, first - last[:, None]), 0).sum(2)
    return objects.painted(colours[np.where(colours[:, None] == colours, 1 << 20, apart).argmin(1)])


@primitive(bits=5, work=30)
def twin_colour(objects: Objects) -> Plane:
    """The colour of an object of the same shape and another colour."""
    keys, colours = [outline_key(piece) for piece in objects.pieces], objects.colours.tolist()
    seen: dict[bytes, set[int]] = {}
    for key, colour in zip(keys, colours, strict=True):
        seen.setdefault(key, set()).add(colour)
    return objects.painted(max(seen[key] - {own}, default=0) for key, own in zip(keys, colours, strict=True))


@primitive(bits=4, work=25)
def in_half(objects: Objects, side: Side) -> Numbers:
    """2 in the half of the object's box that is towards this side, 1 on its middle line, and 0 beyond."""
    axis = int(side in ("left", "right"))
    twice = objects.numbered(objects.corners[0][:, axis] + objects.corners[1][:, axis])
    lean = np.sign(2 * coordinates(twice.shape)[axis] - twice) * (1 if side in ("down", "right") else -1)
    return np.where(objects.labels, lean + 1, NONE)
