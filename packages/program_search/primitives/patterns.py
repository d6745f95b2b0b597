"""Completing symmetries and repeating patterns."""

from typing import Literal

import numpy as np

from program_search.arrays import TURNS, box_of, coordinates, grouped_counts, moved, over, period_of, placed
from program_search.language import primitive
from program_search.overlaps import corner_at, hiding, overlaps
from program_search.values import NONE, Colour, Original, Plane, Size, Turn


def _filled_from_copies(known: Plane, turns: list[str], each: int) -> Plane:
    """Fills the NONE cells from turned and moved copies that contradict nothing, the surest first."""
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


@primitive(bits=3, work=200, resizes=True)
def continue_pattern(plane: Plane, size: Size) -> Plane | None:
    """The pattern goes on, downwards and to the right, until it has this size."""
    if size[0] < plane.shape[0] or size[1] < plane.shape[1]:
        return None
    return _filled_from_copies(placed(plane, 0, 0, size, NONE), ["same"], 25)


@primitive(bits=3, work=100)
def repeat_box(plane: Plane, along: Literal["rows", "columns", "both"]) -> Plane | None:
    """The box around the coloured cells, repeated with its own period."""
    if not (box := box_of(plane)):
        return None
    part, places = plane[box], []
    for axis, lines in enumerate((part, part.T)):
        offsets = np.arange(plane.shape[axis]) - box[axis].start
        if along == ("rows", "columns")[axis]:
            places.append(np.where((offsets >= 0) & (offsets < len(lines)), offsets, -1))
        else:
            places.append(offsets % period_of(lines))
    return placed(part, 0, 0, (part.shape[0] + 1, part.shape[1] + 1))[places[0]][:, places[1]]


@primitive(bits=5, work=200)
def repeat_by_best_step(plane: Plane) -> Plane | None:
    """The coloured cells, repeated both ways by the step that lays most of them on their like."""
    agree, differ = overlaps(hiding(plane, 0), hiding(plane, 0))
    merit = (agree * (differ == 0)).ravel()[agree.size // 2 + 1 :]
    if not merit.any():
        return None
    down, right = corner_at(agree.size // 2 + 1 + int(merit.argmax()), agree, plane)
    for times in (1, -1, 2, -2, 4, -4, 8, -8, 16, -16):
        plane = over(plane, moved(plane, (times * down, times * right)))
    return plane


@primitive(bits=4, work=40)
def mirror_about(plane: Original, colour: Colour, how: Literal["mirrors", "quarter-turns"]) -> Plane | None:
    """With its mirror images, or its quarter turns, about the middle of the cells of this colour."""
    if not (box := box_of(plane == colour if colour else plane)):
        return None
    marks, result = placed(np.ones_like(plane[box]), box[0].start, box[1].start, plane.shape), plane
    for name in (
        ("left-right", "up-down", "half") if how == "mirrors" else ("clockwise", "half", "anticlockwise")
    ):
        turned = box_of(TURNS[name](marks)) or box
        top, left = ((a.start + a.stop - b.start - b.stop) // 2 for a, b in zip(box, turned, strict=True))
        result = over(result, placed(TURNS[name](plane), top, left, plane.shape))
    return result


@primitive(bits=3, work=70)
def best_fitting_copy(plane: Plane, how: Turn) -> Plane:
    """A rotated or mirrored copy, placed where most of its coloured cells agree with the plane's."""
    turned = TURNS[how](plane)
    agree, differ = overlaps(hiding(plane, 0), hiding(turned, 0))
    return placed(turned, *corner_at(int((agree - 2 * differ).argmax()), agree, turned), plane.shape)


@primitive(bits=5, work=300)
def symmetrise(plane: Plane) -> Plane:
    """With its best-fitting quarter turns and mirror images, as far as they contradict nothing."""
    for how in ("clockwise", "clockwise", "clockwise", "left-right", "up-down"):
        copy = best_fitting_copy(plane, how)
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
