"""Learns short lists of rules that turn a canvas into the outputs. A rule paints over those before it."""

from dataclasses import dataclass

import numpy as np

from program_search import limits, prices
from program_search.conjunctions import UNIT, best_conjunctions, count_cells, count_within, meeting
from program_search.expressions import Call, Constant, block, call, length_of
from program_search.findings import bits_to_finish
from program_search.primitives.fitted import move
from program_search.primitives.steps import in_all_directions
from program_search.tables import Table
from program_search.values import STEPS

_DIRECTIONS = {*STEPS, "rows", "columns", "left-right", "up-down", "clockwise", "anticlockwise"}


@dataclass(frozen=True, eq=False)
class Stroke:
    """A rule, with the cells that it paints and those that it paints rightly."""

    rule: Call
    painted: np.ndarray
    right: np.ndarray


@dataclass(frozen=True, eq=False)
class Draft:
    strokes: tuple[Stroke, ...]
    bits: int
    right: np.ndarray
    wrong_cells: int

    @property
    def rules(self) -> tuple[Call, ...]:
        return tuple(stroke.rule for stroke in self.strokes)

    @property
    def outlook(self) -> int:
        return self.bits + bits_to_finish(self.wrong_cells)


def _has_direction(rule: Call) -> bool:
    """Whether it names a direction, or a move or a pattern that may have one."""
    return any(
        each.kind in ("Stamp", "Turns") or (each.kind == "Choice" and each.value in _DIRECTIONS)
        if isinstance(each, Constant)
        else getattr(each, "operation", None) is move
        for each in rule.walk()
    )


class Learner:
    """A beam search over lists."""

    def __init__(self, table: Table, budget: int, *, turns: bool, polishes: bool) -> None:
        self.table, self.budget, self.turns, self.polishes = table, budget, turns, polishes
        self.work = self.drafts = 0
        self.breadth = 1 + sum(budget > least for least in limits.BREADTHS)
        self._turned: dict[Call, list[Stroke]] = {}

    def learn(self, limit: int) -> list[Draft]:
        """The exact lists found and the most promising other one. Lists of over `limit` bits are dropped."""
        best = self._draft(())
        beam, exact, stale = [best], [], 0
        for _ in range(limits.MOST_RULES):
            children = []
            for rank, draft in enumerate(beam):
                if self.work < self.budget * (1 if rank else limits.OVERDRAFT):
                    children += self._extensions(draft)
            exact += [child for child in children if not child.wrong_cells]
            limit = min([limit, *(draft.bits + limits.SLACK for draft in exact)])
            unfinished: dict[bytes, Draft] = {}
            for child in sorted(children, key=lambda child: child.outlook):
                if child.wrong_cells and child.bits + limits.LEAST_RULE_BITS <= limit:
                    unfinished.setdefault(child.right.tobytes(), child)
            if not (beam := list(unfinished.values())[: self.breadth]):
                break
            best, stale = (beam[0], 0) if beam[0].outlook < best.outlook else (best, stale + 1)
            if stale > limits.PATIENCE:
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
        while best is not tried and self.polishes and self.work < limits.POLISHING * self.budget:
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
        self.work += limits.DRAFT + limits.DRAFT_RULE * len(strokes)
        self.drafts += 1
        wrong_cells = int(count_cells(self.table.everywhere & ~right))
        return Draft(strokes, length_of(block(*(stroke.rule for stroke in strokes))), right, wrong_cells)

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
        used = [stroke.rule for stroke in strokes]
        found = self._best_strokes(visible & ~right, visible & right, used, finishing)
        turns, tried = (
            self.breadth - 1 if self.turns and len(strokes) < limits.TURNED_RULES and not finishing else 0,
            [],
        )
        for stroke in found:
            tried.append(stroke)
            if (
                turns
                and _has_direction(stroke.rule)
                and not (stroke.painted & ~stroke.right & visible & right).any()
            ):
                turns -= 1
                tried += self._turning(stroke, visible & right)
        return [self._draft((*strokes[:place], stroke, *strokes[place:])) for stroke in tried]

    def _best_strokes(
        self, wrong: np.ndarray, right: np.ndarray, used: list[Call], finishing: bool
    ) -> list[Stroke]:
        """Short rules that mend many of the `wrong` cells, and break few of the `right` ones."""
        if not (needed := int(count_cells(wrong))):
            return []
        table, width = self.table, 1 + self.breadth
        fixed, broken = count_within(table.hits, wrong), count_within(table.misses, right)
        bits, source_bits = table.prices(used)
        worth = UNIT * bits_to_finish(needed) // needed * (prices.LAST_RULE if finishing else 1)
        self.work += limits.STROKE_SEARCH + (table.hits.size + len(bits)) // limits.WORDS_COUNTED
        scan, found = (
            len(bits) * (len(wrong) + limits.MASK_WORDS) * (1 + 4 * width) // limits.WORDS_SCANNED,
            [],
        )
        for source in self._sources(fixed, broken, worth, source_bits, needed if finishing else 1):
            self.work += limits.SOURCE_SEARCH + scan * bool(broken[source])
            good, bad = table.hits[source] & wrong, table.misses[source] & right
            best = best_conjunctions(table.masks, bits, good, bad, worth, needed, width)
            found += [(UNIT * int(source_bits[source]) - score, source, literals) for score, literals in best]
        strokes = []
        for _, source, literals in sorted(found)[: limits.STROKES + 2 * self.breadth]:
            painted = meeting(table.masks, literals, table.hits[source] | table.misses[source])
            strokes.append(Stroke(table.rule(source, literals), painted, painted & table.hits[source]))
        return strokes

    def _turning(self, stroke: Stroke, guarded: np.ndarray) -> list[Stroke]:
        """The rule in all four directions, if it makes sense in all and breaks none of the guarded cells."""
        rule = call(in_all_directions, block(stroke.rule))
        if rule not in self._turned:
            cells, work = self.table.cells_of(rule, guarded)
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
        for merit in (
            worth * fixed - prices.SOURCE * price,
            worth * fixed * fixed // (fixed + broken) - price,
        ):
            distinct: dict[tuple[int, int], int] = {}
            for index in np.argsort(-merit, kind="stable")[: limits.SOURCES_SEEN * self.breadth].tolist():
                distinct.setdefault((fixed[index], broken[index]), int(useful[index]))
            chosen += list(distinct.values())[: limits.SOURCES * (1 + self.breadth)]
        return list(dict.fromkeys(chosen))
