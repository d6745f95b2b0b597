"""Reads from the demonstrations how each object moves or is coloured, and finds an expression for that."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from program_search import limits
from program_search.by_objects.terms import Term, Terms
from program_search.expressions import COLOUR_CONSTANTS, Constant
from program_search.findings import bits_to_finish
from program_search.literals import price_of
from program_search.overlaps import overlaps
from program_search.pieces import Piece
from program_search.primitives.each_object import colour_for, offset_for
from program_search.primitives.placing import shifted
from program_search.values import NONE, Plane, Step


def _keys(terms: Terms, most: int) -> list[Term]:
    """The shortest terms that a table may look up."""
    keys = (each for role in ("Colour", "Count", "code") for each in terms.by_role[role][:most])
    return sorted(keys, key=lambda each: each.bits)[:most]


def _constant(terms: Terms, kind: str, value: Any) -> Term:
    return terms.constant(Constant(kind, price_of(kind, value), value))


def _places(piece: Piece, before: Plane, after: Plane) -> list[Step]:
    """The offsets at which the output has the object, or at least half of it at an edge."""
    cells, news = piece.sprite.cells, np.where(before != after, after, NONE)
    agree, differ = overlaps(after, cells)
    fits = (differ == 0) & (2 * agree >= sum(piece.sprite.counts)) & (overlaps(news, cells)[0] > 0)
    corners = np.argwhere(fits)[: limits.PLACES] - (piece.box[0].stop - 1, piece.box[1].stop - 1)
    return [(0, 0)] * bool((news[piece.box][piece.mask] == NONE).all()) + list(map(tuple, corners.tolist()))


def moves(terms: Terms, inputs: Sequence[Plane], outputs: Sequence[Plane]) -> Iterator[Term]:
    """Each object shifted by one offset, or by the one that a table gives for a trait of it."""
    places = [
        _places(piece, *pair)
        for some, *pair in zip(terms.objects, inputs, outputs, strict=False)
        for piece in some
    ]
    terms.values.work += limits.ALIGNING * terms.values.load * len(places)

    def commonest(rows: Sequence[list[Step]]) -> tuple[Step, int]:
        counts = Counter(offset for offsets in rows for offset in offsets)
        best = max(counts, key=lambda each: (counts[each], -abs(each[0]) - abs(each[1])), default=(0, 0))
        return best, counts[best]

    if any(offset := commonest([[each for each in offsets if any(each)] for offsets in places])[0]):
        yield terms.made(shifted, terms.piece, _constant(terms, "Offset", offset))
    for key in _keys(terms, limits.MOVE_KEYS):
        groups: dict[int, list[list[Step]]] = {}
        for value, offsets in zip(terms.shown_values(key), places, strict=True):
            groups.setdefault(value, []).append(offsets)
        terms.values.work += limits.TERM_COMPARED * terms.count
        best = {value: commonest(rows) for value, rows in groups.items() if value is not None}
        table = tuple((value, offset) for value, (offset, _) in sorted(best.items()) if any(offset))
        if 1 < len(table) < sum(best[value][1] for value, _ in table):
            kind = "MovesByColour" if key.expression.kind == "Colour" else "MovesByCount"
            yield terms.made(shifted, terms.piece, terms.made(offset_for, key, _constant(terms, kind, table)))


class Colours:
    """The terms that may give an object its colour."""

    def __init__(self, terms: Terms, most: int) -> None:
        self.terms, self._keys = terms, _keys(terms, most // limits.KEY_SHARE)
        constants = map(terms.constant, COLOUR_CONSTANTS[1:])
        self._sources = [*constants, *terms.by_role["named"], *terms.by_role["Colour"][:most]]
        self._bits = np.array([each.bits for each in self._sources])
        self._colours, self._values = (
            np.array(
                [[-99 if value is None else value for value in terms.shown_values(each)] for each in some],
                int,
            ).reshape(-1, terms.count)
            for some in (self._sources, self._keys)
        )
        terms.values.work += (len(self._sources) + len(self._keys)) * (limits.TERM + terms.count // 4)

    def best(self, wanted: np.ndarray, gains: np.ndarray, wrong: int) -> Iterator[Term]:
        """Each row gains so many of the `wrong` cells, if it gets its `wanted` colour."""
        self.terms.values.work += limits.COLOURS_CHOSEN + (self._colours.size + 20 * self._values.size) // 500
        rows = gains > 0
        gained = (self._colours[:, rows] == wanted[rows]) @ gains[rows]
        kinds, places = np.unique(gained, return_inverse=True)
        merits = (
            self._bits + np.array([bits_to_finish(max(wrong - each, 0)) for each in kinds.tolist()])[places]
        )
        yield from (
            self._sources[n] for n in np.argsort(merits, kind="stable")[: limits.COLOURS_TRIED] if gained[n]
        )
        if len(set(wanted[rows])) < 2 or not self._keys:
            return
        keys = self._values[:, rows]
        entries, pairs = (
            1 + np.count_nonzero(np.diff(np.sort(each)), axis=1) for each in (keys, 10 * keys + wanted[rows])
        )
        fitting = np.flatnonzero((entries == pairs) & (entries < rows.sum()) & (keys != -99).all(1))
        tables = []
        for n in fitting[: limits.MOVE_KEYS]:
            key, table = (
                self._keys[n],
                tuple(sorted({*zip(keys[n].tolist(), wanted[rows].tolist(), strict=True)})),
            )
            tables.append(
                (
                    key,
                    _constant(
                        self.terms, "Recolouring" if key.expression.kind == "Colour" else "Table", table
                    ),
                )
            )
        for key, table_term in sorted(tables, key=lambda pair: pair[0].bits + pair[1].bits)[
            : limits.COLOURS_TRIED
        ]:
            yield self.terms.made(colour_for, key, table_term)
