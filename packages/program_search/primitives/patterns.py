"""Completing symmetries and repeating patterns."""

import numpy as np

from program_search.arrays import TURNS, coordinates, grouped_counts, over, placed
from program_search.language import primitive
from program_search.overlaps import corner_at, hiding, overlaps
from program_search.values import NONE, Colour, Original, Plane, Size, Turn


def _filled_from_copies(known: Plane, turns: list[str], each: int) -> Plane:
    """Fills the cells that are NONE from turned and moved copies that contradict nothing, the surest first."""
    copies = []
    for name in turns:
        turned = TURNS[name](known)
        agree, differ = overlaps(known, turned)
        merit = (agree * (differ == 0)).ravel()
        exact = np.flatnonzero(merit >= max(2, np.count_nonzero(known != NONE) // 8))
        for index in exact[np.argsort(-merit[exact], kind="stable")[:each]]:
            copies.append((-int(merit[index]), name, corner_at(index, agree, turned)))
    for _, name, corner in sorted(copies) * 3:
        if known.min() != NONE:
            break
        known = np.where(known == NONE, placed(TURNS[name](known), *corner, known.shape, NONE), known)
    return np.maximum(known, 0)


@primitive(bits=3, work=400)
def mend_symmetry(plane: Original, hole: Colour) -> Plane | None:
    """The cells of this colour are filled in from their mirror images."""
    return _filled_from_copies(hiding(plane, hole), list(TURNS)[1:], 1) if hole in plane else None


@primitive(bits=3, work=200)
def mend_pattern(plane: Original, hole: Colour) -> Plane | None:
    """The cells of this colour are filled in from where the pattern repeats."""
    return _filled_from_copies(hiding(plane, hole), ["same"], 25) if hole in plane else None


@primitive(bits=4, work=200, resizes=True)
def continue_pattern(plane: Plane, size: Size) -> Plane | None:
    """The pattern goes on, downwards and to the right, until it has this size."""
    if size[0] < plane.shape[0] or size[1] < plane.shape[1] or not plane.any():
        return None
    known = plane
    if size == plane.shape:
        rows, columns = plane.nonzero()
        known = plane[: rows.max() + 1] if rows.max() + 1 < size[0] else plane[:, : columns.max() + 1]
    return _filled_from_copies(placed(known, 0, 0, size, NONE), ["same"], 25)


@primitive(bits=3, work=70)
def best_fit(plane: Plane, how: Turn) -> Plane:
    """A rotated or mirrored copy, placed where most of its coloured cells agree with the plane's."""
    turned = TURNS[how](plane)
    agree, differ = overlaps(hiding(plane, 0), hiding(turned, 0))
    return placed(turned, *corner_at(int((agree - 2 * differ).argmax()), agree, turned), plane.shape)


@primitive(bits=5, work=200)
def symmetrise(plane: Plane) -> Plane:
    """With its best-fitting quarter turns and mirror images, as far as they contradict nothing."""
    for how in ("clockwise", "clockwise", "clockwise", "left-right", "up-down"):
        copy = best_fit(plane, how)
        if not ((copy != plane) & (copy != 0) & (plane != 0)).any():
            plane = over(plane, copy)
    return plane


def _period(lines: Plane) -> int:
    """The number of rows after which the plane repeats most nearly. A short period is preferred."""
    steps = range(1, len(lines) // 2 + 1)
    errors = [1000 * np.count_nonzero(lines[step:] != lines[:-step]) // lines[step:].size for step in steps]
    return next((step for step, error in zip(steps, errors, strict=True) if error <= 1.3 * min(errors)), 1)


@primitive(bits=5, work=120)
def denoise(plane: Plane) -> Plane:
    """Each cell takes the commonest colour of the cells a whole number of periods away."""
    down, across = _period(plane), _period(plane.T)
    rows, columns = coordinates(plane.shape)
    groups = rows % down * across + columns % across
    return grouped_counts(groups, plane, down * across).argmax(1).astype(np.int8)[groups]
