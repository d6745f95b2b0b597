"""Finds each object of an input again in its output."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from program_search import limits, prices
from program_search.overlaps import overlaps
from program_search.regions import Objects
from program_search.values import NONE, Plane, Step


class Alignment(NamedTuple):
    places: list[list[Step]]
    """For each object of each demonstration, the offsets at which the output has it."""
    edits: float
    """The length of a description of the outputs: objects that change as a whole, and other changed cells."""


def align(scene: Sequence[Objects], outputs: Sequence[Plane]) -> Alignment:
    places, edits = [], 0.0
    for objects, after in zip(scene, outputs, strict=False):
        changed = objects.plane != after
        news, stray = np.where(changed, after, NONE), int(changed.sum())
        for piece in objects.pieces:
            cells, mask = piece.sprite.cells, piece.mask
            size, touched = sum(piece.sprite.counts), int(changed[piece.box][mask].sum())
            agree, differ = overlaps(after, cells)
            fits = (differ == 0) & (2 * agree >= size) & (overlaps(news, cells)[0] > 0)
            corners = np.argwhere(fits) - (piece.box[0].stop - 1, piece.box[1].stop - 1)
            places.append([(0, 0)] * (not touched) + list(map(tuple, corners[: limits.PLACES].tolist())))
            is_plain = len(set(after[piece.box][mask].tolist())) == 1
            if (is_plain and touched) or (len(corners) and piece.colour and (touched or size > 1)):
                edits += prices.EDIT
                stray -= touched + (size if len(corners) else 0)
        edits += max(stray, 0) / prices.STRAY_CELLS
    return Alignment(places, max(edits, 1))
