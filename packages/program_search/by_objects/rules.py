"""Learns short lists of loops that erase and put objects. What is put covers what was erased."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, reduce
from itertools import compress
from operator import or_

import numpy as np

from program_search import limits, prices
from program_search.by_objects.conditions import Conditions
from program_search.by_objects.marks import BEHIND, RECOLOURED, WAYS, Marks, is_mostly_right
from program_search.by_objects.reading import Colours
from program_search.by_objects.terms import Term, Terms, Values
from program_search.expressions import PIECE, Call, block, call, length_of
from program_search.findings import bits_to_finish
from program_search.primitives.each_object import behind, erase, put, recoloured


@dataclass(frozen=True, eq=False)
class Rule:
    """A loop, with the cells that it puts objects on, those that it gets right, and those that it erases."""

    loop: Call
    scene: Terms
    painted: int
    right: int
    erased: int
    tested: frozenset[int]
    """The objects that it puts or erases on the test inputs."""


@dataclass(frozen=True, eq=False)
class Draft:
    rules: tuple[Rule, ...]
    wrong: int
    """The cells."""

    @cached_property
    def bits(self) -> int:
        return length_of(block(*(rule.loop for rule in self.rules)))

    @cached_property
    def outlook(self) -> int:
        return self.bits + bits_to_finish(self.wrong.bit_count())


class _Scene:
    """A scene's useful objects: those that mend a cell on some row."""

    def __init__(self, terms: Terms, marks: Marks, fitted: Sequence[Term], most: int) -> None:
        self.terms, self._most = terms, most
        self.forms, rows = [], []
        for form in (terms.piece, *fitted, *terms.by_role["Object"]):
            if sum(map(marks.__getitem__, shown := form.rows[: terms.count])):
                self.forms.append(form)
                rows.append(shown)
        terms.values.work += len(terms.by_role["Object"]) * (1 + terms.count // limits.ROWS_LOOKED_UP)
        self.rows = np.array(rows, np.int32).reshape(-1, terms.count)
        self.bits = np.array([each.bits for each in self.forms], int) + terms.source.bits
        self.cells = [marks.painting(piece)[0] for piece in terms.shown_values(terms.piece)]

    @cached_property
    def conditions(self) -> Conditions:
        return Conditions(self.terms, self._most)

    @cached_property
    def colours(self) -> Colours:
        return Colours(self.terms, self._most)

    @cached_property
    def _orders(self) -> list[tuple[Term, list[int]]]:
        """Orders of all the objects, each with the rows in that order."""
        terms, orders = self.terms, list[tuple[Term, list[int]]]()
        row_of = {piece: row for row, piece in enumerate(terms.shown_values(terms.piece))}
        for order in terms.by_role["order"]:
            lists = [
                terms.values.of[order.rows[span.start]] or ()
                for span in terms.shown
                if span.start < span.stop
            ]
            rows = [row_of.get(piece, -1) for some in lists for piece in some]
            if (
                len(orders) < limits.ORDERS
                and sorted(rows) == list(range(terms.count))
                and PIECE.name not in order.expression.names
            ):
                orders.append((order, rows))
        return orders

    def best_order(self, rows: list[int], marks: Sequence[tuple[int, int]]) -> tuple[Term | None, int, int]:
        """The order in which to put these rows, if it matters; the cells painted; and those right."""

        def laid(some: Iterable[int]) -> int:
            return reduce(lambda right, row: right & ~marks[row][0] | marks[row][1], some, 0)

        painted, possible = (reduce(or_, (marks[row][n] for row in rows), 0) for n in (0, 1))
        if (right := laid(rows)) != possible and is_mostly_right(painted, possible):
            for order, all_rows in self._orders:
                self.terms.values.work += len(all_rows)
                if laid(filter(set(rows).__contains__, all_rows)) == possible:
                    return order, painted, possible
        return None, painted, right


class Learner:
    """A beam search over lists. Sets of cells are integers, with the demonstrations one after another."""

    def __init__(
        self, scenes: Sequence[tuple[Terms, Sequence[Term]]], marks: Marks, values: Values, budget: int
    ) -> None:
        """Each scene comes with the objects that were fitted to it."""
        self.marks, self.values, self.budget = marks, values, budget
        self.tries = min(limits.FORMS_TRIED + budget // limits.FORM_SHARE, limits.MOST_FORMS_TRIED)
        self._scenes = [
            _Scene(terms, marks, fitted, limits.TERMS_COMPARED * self.tries) for terms, fitted in scenes
        ]
        self._changed = sum(each.changed << each.first for each in marks.targets)
        self._black = sum(each.colours[0] << each.first for each in marks.targets)
        self._found = np.array(marks.found, np.int32).reshape(-1, 4).T
        self.drafts = 0

    def learn(self, limit: int) -> list[Draft]:
        """The shortest exact lists that differ on the tests, or else the most promising one.

        Lists of over `limit` bits are dropped.
        """
        best, end = Draft((), self._changed), self.values.work + self.budget
        beam, exact = [best], list[Draft]()
        for _ in range(limits.MOST_LOOPS):
            children = [
                child
                for rank, draft in enumerate(beam)
                if not rank or self.values.work < end
                for child in self._extensions(draft, limit)
            ]
            exact += [child for child in children if not child.wrong]
            limit = min([limit, *(draft.bits + limits.SLACK for draft in exact)])
            unfinished: dict[int, Draft] = {}
            for child in sorted(children, key=lambda child: child.outlook):
                if child.wrong:
                    unfinished.setdefault(child.wrong, child)
            best = min([best, *unfinished.values()], key=lambda each: each.outlook)
            hopeful = (each for each in unfinished.values() if each.outlook <= best.outlook + limits.SETBACK)
            if not (
                beam := [each for each in hopeful if each.bits + limits.LEAST_RULE_BITS <= limit][
                    : limits.LOOP_BEAM
                ]
            ):
                break
        distinct: dict[object, Draft] = {}
        for draft in sorted(exact, key=lambda each: each.bits):
            distinct.setdefault(frozenset(rule.tested for rule in draft.rules), draft)
        return list(distinct.values())[: limits.EXACT_LISTS] or [best]

    def _extensions(self, draft: Draft, limit: int) -> Iterator[Draft]:
        forms = [(scene, None) for scene in self._scenes if draft.wrong & self._black]
        for scene, form in [*forms, *self._likely_forms(draft.wrong & ~self._black, limit - draft.bits)]:
            for rule in self._rules(scene, form, draft):
                orders = [(*draft.rules, rule), (rule, *draft.rules)][: 1 + bool(draft.rules)]
                wrong, rules = min(
                    ((self._wrong(each), each) for each in orders), key=lambda each: each[0].bit_count()
                )
                self.drafts += 1
                if wrong.bit_count() < draft.wrong.bit_count():
                    self.values.work += limits.LOOP_PRICED * len(rules)
                    yield Draft(rules, wrong)

    def _wrong(self, rules: Sequence[Rule]) -> int:
        erased = reduce(or_, (rule.erased for rule in rules))
        wrong = self._changed & ~erased | erased & ~self._black
        for rule in rules:
            wrong = (wrong | rule.painted) & ~rule.right
        return wrong

    def _likely_forms(self, wrong: int, limit: int) -> Iterator[tuple[_Scene, Term]]:
        """The objects that could mend most of these cells for their length, if the right rows were chosen."""
        if not (needed := wrong.bit_count()):
            return
        numbers, ways, places, colours = self._found
        sets = [cells & wrong for cells in self.marks.mended]
        sizes = np.fromiter(map(int.bit_count, sets), np.int32)
        mended, wanted = np.zeros((2, WAYS, len(self.values.of)), np.int32)
        mended[ways, numbers], wanted[ways, numbers] = places, colours
        self.values.work += (
            len(sets) // 4 + (len(self.values.of) + 3 * sum(each.rows.size for each in self._scenes)) // 40
        )
        costs = np.array(
            [0, recoloured.bits + prices.COLOUR, behind.bits, behind.bits + recoloured.bits + prices.COLOUR]
        )
        rough = []
        for scene in self._scenes:
            gains = np.minimum(sizes[mended[:, scene.rows]].sum(2), needed)
            gains[RECOLOURED + BEHIND] *= gains[RECOLOURED + BEHIND] > gains[[RECOLOURED, BEHIND]].max(0)
            gains[[RECOLOURED, BEHIND]] *= gains[[RECOLOURED, BEHIND]] > gains[0]
            bits = costs[:, None] + scene.bits
            merits = np.where(
                (gains > 0) & (bits < limit),
                bits + np.sqrt(prices.MENDING * (needed - gains)).astype(int),
                1 << 20,
            )
            for place in np.argsort(merits, None, "stable")[: limits.SHORTLISTED * self.tries].tolist():
                way, n = divmod(place, len(scene.forms))
                if merits[way, n] < 1 << 20:
                    rough.append((int(merits[way, n]), int(bits[way, n]), scene, n, way))
        likely: dict[object, tuple[int, _Scene, int, int]] = {}
        for _, bits, scene, n, way in sorted(rough, key=lambda each: each[0])[
            : limits.SHORTLISTED * self.tries
        ]:
            own = mended[way, scene.rows[n]].tolist()
            self.values.work += limits.TERM + len(own) // 4
            left = needed - reduce(or_, map(sets.__getitem__, own)).bit_count()
            merit = (
                bits
                + bits_to_finish(left)
                + prices.SOME_ROWS
                * any(a and not b for a, b in zip(scene.rows[n].tolist(), own, strict=True))
            )
            likely[scene, n, way] = merit, scene, n, way
        for _, scene, n, way in sorted(likely.values(), key=lambda each: each[0])[: self.tries]:
            forms, terms, rows = [scene.forms[n]], scene.terms, scene.rows[n]
            if way & RECOLOURED:
                sources = scene.colours.best(wanted[way, rows], sizes[mended[way, rows]], needed)
                forms = [terms.made(recoloured, forms[0], colour) for colour in sources]
            yield from ((scene, terms.made(behind, form) if way & BEHIND else form) for form in forms)

    def _rules(self, scene: _Scene, form: Term | None, draft: Draft) -> Iterator[Rule]:
        """Loops that put the form, erase the loop's own object, or do both."""
        terms = scene.terms
        pieces = terms.shown_values(form or terms.piece)
        marks = [self.marks.painting(piece) if form and piece else (0, 0) for piece in pieces]
        self.values.work += (limits.MARK + 1) * terms.count * self.values.load
        sound = [bool(piece) and is_mostly_right(*mark) for piece, mark in zip(pieces, marks, strict=True)]
        covered = reduce(
            or_, [*(rule.right for rule in draft.rules), *(right for _, right in compress(marks, sound))], 0
        )
        guarded = ~draft.wrong & ~covered
        for erases in (False, True)[not form :]:
            cleared = [own * (erases and bool(piece)) for own, piece in zip(scene.cells, pieces, strict=True)]
            good = bad = mended = 0
            for row, ((painted, right), own) in enumerate(zip(marks, cleared, strict=True)):
                gain = (right | own & self._black & ~painted) & draft.wrong
                if pieces[row] and (not sound[row] or (painted & ~right | own & ~self._black) & guarded):
                    bad |= 1 << row
                elif gain:
                    good, mended = good | 1 << row, mended | gain
            if not good or (form and erases and not mended & self._black):
                continue
            steps = [call(erase, PIECE)] * erases + ([call(put, form.expression)] if form else [])
            for rows, literals in scene.conditions.best(good, bad, bits_to_finish(mended.bit_count())):
                chosen = [row for row in range(terms.count) if rows >> row & 1]
                order, painted, right = scene.best_order(chosen, marks)
                tested = [
                    (form or terms.piece).rows[row]
                    for row in range(terms.count, len(terms.piece.rows))
                    if rows >> row & 1
                ]
                self.values.work += limits.LOOP_WRITTEN + terms.count // 2
                erased = reduce(or_, map(cleared.__getitem__, chosen), 0)
                yield Rule(
                    scene.conditions.loop(literals, steps, order),
                    terms,
                    painted,
                    right,
                    erased,
                    frozenset(tested) - {0},
                )
