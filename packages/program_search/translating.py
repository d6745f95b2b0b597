"""Turns a result for a task's usual form into one for the task as it was given."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache
from itertools import islice, product
from operator import eq
from typing import Any

import numpy as np

from arc_tasks import Augmentation, Grid, Prediction, Task
from arc_tasks.augmentation import TRANSPOSE
from program_search import limits
from program_search.arrays import TURNS
from program_search.expressions import Call, Constant, Expression, block, call
from program_search.forms import for_each_example, turned, turned_size
from program_search.interpreter import Interpreter
from program_search.primitives import OPERATIONS, views
from program_search.primitives.each_object import picture_of
from program_search.primitives.growing import turn
from program_search.problems import Problem
from program_search.programs import Program, as_grid
from program_search.results import Hint, Result
from program_search.values import STEPS, Step

_PROBE = np.arange(9).reshape(3, 3)
_CORNERS = {"top-left": (-1, -1), "top-right": (-1, 1), "bottom-left": (1, -1), "bottom-right": (1, 1)}
_ACROSS = {"height": "width", "height_of": "width_of", "rows": "columns"}
_ACROSS |= {second: first for first, second in _ACROSS.items()}


def turned_back(result: Result, form: Augmentation, task: Task) -> Result:
    """`result` is for `form.task(task)`."""
    if form == Augmentation():
        return result
    back, interpreter = form.inverse, Interpreter()
    inputs = Problem.of(task).inputs
    attempts = {each.evidence["program"] for ranked in result.votes.candidates for each in ranked[:2]}

    @cache
    def translated(program: Program) -> Program:
        """The plainest wording that does the same on each of the task's inputs."""
        exact, *plainer = reversed(list(_wordings(program, form, is_shown=str(program) in attempts)))

        def outputs(each: Program) -> Iterator[Grid | None]:
            return (
                None if (output := each.run(plane, interpreter)) is None else as_grid(output)
                for plane in inputs
            )

        wanted = list(outputs(exact))
        return next((each for each in reversed(plainer) if all(map(eq, outputs(each), wanted))), exact)

    texts = {str(program): str(translated(program)) for program in result.programs}

    def prediction(found: Prediction) -> Prediction:
        columns = (
            [
                replace(
                    c, evidence={**c.evidence, "program": texts.get(text := str(c.evidence["program"]), text)}
                )
                for c in ranked
            ]
            for ranked in found.candidates
        )
        return replace(found, candidates=tuple(columns)).changed(back.grid)

    return replace(
        result,
        prediction=prediction(result.prediction),
        votes=prediction(result.votes),
        programs=tuple(dict.fromkeys(map(translated, result.programs))),
        sizes=tuple(tuple(turned_size(size, back.symmetry) for size in sizes) for sizes in result.sizes),
        planes=tuple(
            Hint(translated(each.program), for_each_example(each.grids, back)) for each in result.planes
        ),
        uses={back.grid(grid): names for grid, names in result.uses.items()},
    )


def _wordings(program: Program, form: Augmentation, *, is_shown: bool) -> Iterator[Program]:
    """With its own directions and colours changed, and then inside views. The last is always right."""
    back, steps = form.inverse, program.steps
    names = tuple((old, new) for old, new in enumerate(form.colours) if old != new)
    recoloured = _recoloured(steps, back.colours)
    if (plain := _turned(recoloured, back.symmetry)) is not None:
        yield Program(block(*plain.parts))
    yield Program(block(*recoloured.parts))
    if is_shown and form.symmetry and "picture_of" in program.operations:
        others = islice(_laid_out_otherwise(plain or recoloured), limits.WORDINGS)
        yield from (Program(block(*each.parts)) for each in others)
    how = _turn_named(turned(_PROBE, form.symmetry))
    for inner in (recoloured, _inside(views.renamed_view, "Recolouring", names, steps) if names else steps):
        yield Program(
            block(*(inner if how == "same" else _inside(views.turned_view, "Choice", how, inner)).parts)
        )


def _laid_out_otherwise(tree: Expression) -> Iterator[Expression]:
    """A layout starts at the top left, so its turned twin needs other choices, and another turn or none."""
    if not isinstance(tree, Call):
        yield from map(tree.with_parts, product(*map(_laid_out_otherwise, tree.parts)))
    elif tree.operation is turn:
        yield from _laid_out_otherwise(tree.parts[0])
    elif tree.operation is picture_of:
        for how, picture in product(TURNS, map(tree.with_parts, product(_laid_out_otherwise(tree.parts[0])))):
            yield picture if how == "same" else call(turn, picture, Constant("Choice", 0, how))
    else:
        options = (
            [Constant("Choice", part.bits, each) for each in slot.choices] or _laid_out_otherwise(part)
            for slot, part in zip(tree.operation.slots, tree.parts, strict=True)
        )
        yield from map(tree.with_parts, product(*options))


def _inside(view: Any, kind: str, value: Any, steps: Expression) -> Expression:
    return block(call(view, Constant(kind, 0, value), steps, bits=steps.bits))


def _recoloured(tree: Expression, colours: Sequence[int]) -> Expression:
    def cell(value: Any) -> Any:
        return colours[value] if isinstance(value, int) and value < len(colours) else value

    def picture(rows: Any) -> Any:
        return tuple(tuple(map(cell, row)) for row in rows)

    if not isinstance(tree, Constant):
        has_own_names = isinstance(tree, Call) and tree.operation is views.rank_view
        parts = tree.parts if has_own_names else tuple(_recoloured(each, colours) for each in tree.parts)
        match parts:
            case (Expression(kind="Colour") as key, Constant(kind="Outputs") as table):
                parts = key, replace(table, value=tuple((cell(colour), rows) for colour, rows in table.value))
        return tree.with_parts(parts)
    match tree.kind:
        case "Colour":
            return replace(tree, value=cell(tree.value))
        case "Plane" | "Stamp" | "Places" | "Recolouring":
            return replace(tree, value=picture(tree.value))
        case "Table":
            return replace(tree, value=tuple((key, cell(colour)) for key, colour in tree.value))
        case "MovesByColour":
            return replace(tree, value=tuple((cell(key), offset) for key, offset in tree.value))
        case "Outputs":
            return replace(tree, value=tuple((key, picture(rows)) for key, rows in tree.value))
    return tree


def _turned(tree: Expression, symmetry: int) -> Expression | None:
    """None if an operation lacks the direction that it would need."""
    if isinstance(tree, Constant):
        return replace(tree, value=_turned_value(tree.kind, tree.value, symmetry))
    parts = tuple(part for each in tree.parts if (part := _turned(each, symmetry)) is not None)
    if len(parts) < len(tree.parts):
        return None
    if not isinstance(tree, Call):
        return tree.with_parts(parts)
    if any(
        slot.choices and getattr(each, "value", None) not in slot.choices
        for slot, each in zip(tree.operation.slots, parts, strict=True)
    ):
        return None
    name = tree.operation.name
    if symmetry & TRANSPOSE:
        name, parts = _ACROSS.get(name, name), parts[:: -1 if name == "size" else 1]
    return call(OPERATIONS[name], *parts, bits=tree.bits)


def _turned_value(kind: str, value: Any, symmetry: int) -> Any:
    def picture(rows: Any) -> Any:
        return as_grid(turned(np.array(rows), symmetry)) if isinstance(rows, tuple) else rows

    match kind:
        case "Choice":
            return _turned_word(value, symmetry)
        case "Offset":
            return _turned_step(value, symmetry)
        case "MovesByColour" | "MovesByCount":
            return tuple((key, _turned_step(offset, symmetry)) for key, offset in value)
        case "Plane" | "Stamp":
            return picture(value)
        case "Turns":
            return tuple(tuple(_turned_word(each, symmetry) for each in row) for row in picture(value))
        case "Outputs":
            return tuple((picture(key), picture(rows)) for key, rows in value)
    return value


def _turned_step(step: Step, symmetry: int) -> Step:
    (row,), (column,) = (
        turned(_PROBE, symmetry) == _PROBE[1 + np.sign(step[0]), 1 + np.sign(step[1])]
    ).nonzero()
    down, right = map(abs, step[:: -1 if symmetry & TRANSPOSE else 1])
    return down * (int(row) - 1), right * (int(column) - 1)


def _turn_named(image: np.ndarray) -> str:
    return next(name for name, change in TURNS.items() if np.array_equal(change(_PROBE), image))


def _turned_word(word: Any, symmetry: int) -> Any:
    for steps in (STEPS, _CORNERS, {"falling": (1, 1), "rising": (1, -1)}):
        if word in steps:
            names = {
                (sign * down, sign * right): name for sign in (-1, 1) for name, (down, right) in steps.items()
            }
            return names[_turned_step(steps[word], symmetry)]
    how = str(word).removeprefix("turns-")
    if how in TURNS:
        undone = turned(_PROBE, Augmentation(symmetry=symmetry).inverse.symmetry)
        return str(word).removesuffix(how) + _turn_named(turned(TURNS[how](undone), symmetry))
    return _ACROSS.get(word, word) if symmetry & TRANSPOSE else word
