"""Facts about objects. Each cell gets its object's number."""

import numpy as np

from program_search.arrays import coordinates
from program_search.language import primitive
from program_search.pieces import code_of
from program_search.primitives.traits import hole_count, mirrors_of
from program_search.regions import Objects
from program_search.values import NONE, Axis, Colour, Numbers, Side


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
def gaps_in_box(objects: Objects) -> Numbers:
    """The number of cells that the object lacks to be a rectangle."""
    return objects.numbered(objects.extents.prod(1) - objects.sizes)


@primitive(bits=3)
def number_of_colours(objects: Objects) -> Numbers:
    """The number of colours."""
    return objects.numbered((objects.histogram > 0).sum(1))


@primitive(bits=3, work=5)
def area_of_colour(objects: Objects, colour: Colour) -> Numbers:
    """The number of cells of this colour."""
    return objects.numbered(objects.histogram[:, colour])


@primitive(bits=4, work=50)
def shape_code(objects: Objects) -> Numbers:
    """A code that objects of one shape share."""
    return objects.numbered(code_of(piece.outline) for piece in objects.pieces)


@primitive(bits=4, work=50)
def symmetries(objects: Objects) -> Numbers:
    """The number of mirrors that leave the object as it is."""
    return objects.numbered(mirrors_of(piece).bit_count() for piece in objects.pieces)


@primitive(bits=4, work=30)
def holes(objects: Objects) -> Numbers:
    """The number of regions that the object encloses."""
    return objects.numbered(map(hole_count, objects.pieces))


@primitive(bits=3, work=15)
def edges_touched(objects: Objects) -> Numbers:
    """The number of the plane's edges that the object touches."""
    first, last = objects.corners
    return objects.numbered((first == 0).sum(1) + (last + 1 == objects.plane.shape).sum(1))


@primitive(bits=3, work=20)
def rank_from(objects: Objects, side: Side) -> Numbers:
    """The object's place, counted from 0 at this side. Objects that are level share a place."""
    axis = int(side in ("left", "right"))
    places = objects.corners[0][:, axis] if side in ("up", "left") else -objects.corners[1][:, axis]
    return objects.numbered(np.unique(places, return_inverse=True)[1])


@primitive(bits=4, work=20)
def area_rank(objects: Objects) -> Numbers:
    """0 for the largest objects, 1 for the next largest, and so on."""
    return objects.numbered(np.unique(-objects.sizes, return_inverse=True)[1])


@primitive(bits=4, work=10)
def distance_in_box(objects: Objects, side: Side) -> Numbers:
    """How far each cell is from this side of its object's box."""
    axis = int(side in ("left", "right"))
    edge = objects.numbered(objects.corners[side in ("down", "right")][:, axis])
    return np.where(objects.labels, abs(coordinates(edge.shape)[axis] - edge), NONE)


@primitive(bits=4, work=25)
def in_half(objects: Objects, side: Side) -> Numbers:
    """2 in the half of the object's box that is towards this side, 1 on its middle line, and 0 beyond."""
    axis = int(side in ("left", "right"))
    twice = objects.numbered(objects.corners[0][:, axis] + objects.corners[1][:, axis])
    lean = np.sign(2 * coordinates(twice.shape)[axis] - twice) * (1 if side in ("down", "right") else -1)
    return np.where(objects.labels, lean + 1, NONE)
