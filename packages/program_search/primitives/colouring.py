"""Each object takes a colour from its own cells, or from another object."""

from typing import Literal

import numpy as np

from program_search.arrays import moved
from program_search.language import primitive
from program_search.regions import Objects
from program_search.values import Plane, both_ways


@primitive(bits=3, work=20)
def colour_objects_from(objects: Objects, plane: Plane) -> Plane:
    """The commonest colour, other than black, that the plane has on the object."""
    return objects.painted(Objects(plane, objects.labels, objects.count).colours)


@primitive(bits=3, work=15)
def rarest_own_colour(objects: Objects) -> Plane:
    """The object's rarest colour other than black."""
    counts = objects.histogram[:, :0:-1]
    return objects.painted((9 - np.where(counts, counts, 1 << 20).argmin(1)) * counts.any(1))


@primitive(bits=4, work=90)
def touching_colour(objects: Objects, which: Literal["most", "least"]) -> Plane:
    """The colour, other than black, that the object touches most, or least."""
    counts = np.zeros((objects.count + 1) * 10, np.int64)
    for step in both_ways("straight"):
        beside = moved(objects.plane, step) * (moved(objects.labels, step) != objects.labels)
        counts += np.bincount((objects.labels * 10 + beside).ravel(), minlength=len(counts))
    counts = counts.reshape(-1, 10)[1:, 1:]
    merit = counts if which == "most" else np.where(counts, -counts, -1 << 20)
    return objects.painted((merit.argmax(1) + 1) * counts.any(1))


@primitive(bits=5, work=50)
def nearest_colour(objects: Objects) -> Plane | None:
    """The colour of the nearest object of another colour."""
    if not 1 < objects.count <= 200:
        return None
    (first, last), colours = objects.corners, objects.colours
    apart = np.maximum(np.maximum(first[:, None] - last, first - last[:, None]), 0).sum(2)
    return objects.painted(colours[np.where(colours[:, None] == colours, 1 << 20, apart).argmin(1)])
