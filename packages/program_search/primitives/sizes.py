"""Sizes, and sums of counts."""

from fractions import Fraction
from typing import Annotated

from program_search.language import primitive
from program_search.values import MAX_SIDE, Count, Plane, Size


@primitive(bits=1)
def size_of(plane: Plane) -> Size:
    """The plane's size."""
    return plane.shape[0], plane.shape[1]


@primitive(bits=1)
def size(rows: Count, columns: Count) -> Size | None:
    """So many rows and columns."""
    return (rows, columns) if min(rows, columns) > 0 and max(rows, columns) <= MAX_SIDE else None


@primitive(bits=1)
def height(plane: Plane) -> Count:
    """The number of rows."""
    return plane.shape[0]


@primitive(bits=1)
def width(plane: Plane) -> Count:
    """The number of columns."""
    return plane.shape[1]


@primitive(bits=1)
def times(count: Count, factor: Count | Annotated[Fraction, "Fraction"]) -> Count:
    """The product, rounded towards zero."""
    return int(count * factor)


@primitive(bits=1)
def plus(count: Count, more: Count) -> Count:
    """The sum."""
    return count + more
