"""What tells some of a scene's objects from the others, and the loop over those."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial, reduce
from itertools import compress

import numpy as np

from program_search import limits, prices
from program_search.by_objects.terms import Term, Terms, about_each
from program_search.conjunctions import UNIT, best_conjunctions
from program_search.expressions import (
    COLOUR_CONSTANTS,
    PIECE,
    Call,
    Constant,
    Expression,
    block,
    call,
    function,
    number,
)
from program_search.language import Primitive
from program_search.primitives import conditions
from program_search.primitives.each_object import for_each, for_each_where, is_among
from program_search.primitives.relations import with_least, with_most

Writer = Callable[[int], Call]
"""Gives a condition for 0, and its opposite for 1."""


class Conditions:
    """A set of rows is an integer, with a bit for each."""

    def __init__(self, terms: Terms, most: int) -> None:
        """Takes so many terms of each role."""
        self.terms, self.all, shown = terms, (1 << len(terms.piece.rows)) - 1, (1 << terms.count) - 1
        self._places = [1 << row for row in range(len(terms.piece.rows))]
        found: dict[int, tuple[int, int, Writer]] = {}
        for role in ("Colour", "Count", "code", "List"):
            for term in terms.by_role[role][:most]:
                terms.values.work += limits.TERM_COMPARED + len(self._places)
                for rows, bits, writer in self._tests(term, role):
                    bits += max(term.bits - prices.PLAIN_TERM, 0)
                    key = min(rows, self.all ^ rows)
                    if rows & shown not in (0, shown) and (key not in found or bits < found[key][1]):
                        found[key] = rows, bits, writer
        self._found = list(found.values())
        self._masks = self._words([rows & shown for rows, _, _ in self._found])
        self._bits = np.array([conditions.both.bits + bits for _, bits, _ in self._found], np.int64)

    def best(self, good: int, bad: int, worth: int) -> list[tuple[int, tuple[int, ...]]]:
        """Short conditions, each with the rows that meet it. All the good rows are `worth` so many bits."""
        if not (bad and self._found):
            return [(self.all, ())]
        needed, found = good.bit_count(), []
        self.terms.values.work += limits.ROWS_CHOSEN + self._masks.size // limits.MASKS_SCANNED
        wanted, unwanted = self._words([good, bad])
        for _, literals in best_conjunctions(
            self._masks, self._bits, wanted, unwanted, UNIT * worth // needed, needed, 2
        ):
            rows = (self._found[each // 2][0] ^ self.all * (each % 2) for each in literals)
            found.append((reduce(int.__and__, rows, self.all), literals))
        return found

    def loop(self, literals: Sequence[int], steps: Sequence[Expression], order: Term | None = None) -> Call:
        source, body = (order.expression if order else self.terms.source), function(PIECE, block(*steps))
        if not literals:
            return call(for_each, source, body)
        parts = [
            replace(self._found[n // 2][2](n % 2), bits=self._found[n // 2][1] + n % 2) for n in literals
        ]
        where = reduce(lambda rest, first: call(conditions.both, first, rest), reversed(parts))
        if where.operation is is_among and not order and _is_chosen_from(some := where.parts[1], source):
            return call(for_each, some, body, bits=for_each_where.bits + source.bits + where.bits + body.bits)
        return call(for_each_where, source, function(PIECE, where), body)

    def _words(self, sets: Sequence[int]) -> np.ndarray:
        words = -(-self.terms.count // 64)
        return np.frombuffer(b"".join(each.to_bytes(8 * words, "little") for each in sets), "<u8").reshape(
            -1, words
        )

    def _tests(self, term: Term, role: str) -> Iterator[tuple[int, int, Writer]]:
        terms = self.terms
        if 0 in term.rows:
            return
        values = terms.values_of(term)
        if role == "List":
            pairs = zip(terms.values_of(terms.piece), values, strict=True)
            yield (
                sum(compress(self._places, (piece in some for piece, some in pairs))),
                term.bits,
                partial(_among, lambda: term.expression),
            )
            return
        by_value: dict[int, int] = {}
        for value, place in zip(values, self._places, strict=True):
            by_value[value] = by_value.get(value, 0) | place
        higher = 0
        for value, rows in sorted(by_value.items(), reverse=True):
            constant, higher = COLOUR_CONSTANTS[value] if role == "Colour" else number(value), higher | rows
            yield (
                rows,
                term.bits + constant.bits,
                partial(_compared, (conditions.equal, conditions.unequal), term, constant),
            )
            if role == "Count":
                yield (
                    higher,
                    term.bits + constant.bits,
                    partial(_compared, (conditions.at_least, conditions.below), term, constant),
                )
        if role == "Count" and len(by_value) > 2:
            even, two = (
                sum(rows for value, rows in by_value.items() if value % 2 == 0),
                Constant("Count", prices.EVEN, 2),
            )
            yield (
                even,
                term.bits + two.bits,
                partial(_compared, (conditions.multiple, conditions.no_multiple), term, two),
            )
            for end, operation in ((max, with_most), (min, with_least)):
                rows = sum(
                    by_value[end(values[span])] & sum(self._places[span])
                    for span in terms.spans
                    if values[span]
                )
                some = partial(_ends, operation, terms.source, term)
                yield rows, operation.bits + term.bits, partial(_among, some)


def _is_chosen_from(objects: Expression, source: Expression) -> bool:
    """Whether a list is some of the source's objects, whatever the loop's own."""
    return objects == source or (
        PIECE.name not in objects.names and any(_is_chosen_from(each, source) for each in objects.parts[:1])
    )


def _ends(operation: Primitive, source: Expression, term: Term) -> Expression:
    return call(operation, source, about_each(term.expression), bits=operation.bits + term.bits)


def _among(objects: Callable[[], Expression], is_opposite: int) -> Call:
    found = call(is_among, PIECE, objects())
    return call(conditions.opposite, found) if is_opposite else found


def _compared(relations: Sequence[Primitive], term: Term, constant: Expression, is_opposite: int) -> Call:
    return call(relations[is_opposite], term.expression, constant)
