"""Outputs that are one object: cut out of the input, or laid out from a list."""

from collections.abc import Iterator, Sequence
from functools import cache
from itertools import product
from typing import Any

import numpy as np

from program_search import limits
from program_search.arrays import TURNS, box_of
from program_search.by_objects.conditions import Conditions
from program_search.by_objects.terms import Terms, Values
from program_search.expressions import COLOUR_CONSTANTS, PIECE, Expression, call, choice
from program_search.language import Primitive
from program_search.nodes import Node
from program_search.pieces import Sprite
from program_search.primitives.cutting import drop_lines
from program_search.primitives.each_object import picture_of, recoloured
from program_search.primitives.growing import pad, stretch, turn
from program_search.primitives.steps import start_with
from program_search.primitives.summaries import one_colour
from program_search.values import Plane

Finish = tuple[Primitive, tuple[Node, ...]]
"""An operation on a plane, with its further arguments."""


class Pictures(dict[int, bool]):
    """For the number of an object, whether it is its output, but for a turn, a margin or its cells' size."""

    def __init__(self, inputs: Sequence[Plane], outputs: Sequence[Plane], values: Values) -> None:
        self.outputs, self.values = outputs, values
        colours = set(np.concatenate(outputs, None).tolist()) - {0}
        self.colour = colours.pop() if len(colours) == 1 else None
        """The outputs' only colour."""
        self._wanted = {
            Sprite.of(before): {
                self._essence(each(plane))
                for plane in (after, drop_lines(after, "doubles"))
                for each in TURNS.values()
            }
            for before, after in zip(inputs, outputs, strict=False)
        }
        self._essences: dict[Sprite, bytes] = {}

    def _essence(self, plane: Plane) -> bytes:
        plane = plane[box_of(plane) or ...]
        return bytes(plane.shape) + (plane > 0 if self.colour else plane).tobytes()

    def __missing__(self, number: int) -> bool:
        if (piece := self.values.of[number]) and piece.sprite not in self._essences:
            self._essences[piece.sprite] = self._essence(piece.picture)
            self.values.work += limits.ESSENCE
        self[number] = is_useful = bool(piece) and self._essences[piece.sprite] in self._wanted.get(
            piece.grid, ()
        )
        return is_useful


def built(terms: Terms, pictures: Pictures, sizes: Sequence[Node], most: int) -> Iterator[Expression]:
    """Steps that give every output. So many of the shortest objects that look like them are tried."""
    outputs, conditions = pictures.outputs, cache(lambda: Conditions(terms, limits.TERMS_COMPARED * most))
    examples = [n for n, objects in enumerate(terms.objects[: len(outputs)]) for _ in objects]

    def steps(plane: Expression, is_right: list[bool | None]) -> Iterator[Expression]:
        """`is_right` is None for a row that has no plane."""
        if not all(any(is_right[span]) for span in terms.shown):
            return
        if PIECE.name not in plane.names:
            yield call(start_with, plane)
            return
        good, bad = (
            sum(1 << row for row, each in enumerate(is_right) if each is wanted) for wanted in (True, False)
        )
        for rows, literals in conditions().best(good, bad, limits.LONGEST_PROGRAM):
            if not rows & bad and all((rows & good) % (1 << span.stop) >> span.start for span in terms.shown):
                yield conditions().loop(literals, [call(start_with, plane)])

    if all(each.min() == each.max() for each in outputs):
        for colour, size in product(terms.by_role["Colour"][:most], sizes[:1]):
            pairs = zip(terms.shown_values(colour), examples, strict=True)
            marks = [None if value is None else value == int(outputs[n][0, 0]) for value, n in pairs]
            yield from steps(call(one_colour, colour.expression, size.expression), marks)

    forms = (terms.piece, *terms.by_role["Object"])
    terms.values.work += len(forms) * (1 + terms.count // limits.ROWS_LOOKED_UP)
    alike = [
        each for each in forms if all(any(map(pictures.__getitem__, each.rows[span])) for span in terms.shown)
    ]
    for form in alike[:most]:
        if pictures.colour and any(
            each and each.sprite.colours != [pictures.colour] for each in terms.shown_values(form)
        ):
            form = terms.made(recoloured, original := form, terms.constant(COLOUR_CONSTANTS[pictures.colour]))
        else:
            original = form
        pieces, likely = (
            terms.shown_values(form),
            list(map(pictures.__getitem__, original.rows[: terms.count])),
        )
        for finishes in _finishes(sizes, len(terms.objects)):
            known: dict[tuple[Sprite, int], bool] = {}

            def is_right(row: int) -> bool:
                if likely[row] and (key := (pieces[row].sprite, n := examples[row])) not in known:
                    terms.values.work += limits.ESSENCE
                    known[key] = np.array_equal(_finished(pieces[row].picture, finishes, n), outputs[n])
                return likely[row] and known[pieces[row].sprite, examples[row]]

            if all(any(map(is_right, range(span.start, span.stop))) for span in terms.shown):
                plane = call(picture_of, form.expression)
                for operation, arguments in finishes:
                    plane = call(operation, plane, *(each.expression for each in arguments))
                yield from steps(plane, [piece and is_right(row) for row, piece in enumerate(pieces)])
                break


def _finishes(sizes: Sequence[Node], examples: int) -> list[list[Finish]]:
    """A turn or none, and then a change of size or none."""

    def words(operation: Primitive) -> list[Node]:
        choices = operation.slots[-1].choices
        return [Node(choice(each, choices), [each] * examples) for each in choices]

    turns: list[list[Finish]] = [[], *([(turn, (how,))] for how in words(turn))]
    resizings: list[list[Finish]] = [[]]
    for size in sizes[:1]:
        resizings += [[(stretch, (size,))], *([(pad, (size, at))] for at in words(pad))]
    return [first + second for first in turns for second in resizings]


def _finished(plane: Any, finishes: Sequence[Finish], example: int) -> Any:
    for operation, arguments in finishes:
        plane = operation(plane, *(each.values[example] for each in arguments))
    return plane
