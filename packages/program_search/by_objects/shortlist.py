"""Picks, from all the listed objects, the few that are worth a loop."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property, reduce
from operator import itemgetter, or_

import numpy as np

from program_search import limits, prices
from program_search.by_objects.conditions import Conditions
from program_search.by_objects.marks import BEHIND, RECOLOURED, WAYS, Marks, is_mostly_right
from program_search.by_objects.reading import Colours
from program_search.by_objects.terms import Term, Terms, Values
from program_search.expressions import PIECE
from program_search.findings import bits_to_finish
from program_search.primitives.each_object import behind, recoloured

_HOPELESS = 1 << 20


class Useful:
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


class Shortlist:
    def __init__(self, scenes: Sequence[Useful], marks: Marks, values: Values, length: int) -> None:
        self.scenes, self.marks, self.values, self.length = scenes, marks, values, length
        self._found = np.array(marks.found, np.int32).reshape(-1, 4).T

    def forms(self, wrong: int, limit: int) -> Iterator[tuple[Useful, Term]]:
        """The objects that could mend most of these cells for their length, if the right rows were chosen."""
        if not (needed := wrong.bit_count()):
            return
        numbers, ways, places, colours = self._found
        sets = [cells & wrong for cells in self.marks.mended]
        sizes = np.fromiter(map(int.bit_count, sets), np.int32)
        mended, wanted = np.zeros((2, WAYS, len(self.values.of)), np.int32)
        mended[ways, numbers], wanted[ways, numbers] = places, colours
        rows = sum(each.rows.size for each in self.scenes)
        self.values.work += len(sets) // 4 + (len(self.values.of) + 3 * rows) // 40

        rough = [
            each
            for scene in self.scenes
            for each in self._rough(scene, sizes[mended[:, scene.rows]], needed, limit)
        ]
        rough.sort(key=itemgetter(0))
        likely = []
        for _, bits, scene, n, way in rough[: limits.SHORTLISTED * self.length]:
            own = mended[way, scene.rows[n]].tolist()
            self.values.work += limits.TERM + len(own) // 4
            left = needed - reduce(or_, map(sets.__getitem__, own)).bit_count()
            is_choosy = any(a and not b for a, b in zip(scene.rows[n].tolist(), own, strict=True))
            likely.append((bits + bits_to_finish(left) + prices.SOME_ROWS * is_choosy, scene, n, way))
        for _, scene, n, way in sorted(likely, key=itemgetter(0))[: self.length]:
            forms, terms, own = [scene.forms[n]], scene.terms, scene.rows[n]
            if way & RECOLOURED:
                sources = scene.colours.best(wanted[way, own], sizes[mended[way, own]], needed)
                forms = [terms.made(recoloured, forms[0], colour) for colour in sources]
            yield from ((scene, terms.made(behind, form) if way & BEHIND else form) for form in forms)

    def _rough(
        self, scene: Useful, mended: np.ndarray, needed: int, limit: int
    ) -> Iterator[tuple[int, int, Useful, int, int]]:
        """The best by a quick guess, which counts a cell again for each row that mends it.

        `mended` is by way, object and row. Gives the guess, the bits, the scene, the object and the way.
        """
        gains = np.minimum(mended.sum(2), needed)
        gains[RECOLOURED + BEHIND] *= gains[RECOLOURED + BEHIND] > gains[[RECOLOURED, BEHIND]].max(0)
        gains[[RECOLOURED, BEHIND]] *= gains[[RECOLOURED, BEHIND]] > gains[0]
        colouring = recoloured.bits + prices.COLOUR
        bits = np.array([0, colouring, behind.bits, behind.bits + colouring])[:, None] + scene.bits
        guesses = bits + np.sqrt(prices.MENDING * (needed - gains)).astype(int)
        guesses[(gains == 0) | (bits >= limit)] = _HOPELESS
        for place in np.argsort(guesses, None, "stable")[: limits.SHORTLISTED * self.length].tolist():
            way, n = divmod(place, len(scene.forms))
            if guesses[way, n] < _HOPELESS:
                yield int(guesses[way, n]), int(bits[way, n]), scene, n, way
