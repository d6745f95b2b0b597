"""Outputs that are one object: cut out of the input, or laid out from a list."""

from collections.abc import Callable, Iterator, Sequence
from functools import cache, cached_property, partial
from itertools import islice, product
from typing import Any

import numpy as np

from program_search import limits
from program_search.arrays import TURNS, box_of
from program_search.by_objects.conditions import Conditions
from program_search.by_objects.terms import Term, Terms, Values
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
        self.outputs, self._values = outputs, values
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
        if (piece := self._values.of[number]) and piece.sprite not in self._essences:
            self._essences[piece.sprite] = self._essence(piece.picture)
            self._values.work += limits.ESSENCE
        self[number] = is_useful = bool(piece) and self._essences[piece.sprite] in self._wanted.get(
            piece.grid, ()
        )
        return is_useful


class Builder:
    """Finds steps that give every output."""

    def __init__(self, terms: Terms, pictures: Pictures, sizes: Sequence[Node], most: int) -> None:
        """So many of the shortest objects that look like the outputs are tried."""
        self.terms, self.pictures, self.sizes, self.most = terms, pictures, sizes[:1], most
        self._examples = [n for n, span in enumerate(terms.shown) for _ in range(span.start, span.stop)]

    def steps(self) -> Iterator[Expression]:
        terms, outputs = self.terms, self.pictures.outputs
        if all(each.min() == each.max() for each in outputs):
            for colour, size in product(terms.by_role["Colour"][: self.most], self.sizes):
                pairs = zip(terms.shown_values(colour), self._examples, strict=True)
                marks = [None if value is None else value == int(outputs[n][0, 0]) for value, n in pairs]
                yield from self._choosing(call(one_colour, colour.expression, size.expression), marks)
        forms = (terms.piece, *terms.by_role["Object"])
        terms.values.work += len(forms) * (1 + terms.count // limits.ROWS_LOOKED_UP)
        alike = (each for each in forms if self._is_in_each(self.pictures.__getitem__, each.rows))
        for form in islice(alike, self.most):
            yield from self._finishing(form)

    def _is_in_each(self, is_wanted: Callable[[Any], Any], rows: Sequence[Any]) -> bool:
        return all(any(map(is_wanted, rows[span])) for span in self.terms.shown)

    def _finishing(self, form: Term) -> Iterator[Expression]:
        terms, colour = self.terms, self.pictures.colour
        likely = list(map(self.pictures.__getitem__, form.rows[: terms.count]))
        if colour and any(each and each.sprite.colours != [colour] for each in terms.shown_values(form)):
            form = terms.made(recoloured, form, terms.constant(COLOUR_CONSTANTS[colour]))
        pieces = terms.shown_values(form)

        @cache
        def fits(sprite: Sprite, example: int, finishes: tuple[Finish, ...]) -> bool:
            terms.values.work += limits.ESSENCE
            plane = np.maximum(sprite.cells, 0)
            for operation, arguments in finishes:
                plane = operation(plane, *(each.values[example] for each in arguments))
            return np.array_equal(plane, self.pictures.outputs[example])

        def is_right(finishes: tuple[Finish, ...], row: int) -> bool:
            return likely[row] and fits(pieces[row].sprite, self._examples[row], finishes)

        for finishes in _finishes(self.sizes, len(terms.objects)):
            if self._is_in_each(partial(is_right, finishes), range(terms.count)):
                plane = call(picture_of, form.expression)
                for operation, arguments in finishes:
                    plane = call(operation, plane, *(each.expression for each in arguments))
                yield from self._choosing(
                    plane, [each and is_right(finishes, row) for row, each in enumerate(pieces)]
                )
                return

    def _choosing(self, plane: Expression, marks: list[bool | None]) -> Iterator[Expression]:
        """A mark says whether the plane is right for a row. It is None if the row has no plane."""
        if not self._is_in_each(bool, marks):
            return
        if PIECE.name not in plane.names:
            yield call(start_with, plane)
            return
        good, bad = (
            sum(1 << row for row, each in enumerate(marks) if each is wanted) for wanted in (True, False)
        )
        for rows, literals in self._conditions.best(good, bad, limits.LONGEST_PROGRAM):
            if not rows & bad and self._is_in_each(bool, [(rows & good) >> n & 1 for n in range(len(marks))]):
                yield self._conditions.loop(literals, [call(start_with, plane)])

    @cached_property
    def _conditions(self) -> Conditions:
        return Conditions(self.terms, limits.TERMS_COMPARED * self.most)


def _finishes(sizes: Sequence[Node], examples: int) -> list[tuple[Finish, ...]]:
    """A turn or none, and then a change of size or none."""

    def words(operation: Primitive) -> list[Node]:
        choices = operation.slots[-1].choices
        return [Node(choice(each, choices), [each] * examples) for each in choices]

    turns: list[Finish] = [(turn, (how,)) for how in words(turn)]
    resizings: list[Finish] = [(stretch, (size,)) for size in sizes]
    resizings += [(pad, (size, at)) for size in sizes for at in words(pad)]
    return [tuple(filter(None, both)) for both in product([None, *turns], [None, *resizings])]
