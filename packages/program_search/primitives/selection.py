"""Choosing colours and cells, and counting them."""

from collections import Counter
from typing import Literal

import numpy as np

from program_search.arrays import colour_counts
from program_search.language import primitive
from program_search.regions import Objects
from program_search.values import NONE, Colour, Count, Mask, Numbers, Original, Plane


def colours_by_count(plane: Plane) -> list[int]:
    """The plane's colours other than black, commonest first."""
    counts = colour_counts(plane).tolist()
    return sorted((colour for colour in range(1, 10) if counts[colour]), key=lambda colour: -counts[colour])


@primitive(bits=2)
def commonest_non_black(plane: Plane) -> Colour:
    """The commonest colour other than black."""
    return (colours_by_count(plane) or [0])[0]


@primitive(bits=2)
def rarest_non_black(plane: Plane) -> Colour:
    """The rarest colour other than black."""
    return (colours_by_count(plane) or [0])[-1]


@primitive(bits=4)
def second_commonest_non_black(plane: Plane) -> Colour:
    """The second commonest colour other than black."""
    return [*colours_by_count(plane), 0, 0][1]


@primitive(bits=4, work=7)
def commonest_among(plane: Original, mask: Mask) -> Colour:
    """The commonest colour other than black among these cells."""
    return commonest_non_black(plane[mask])


@primitive(bits=1, work=3)
def cells_of(plane: Plane, colour: Colour) -> Mask:
    """The cells of this colour."""
    return plane == colour


@primitive(bits=1, work=3)
def coloured(plane: Plane) -> Mask:
    """The cells that aren't black."""
    return plane != 0


@primitive(bits=1, work=6)
def where_highest(numbers: Numbers) -> Mask:
    """The cells with the highest number."""
    return numbers == max(numbers.max(), 0)


@primitive(bits=1, work=8)
def where_lowest(numbers: Numbers) -> Mask:
    """The cells with the lowest number."""
    return numbers == numbers.min(where=numbers != NONE, initial=1 << 30)


@primitive(bits=1, work=4, selects=True)
def keep_cells(plane: Original, mask: Mask) -> Plane:
    """Only these cells. The others turn black."""
    return plane * mask


@primitive(bits=1, work=4, selects=True)
def keep_colour(plane: Original, colour: Colour) -> Plane:
    """Only the cells of this colour."""
    return plane * (plane == colour)


@primitive(bits=2, work=4, selects=True)
def remove_colour(plane: Original, colour: Colour) -> Plane:
    """The cells of this colour turn black."""
    return plane * (plane != colour)


def _likenesses(objects: Objects, by: str) -> list[bytes]:
    """Equal for objects that have the same colours, the same shape, or else the same picture."""
    if by == "colours":
        return [row.tobytes() for row in objects.histogram > 0]
    return [
        piece.outline if by == "shape" else piece.outline + piece.picture.tobytes()
        for piece in objects.pieces
    ]


@primitive(bits=1, work=15)
def pick(
    objects: Objects,
    which: Literal[
        "largest", "smallest", "dots", "larger", "unusual", "usual", "unusual-shape", "unusual-colours"
    ],
) -> Mask:
    """Objects by their size, or by how many others are like them. `larger` is all but the smallest."""
    if "usual" in which:
        keys = _likenesses(objects, which.rpartition("-")[2])
        counts = Counter(keys)
        wanted = (max if which == "usual" else min)(counts.values(), default=0)
        return objects.numbered(counts[key] == wanted for key in keys) == 1
    sizes = objects.sizes
    size = 1 if which == "dots" or not objects.count else sizes.max() if which == "largest" else sizes.min()
    return objects.numbered((sizes == size) != (which == "larger")) == 1


@primitive(bits=3, work=2)
def count_objects(objects: Objects) -> Count:
    """The number of objects."""
    return objects.count


@primitive(bits=3, work=3)
def count_cells(mask: Mask) -> Count:
    """The number of these cells."""
    return int(np.count_nonzero(mask))


@primitive(bits=3)
def count_colours(plane: Plane) -> Count:
    """The number of colours other than black."""
    return len(colours_by_count(plane))


@primitive(bits=4, work=5)
def highest(numbers: Numbers) -> Count:
    """The highest number."""
    return int(numbers.max(initial=0))


@primitive(bits=5)
def lowest(numbers: Numbers) -> Count:
    """The lowest number."""
    present = numbers[numbers != NONE]
    return int(present.min()) if len(present) else 0
