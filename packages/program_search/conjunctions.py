"""Finds a few masks whose intersection holds many good cells and few bad ones.

A literal is a mask (twice its index) or its complement (one more). A conjunction is up to three literals.
Scores are whole numbers, so that this file and kernels/conjunctions.cpp agree on every machine.
"""

from typing import NamedTuple

import numpy as np

from program_search import limits, native, prices

DEPTH = 3
"""The most literals in a conjunction."""
UNIT = 256
"""The score of one bit."""
_WEIGHTS = (
    UNIT,
    prices.BROKEN_CELL,
    prices.CLEAN,
    prices.COMPLETE,
    limits.LEAST_SHARE,
    limits.CONJUNCTIONS,
    limits.SHORTLIST,
)


class Conjunction(NamedTuple):
    score: int
    literals: tuple[int, ...]
    good: int = 0
    bad: int = 0
    bits: int = 0


def count_cells(cells: np.ndarray) -> np.ndarray:
    return np.bitwise_count(cells).sum(-1, np.int64)


def count_within(rows: np.ndarray, cells: np.ndarray) -> np.ndarray:
    """How many of the cells each row holds."""
    if not (library := native.library()):
        return count_cells(rows & cells)
    rows, cells, counts = (
        np.ascontiguousarray(rows),
        np.ascontiguousarray(cells),
        np.empty(len(rows), np.int64),
    )
    library.count_within(rows.ctypes.data, *rows.shape, cells.ctypes.data, counts.ctypes.data)
    return counts


def meeting(masks: np.ndarray, literals: tuple[int, ...], cells: np.ndarray) -> np.ndarray:
    """Those of the cells that meet every literal."""
    for literal in literals:
        cells = cells & (~masks[literal // 2] if literal % 2 else masks[literal // 2])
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

    `masks` has a bit set in each row, and `bits` its cost. A good cell scores `worth`. There is a bonus
    for holding no bad cell, and another if `needed` good ones are held too. The beam keeps `width`
    conjunctions that hold mostly good cells, and as many that hold most of the good cells.
    """
    if library := native.library():
        rows = np.empty((limits.CONJUNCTIONS, 1 + DEPTH), np.int64)
        arrays = [
            np.ascontiguousarray(array) for array in (masks, bits.astype(np.int64, copy=False), good, bad)
        ]
        addresses = (array.ctypes.data for array in arrays)
        found = library.best_conjunctions(
            *addresses, *masks.shape, worth, needed, width, native.numbers(_WEIGHTS), rows.ctypes.data
        )
        return [(score, tuple(x for x in rest if x >= 0)) for score, *rest in rows[:found].tolist()]

    def score_of(fixed: np.ndarray, broken: np.ndarray, cost: np.ndarray | int) -> np.ndarray:
        bonus = (broken == 0) * (prices.CLEAN + (fixed == needed) * prices.COMPLETE)
        return worth * (fixed - prices.BROKEN_CELL * broken) + UNIT * (bonus - cost)

    goods, bads = count_cells(good), count_cells(bad)
    best = [Conjunction(int(score_of(goods, bads, 0)), (), int(goods), int(bads))]
    beam = best[:] if bads else []
    listed = np.ones(2 * len(masks), bool)
    for depth in range(DEPTH):
        precise: list[Conjunction] = []
        broad: list[Conjunction] = []
        for parent in beam:
            fixed, broken = (_tally(masks, meeting(masks, parent.literals, cells)) for cells in (good, bad))
            literals = np.flatnonzero(
                listed & (limits.LEAST_SHARE * fixed >= goods) & (fixed > 0) & (broken < parent.bad)
            )
            fixed, broken = fixed[literals], broken[literals]
            cost = parent.bits + bits[literals // 2].astype(np.int64) + literals % 2
            children = np.stack((literals, fixed, broken, cost), 1)
            best = _merged(
                best, parent, children, score_of(fixed, broken, cost), limits.CONJUNCTIONS, distinct=False
            )
            gain, unfinished = worth * fixed, broken > 0
            scores = gain * fixed // (fixed + broken) - UNIT * cost
            precise = _merged(precise, parent, children[unfinished], scores[unfinished], width, distinct=True)
            scores = gain - 2 * worth * (goods - fixed) - UNIT * cost - gain * broken // (2 * bads)
            broad = _merged(broad, parent, children[unfinished], scores[unfinished], width, distinct=True)
            if not depth:
                order = (np.argsort(merit, kind="stable")[: limits.SHORTLIST] for merit in (-scores, cost))
                listed = np.isin(np.arange(len(listed)), [literals[each] for each in order])
        beam = list({each.literals: each for each in precise + broad}.values())
    return [(each.score, each.literals) for each in best]


def _tally(masks: np.ndarray, cells: np.ndarray) -> np.ndarray:
    """How many of the cells meet each literal."""
    inside = count_within(masks, cells)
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
