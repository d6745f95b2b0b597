"""What all of a task's demonstrations have in common. An answer that breaks such a habit is less likely."""

from collections.abc import Hashable, Sequence

import numpy as np

from program_search.arrays import TURNS, colour_counts
from program_search.regions import components
from program_search.values import Plane


def traits(before: Plane, after: Plane) -> dict[Hashable, Hashable]:
    """Facts about an input and its output."""
    old, new = colour_counts(before), colour_counts(after)
    facts: dict[Hashable, Hashable] = {
        "size": after.shape,
        "same size": after.shape == before.shape,
        "unchanged": np.array_equal(before, after),
        "colours": tuple(new > 0),
        "number of colours": np.count_nonzero(new),
        "one colour": np.count_nonzero(new) == 1,
        "colours gained": tuple((new > 0) & (old == 0)),
        "number of colours lost": np.count_nonzero((new == 0) & (old > 0)),
        "same counts": np.array_equal(old, new),
        "coloured cells": np.sign(new[1:].sum() - old[1:].sum()),
        "symmetries": tuple(np.array_equal(after, turn(after)) for turn in TURNS.values()),
        "patches": np.sign(components(after + 1, corners=True)[1] - components(before + 1, corners=True)[1]),
    }
    if before.shape == after.shape:
        changed = before != after
        facts["changes from"] = tuple(colour_counts(before[changed]) > 0)
        facts["changes to"] = tuple(colour_counts(after[changed]) > 0)
        facts["background kept"] = not changed[before == old.argmax()].any()
        facts["others kept"] = not changed[before != old.argmax()].any()
    return facts


class Habits:
    def __init__(self, inputs: Sequence[Plane], outputs: Sequence[Plane]) -> None:
        self._shared = set.intersection(
            *(set(traits(*pair).items()) for pair in zip(inputs, outputs, strict=False))
        )

    def broken_by(self, before: Plane, after: Plane) -> int:
        return len(self._shared - traits(before, after).items())
