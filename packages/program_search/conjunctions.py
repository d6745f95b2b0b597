"""Finds a few masks whose intersection holds many good cells and few bad ones.

A literal is a mask (twice its index) or its complement (one more). A conjunction is up to three literals.
Scores are whole numbers, so that this file and kernels/conjunctions.cpp agree on every machine.
"""

from typing import NamedTuple

import numpy as np

from program_search import native

DEPTH, KEPT = 3, 4
"""The most literals in a conjunction, and the most conjunctions that a search gives."""
UNIT = 256
"""The score of one bit."""
BROKEN_WEIGHT, CLEAN_BONUS, COMPLETE_BONUS = 2, 6, 24
"""How many good cells a bad one undoes, and the two bonuses in bits."""


class Conjunction(NamedTuple):
    score: int
    literals: tuple[int, ...]
    good: int = 0
    bad: int = 0
    bits: int = 0


def count_cells(cells: np.ndarray, axis: int = -1) -> np.ndarray:
    return np.bitwise_count(cells).sum(axis, np.int64)


def meeting(masks: np.ndarray, literals: tuple[int, ...], cells: np.ndarray) -> np.ndarray:
    """Those of the cells that meet every literal."""
    for literal in literals:
        cells = cells & (~masks[:, literal // 2] if literal % 2 else masks[:, literal // 2])
    return cells


def best_conjunctions(
    masks: np.ndarray,
    bits: np.ndarray,
    good: np.ndarray,
    bad: np.ndarray,
    worth: int,
    needed: int,
    width: int,
) -> list[tuple[int, tuple[int, ...]]]:
    """The best scores that a beam search finds, and their literals.

    `masks` has a bit set in each column, and `bits` its cost. A good cell scores `worth`. There is a bonus
    for holding no bad cell, and another if `needed` good ones are held too. The beam keeps `width`
    conjunctions that hold mostly good cells, and as many that hold most of the good cells.
    """
    if library := native.library():
        rows = np.empty((KEPT, 1 + DEPTH), np.int64)
        arrays = [np.ascontiguousarray(array) for array in (masks, bits.astype(np.int64), good, bad)]
        addresses = (array.ctypes.data for array in arrays)
        found = library.best_conjunctions(*addresses, *masks.shape, worth, needed, width, rows.ctypes.data)
        return [(score, tuple(x for x in rest if x >= 0)) for score, *rest in rows[:found].tolist()]

    def score_of(fixed: np.ndarray, broken: np.ndarray, cost: np.ndarray | int) -> np.ndarray:
        bonus = (broken == 0) * (CLEAN_BONUS + (fixed == needed) * COMPLETE_BONUS)
        return worth * (fixed - BROKEN_WEIGHT * broken) + UNIT * (bonus - cost)

    goods, bads = count_cells(good), count_cells(bad)
    best = [Conjunction(int(score_of(goods, bads, 0)), (), int(goods), int(bads))]
    beam = best[:] if bads else []
    for _ in range(DEPTH):
        precise: list[Conjunction] = []
        broad: list[Conjunction] = []
        for parent in beam:
            fixed, broken = (_tally(masks, meeting(masks, parent.literals, cells)) for cells in (good, bad))
            literals = np.flatnonzero((8 * fixed >= goods) & (fixed > 0) & (broken < parent.bad))
            fixed, broken = fixed[literals], broken[literals]
            cost = parent.bits + bits[literals // 2].astype(np.int64) + literals % 2
            children = np.stack((literals, fixed, broken, cost), 1)
            best = _merged(best, parent, children, score_of(fixed, broken, cost), KEPT, distinct=False)
            gain, unfinished = worth * fixed, broken > 0
            scores = gain * fixed // (fixed + broken) - UNIT * cost
            precise = _merged(precise, parent, children[unfinished], scores[unfinished], width, distinct=True)
            scores = gain - 2 * worth * (goods - fixed) - UNIT * cost - gain * broken // (2 * bads)
            broad = _merged(broad, parent, children[unfinished], scores[unfinished], width, distinct=True)
        beam = list({each.literals: each for each in precise + broad}.values())
    return [(each.score, each.literals) for each in best]


def _tally(masks: np.ndarray, cells: np.ndarray) -> np.ndarray:
    """How many of the cells meet each literal."""
    words = np.flatnonzero(cells)
    inside = count_cells(masks[words] & cells[words, None], axis=0)
    return np.stack((inside, count_cells(cells) - inside), 1).ravel()


def _merged(
    kept: list[Conjunction],
    parent: Conjunction,
    children: np.ndarray,
    scores: np.ndarray,
    capacity: int,
    *,
    distinct: bool,
) -> list[Conjunction]:
    """The best of the old and the new. If `distinct`, only one is kept for each pair of counts."""
    new: list[Conjunction] = []
    for index in np.argsort(-scores, kind="stable"):
        literal, good, bad, bits = children[index].tolist()
        if not distinct or all((good, bad) != (other.good, other.bad) for other in new):
            new.append(Conjunction(int(scores[index]), (*parent.literals, literal), good, bad, bits))
        if len(new) == capacity:
            break
    best: dict[object, Conjunction] = {}
    for each in sorted(kept + new, key=lambda each: -each.score):
        best.setdefault((each.good, each.bad) if distinct else each.literals, each)
    return list(best.values())[:capacity]
