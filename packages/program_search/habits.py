"""What all of a task's demonstrations have in common. An answer that breaks such a habit is less likely."""

from collections.abc import Hashable, Sequence
from itertools import combinations

import numpy as np

from program_search.arrays import TURNS, colour_counts
from program_search.regions import Objects
from program_search.values import Plane


def traits(before: Plane, after: Plane) -> dict[Hashable, Hashable]:
    """Facts about an input and its output."""
    old, new = colour_counts(before), colour_counts(after)
    was, now = before != old.argmax(), after != old.argmax()
    first, second = (
        Objects.connected(plane, (plane + 1) * cells, corners=True)
        for plane, cells in ((before, was), (after, now))
    )
    shapes = [
        sorted(zip(each.sizes.tolist(), *each.extents.T.tolist(), strict=True)) for each in (first, second)
    ]
    facts: dict[Hashable, Hashable] = {
        "size": after.shape,
        "unchanged": np.array_equal(before, after),
        "colours": tuple(new > 0),
        "number of colours": np.count_nonzero(new),
        "colours gained": tuple((new > 0) & (old == 0)),
        "number of colours lost": np.count_nonzero((new == 0) & (old > 0)),
        "same counts": np.array_equal(old, new),
        "same counts in other colours": sorted(old) == sorted(new),
        "counts kept": np.count_nonzero((old == new) & (old > 0)),
        "more cells": np.sign(now.sum() - was.sum()),
        "cells gained": now.sum() - was.sum(),
        "symmetries": tuple(np.array_equal(after, turn(after)) for turn in TURNS.values()),
        "plain lines": ((after == after[:1]).all(), (after == after[:, :1]).all()),
        "more patches": np.sign(second.count - first.count),
        "patches gained": second.count - first.count,
        "shapes": frozenset(shapes[1]),
        "same shapes": shapes[0] == shapes[1],
        "no new shape": {*shapes[1]} <= {*shapes[0]},
        "rectangles": (second.extents.prod(1) == second.sizes).all(),
        "no dots": (second.sizes > 1).all(),
    }
    if before.shape == after.shape:
        changed = before != after
        touched = np.bincount(first.labels[changed], minlength=first.count + 1)[1:]
        facts |= {
            "changes from": tuple(colour_counts(before[changed]) > 0),
            "changes to": tuple(colour_counts(after[changed]) > 0),
            "number of new colours": len(set(after[changed].tolist())),
            "background kept": not changed[~was].any(),
            "others kept": not changed[was].any(),
            "nothing erased": now[was].all(),
            "patches change whole": ((touched == 0) | (touched == first.sizes)).all(),
            "patches changed": np.count_nonzero(touched),
            "lines keep their counts": tuple(np.array_equal(was.sum(axis), now.sum(axis)) for axis in (0, 1)),
        }
    return facts


def _corners(plane: Plane) -> set[int]:
    """The ways in which four cells that meet share their colours."""
    cells = plane[:-1, :-1], plane[:-1, 1:], plane[1:, :-1], plane[1:, 1:]
    return set(np.unique(sum((a == b) << n for n, (a, b) in enumerate(combinations(cells, 2)))).tolist())


class Habits:
    def __init__(self, inputs: Sequence[Plane], outputs: Sequence[Plane]) -> None:
        self._shared = set.intersection(
            *(set(traits(*pair).items()) for pair in zip(inputs, outputs, strict=False))
        )
        self._corners = set[int]().union(*map(_corners, outputs))

    def broken_by(self, before: Plane, after: Plane) -> int:
        is_strange = not _corners(after) <= self._corners | _corners(before)
        return len(self._shared - traits(before, after).items()) + is_strange
