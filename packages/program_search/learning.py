"""Learns short lists of rules that turn a canvas into the outputs. A rule paints over those before it."""

import math
from dataclasses import dataclass, replace

import numpy as np

from program_search.conjunctions import UNIT, best_conjunctions, count_cells, meeting
from program_search.expressions import Expression
from program_search.rules import Rule, length_of
from program_search.tables import Table

MAX_RULES = 10
LEAST_RULE_BITS = 6
SLACK = 4
"""A program may be so many bits longer than the shortest exact one, and still be of interest."""
BREADTHS = (8_000, 40_000, 200_000)
"""The beams, and the number of sources that are tried, grow beyond each of these budgets."""
PATIENCE = 2
"""How many rules in a row may fail to pay for themselves."""


@dataclass(frozen=True, eq=False)
class Stroke:
    """A rule, with the cells that it paints and those that it paints rightly."""

    rule: Rule
    painted: np.ndarray
    right: np.ndarray


@dataclass(frozen=True, eq=False)
class Draft:
    strokes: tuple[Stroke, ...]
    bits: int
    right: np.ndarray
    wrong_cells: int

    @property
    def rules(self) -> tuple[Rule, ...]:
        return tuple(stroke.rule for stroke in self.strokes)

    @property
    def outlook(self) -> int:
        return self.bits + bits_to_finish(self.wrong_cells)


def bits_to_finish(wrong_cells: int) -> int:
    """A guess at the rules still needed. Wrong cells come in groups that one rule can mend."""
    return 10 + math.isqrt(200 * wrong_cells) if wrong_cells else 0


class Learner:
    """A beam search over lists."""

    def __init__(self, table: Table, budget: int) -> None:
        self.table, self.budget, self.work = table, budget, 0
        self.breadth = 1 + sum(budget > least for least in BREADTHS)
        self._turned: dict[Rule, list[Stroke]] = {}

    def learn(self, limit: int) -> list[Draft]:
        """The exact lists found and the most promising other one. Lists of over `limit` bits are dropped."""
        best = self._draft(())
        beam, exact, stale = [best], [], 0
        for _ in range(MAX_RULES):
            children = []
            for rank, draft in enumerate(beam):
                if self.work < self.budget * (1 if rank else 2):
                    children += self._extensions(draft)
            exact += [child for child in children if not child.wrong_cells]
            limit = min([limit, *(draft.bits + SLACK for draft in exact)])
            unfinished: dict[bytes, Draft] = {}
            for child in sorted(children, key=lambda child: child.outlook):
                if child.wrong_cells and child.bits + LEAST_RULE_BITS <= limit:
                    unfinished.setdefault(child.right.tobytes(), child)
            if not (beam := list(unfinished.values())[: self.breadth]):
                break
            best, stale = (beam[0], 0) if beam[0].outlook < best.outlook else (best, stale + 1)
            if stale > PATIENCE:
                break
        return [*self._polished(exact), best] if exact else [best]

    def _extensions(self, draft: Draft) -> list[Draft]:
        """With one more rule beneath the others, or on top if one of them paints a cell wrongly."""
        found = self._insertions(draft.strokes, 0)
        if any((stroke.painted & ~draft.right).any() for stroke in draft.strokes):
            found += self._insertions(draft.strokes, len(draft.strokes))
        return [child for child in found if child.wrong_cells < draft.wrong_cells]

    def _polished(self, exact: list[Draft]) -> list[Draft]:
        """With the exact lists that come from replacing one rule of the shortest, or two by one."""
        best, tried = min(exact, key=lambda draft: draft.bits), None
        while best is not tried and self.work < 3 * self.budget:
            tried = best
            for place in range(len(best.strokes)):
                rest = best.strokes[:place] + best.strokes[place + 1 :]
                found = [self._draft(rest), *self._insertions(rest, place, finishing=True)]
                if place < len(rest):
                    found += self._insertions(rest[:place] + rest[place + 1 :], place, finishing=True)
                exact += [draft for draft in found if not draft.wrong_cells]
            best = min(exact, key=lambda draft: draft.bits)
        return exact

    def _draft(self, strokes: tuple[Stroke, ...]) -> Draft:
        right = self._right(strokes)
        self.work += 20 + 15 * len(strokes)
        wrong_cells = int(count_cells(self.table.everywhere & ~right))
        return Draft(strokes, length_of(stroke.rule for stroke in strokes), right, wrong_cells)

    def _right(self, strokes: tuple[Stroke, ...]) -> np.ndarray:
        right = self.table.right
        for stroke in strokes:
            right = right & ~stroke.painted | stroke.right
        return right

    def _insertions(self, strokes: tuple[Stroke, ...], place: int, finishing: bool = False) -> list[Draft]:
        """The best lists with one more rule at this place. If `finishing`, it must mend every wrong cell."""
        table, right = self.table, self._right(strokes[:place])
        visible = table.everywhere.copy()
        for stroke in strokes[place:]:
            visible &= ~stroke.painted
        used = [expression for stroke in strokes for expression in stroke.rule.expressions]
        found = self._best_strokes(visible & ~right, visible & right, used, finishing)
        turns, tried = self.breadth - 1 if len(strokes) < 3 and not finishing else 0, []
        for stroke in found:
            tried.append(stroke)
            if (
                turns
                and stroke.rule.has_direction
                and not (stroke.painted & ~stroke.right & visible & right).any()
            ):
                turns -= 1
                tried += self._turning(stroke)
        return [self._draft((*strokes[:place], stroke, *strokes[place:])) for stroke in tried]

    def _best_strokes(
        self, wrong: np.ndarray, right: np.ndarray, used: list[Expression], finishing: bool
    ) -> list[Stroke]:
        """Short rules that mend many of the `wrong` cells, and break few of the `right` ones."""
        if not (needed := int(count_cells(wrong))):
            return []
        table, width = self.table, 1 + self.breadth
        good, bad = table.hits & wrong, table.misses & right
        fixed, broken = count_cells(good), count_cells(bad)
        bits, source_bits = table.prices(used)
        worth = UNIT * bits_to_finish(needed) // needed * (8 if finishing else 1)
        self.work += 100 + (good.size + len(bits)) // 150
        scan, found = len(bits) * (len(wrong) + 20) * (1 + 4 * width) // 5000, []
        for source in self._sources(fixed, broken, worth, source_bits, needed if finishing else 1):
            self.work += 30 + scan * bool(broken[source])
            best = best_conjunctions(table.masks, bits, good[source], bad[source], worth, needed, width)
            found += [(UNIT * int(source_bits[source]) - score, source, literals) for score, literals in best]
        strokes = []
        for _, source, literals in sorted(found)[: 6 + 2 * self.breadth]:
            painted = meeting(table.masks, literals, table.hits[source] | table.misses[source])
            strokes.append(Stroke(table.rule(source, literals), painted, painted & table.hits[source]))
        return strokes

    def _turning(self, stroke: Stroke) -> list[Stroke]:
        """The rule in all four directions, if it makes sense in all."""
        rule = replace(stroke.rule, turning=True)
        if rule not in self._turned:
            cells, work = self.table.cells_of(rule)
            self._turned[rule] = [Stroke(rule, *cells)] if cells else []
            self.work += work
        return self._turned[rule]

    def _sources(
        self, fixed: np.ndarray, broken: np.ndarray, worth: int, bits: np.ndarray, least: int
    ) -> list[int]:
        """Those that could mend the most cells, and those that would break the fewest in doing so."""
        chosen: list[int] = []
        useful = np.flatnonzero(fixed >= least)
        fixed, broken, price = fixed[useful], broken[useful], UNIT * bits[useful]
        for merit in (worth * fixed - 3 * price, worth * fixed * fixed // (fixed + broken) - price):
            distinct: dict[tuple[int, int], int] = {}
            for index in np.argsort(-merit, kind="stable")[: 30 * self.breadth].tolist():
                distinct.setdefault((fixed[index], broken[index]), int(useful[index]))
            chosen += list(distinct.values())[: 2 + 2 * self.breadth]
        return list(dict.fromkeys(chosen))
