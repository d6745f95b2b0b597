"""Learns short lists of loops that erase and put objects. What is put covers what was erased."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, reduce
from itertools import compress
from operator import or_

from program_search import limits
from program_search.by_objects.marks import Marks, is_mostly_right
from program_search.by_objects.shortlist import Shortlist, Useful
from program_search.by_objects.terms import Term, Terms, Values
from program_search.expressions import PIECE, Call, block, call, length_of
from program_search.findings import bits_to_finish
from program_search.primitives.each_object import erase, put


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


class Learner:
    """A beam search over lists. Sets of cells are integers, with the demonstrations one after another."""

    def __init__(
        self, scenes: Sequence[tuple[Terms, Sequence[Term]]], marks: Marks, values: Values, budget: int
    ) -> None:
        """Each scene comes with the objects that were fitted to it."""
        self.marks, self.values, self.budget = marks, values, budget
        tries = min(limits.FORMS_TRIED + budget // limits.FORM_SHARE, limits.MOST_FORMS_TRIED)
        self._scenes = [
            Useful(terms, marks, fitted, limits.TERMS_COMPARED * tries) for terms, fitted in scenes
        ]
        self._changed = sum(each.changed << each.first for each in marks.targets)
        self._black = sum(each.colours[0] << each.first for each in marks.targets)
        self._shortlist = Shortlist(self._scenes, marks, values, tries)
        self.drafts = 0

    def learn(self, limit: int) -> list[Draft]:
        """The shortest exact lists that differ on the tests, and the most promising other one.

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
            beam = [each for each in hopeful if each.bits + limits.LEAST_RULE_BITS <= limit]
            if not (beam := beam[: limits.LOOP_BEAM]):
                break
        distinct: dict[object, Draft] = {}
        for draft in sorted(exact, key=lambda each: each.bits):
            distinct.setdefault(frozenset(rule.tested for rule in draft.rules), draft)
        return [*list(distinct.values())[: limits.EXACT_LISTS], best]

    def _extensions(self, draft: Draft, limit: int) -> Iterator[Draft]:
        erasing = [(scene, None) for scene in self._scenes if draft.wrong & self._black]
        likely = self._shortlist.forms(draft.wrong & ~self._black, limit - draft.bits)
        for scene, form in [*erasing, *likely]:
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

    def _rules(self, scene: Useful, form: Term | None, draft: Draft) -> Iterator[Rule]:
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
                tests = range(terms.count, len(terms.piece.rows))
                tested = frozenset((form or terms.piece).rows[row] for row in tests if rows >> row & 1) - {0}
                self.values.work += limits.LOOP_WRITTEN + terms.count // 2
                erased = reduce(or_, map(cleared.__getitem__, chosen), 0)
                loop = scene.conditions.loop(literals, steps, order)
                yield Rule(loop, terms, painted, right, erased, tested)
