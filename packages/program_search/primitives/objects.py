"""Ways to cut a plane into objects."""

import numpy as np

from program_search.arrays import colour_counts, moved
from program_search.language import primitive
from program_search.regions import Objects, components
from program_search.values import Axis, Colour, Mask, Original, Plane


@primitive(bits=1, work=30)
def patches(plane: Plane) -> Objects:
    """Cells of one colour that share a side."""
    return Objects.connected(plane, plane, corners=False)


@primitive(bits=1, work=30)
def objects(plane: Plane) -> Objects:
    """Cells of any colours that share a side or a corner."""
    return Objects.connected(plane, plane != 0, corners=True)


@primitive(bits=2, work=30)
def patches_by_corners(plane: Plane) -> Objects:
    """Cells of one colour that share a side or a corner."""
    return Objects.connected(plane, plane, corners=True)


@primitive(bits=2, work=30)
def objects_by_sides(plane: Plane) -> Objects:
    """Cells of any colours that share a side."""
    return Objects.connected(plane, plane != 0, corners=False)


@primitive(bits=2, work=30)
def black_regions(plane: Plane) -> Objects:
    """Black cells that share a side."""
    return Objects.connected(plane, plane == 0, corners=False)


@primitive(bits=2, work=30)
def colour_groups(plane: Plane) -> Objects:
    """All the cells of each colour, touching or not."""
    present = colour_counts(plane) > 0
    present[0] = False
    return Objects(plane, present.cumsum(dtype=np.int32)[plane], int(present.sum()))


@primitive(bits=3, work=30)
def as_one_object(plane: Plane) -> Objects:
    """All the coloured cells as one object."""
    return Objects(plane, (plane != 0).astype(np.int32), int(plane.any()))


def dividers(plane: Plane) -> tuple[Mask, Mask] | None:
    """Which rows and which columns are dividing lines: whole lines of the colour that divides best."""
    rows = np.where((plane == plane[:, :1]).all(1), plane[:, 0], -1)
    columns = np.where((plane == plane[:1]).all(0), plane[0], -1)
    best, found = (0, False, 0), None
    for colour in sorted({*rows.tolist(), *columns.tolist()} - {-1}):
        lines = rows == colour, columns == colour
        down, across = (int((each[:-1] > each[1:]).sum()) + (not each[0]) for each in lines)
        stray = int((plane[~lines[0]][:, ~lines[1]] == colour).sum())
        if down * across > 1 and (merit := (1 + (colour > 0), not stray, down * across)) > best:
            best, found = merit, lines
    return found


@primitive(bits=2, work=80)
def panels(plane: Plane) -> Objects | None:
    """The rectangles between dividing lines, with their black cells."""
    if lines := dividers(plane):
        return Objects.connected(plane, ~lines[0][:, None] & ~lines[1], corners=False)
    height, width = plane.shape
    side = min(height, width)
    if height == width or height % side or width % side:
        return None
    labels = np.add.outer(np.arange(height) // side, np.arange(width) // side).astype(np.int32) + 1
    return Objects(plane, labels, height * width // side**2)


@primitive(bits=3, work=30)
def strips(plane: Plane, axis: Axis) -> Objects:
    """Each row, or each column, with its black cells."""
    labels = np.indices(plane.shape, np.int32)[int(axis == "columns")] + 1
    return Objects(plane, labels, int(labels[-1, -1]))


@primitive(bits=4, work=50)
def clusters(plane: Plane) -> Objects:
    """Cells of any colours that have at most one black cell between them."""
    wide = (plane != 0) | moved(plane != 0, (0, 1))
    labels, count = components(wide | moved(wide, (1, 0)), corners=True)
    return Objects(plane, labels * (plane != 0), count)


@primitive(bits=3, work=30)
def regions_between(plane: Original, wall: Colour) -> Objects:
    """The regions between cells of this colour, with their black cells."""
    return Objects.connected(plane, plane != wall, corners=False)
