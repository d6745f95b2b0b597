"""A task as arrays, in each view that suits it."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from arc_tasks import Task
from program_search import limits, prices
from program_search.arrays import colour_counts
from program_search.expressions import INPUT, Call, Constant, Expression, block, call
from program_search.interpreter import Interpreter
from program_search.primitives import views
from program_search.programs import Program
from program_search.values import Plane, State

_VIEWS = (
    *map(call, (views.panel_view, views.wide_view, views.grain_view, views.weight_view)),
    *(call(views.downward_view, Constant("Colour", 0, colour)) for colour in range(1, 10)),
    call(views.rank_view),
)
"""Each lacks its steps."""


@dataclass(frozen=True, eq=False)
class Problem:
    views: tuple[Call, ...]
    inputs: Sequence[Plane]
    """Of the demonstrations, and then of the tests."""
    outputs: Sequence[Plane]

    @classmethod
    def of(cls, task: Task) -> "Problem":
        inputs = [*(example.input for example in task.demonstrations), *task.test_inputs]
        outputs = [np.array(example.output, np.int8) for example in task.demonstrations]
        return cls((), [np.array(grid, np.int8) for grid in inputs], outputs)

    @property
    def shapes(self) -> tuple[tuple[int, ...], ...]:
        """Of the outputs."""
        return tuple(output.shape for output in self.outputs)

    @property
    def keeps_size(self) -> bool:
        return all(plane.shape == shape for plane, shape in zip(self.inputs, self.shapes, strict=False))

    @property
    def lost_colours(self) -> list[int]:
        """The colours that are in every input and in no output."""
        always = np.all([colour_counts(plane) for plane in self.inputs], 0)
        return np.flatnonzero(always & ~np.any([colour_counts(plane) for plane in self.outputs], 0)).tolist()

    def program(self, steps: Sequence[Expression]) -> Program:
        """The steps, inside the views."""
        for view in reversed(self.views):
            steps = [call(view.operation, *view.arguments, block(*steps))]
        return Program(block(*steps))

    def seen_in(self, view: Call) -> "Problem | None":
        """None if the view doesn't suit an input, or loses something of an output."""
        inputs, outputs = [], []
        for index, plane in enumerate(self.inputs):
            output = self.outputs[index] if index < len(self.outputs) else plane
            inside, back = _through(view, plane, output)
            if inside is None or (index < len(self.outputs) and not np.array_equal(back, output)):
                return None
            inputs.append(inside.input)
            outputs.append(inside.canvas)
        return Problem((*self.views, view), inputs, outputs[: len(self.outputs)])


def problems_of(task: Task, without: Collection[str]) -> list[Problem]:
    """The task in each view that makes a difference. The first only makes the likeliest background black."""
    plain, problems = Problem.of(task), dict[object, Problem]()
    for colour in _backgrounds(plain):
        if isinstance(colour, Constant) and not colour.value:
            problems.setdefault(_key(plain), plain)
        elif views.background_view.name not in without:
            swapped = plain.seen_in(call(views.background_view, colour))
            problems.setdefault(_key(swapped or plain), swapped or plain)
    first = next(iter(problems.values()))
    for view in (view for view in _VIEWS if view.operation.name not in without):
        turned = first.seen_in(view)
        if turned and (
            view.operation is views.panel_view or len({_effect(view, plane) for plane in first.inputs}) > 1
        ):
            problems.setdefault(_key(turned), turned)
    return list(problems.values())


def _through(view: Call, plane: Plane, canvas: Plane) -> tuple[State | None, Any]:
    """The state inside the view of this input, and the canvas as it comes out again."""
    seen: list[State] = []

    def note(state: State) -> State:
        seen.append(state)
        return state

    arguments = (Interpreter().value(each, {INPUT.name: plane}) for each in view.arguments)
    after = view.operation(State(plane, plane, canvas), *arguments, note)
    return (seen[0], after.canvas) if after else (None, None)


def _backgrounds(problem: Problem) -> list[Expression]:
    """The likeliest first. A colour may be the commonest in a small grid, and still be an object's."""
    counts = np.array([colour_counts(plane) for plane in problem.inputs])
    commonest, shared = counts.argmax(1), int((counts.sum(0) * counts.all(0)).argmax())
    most, black = counts.max(1), Constant("Colour", 0, 0)
    is_clear = np.mean((2 * most > counts.sum(1)) & (most >= counts[:, 0] + limits.BACKGROUND_LEAD)) >= 0.5
    bits = 0 if is_clear else prices.DOUBTFUL_BACKGROUND
    found: list[Expression] = [call(views.background, INPUT, bits=bits)]
    if (commonest == shared).mean() > 0.5 or (counts[:, 0].all() and not commonest.all() and not shared):
        found.insert(0, Constant("Colour", bits, shared))
    return [*found, black] if is_clear else [black, *found]


def _key(problem: Problem) -> tuple[object, ...]:
    return tuple((plane.shape, plane.tobytes()) for plane in problem.inputs)


def _effect(view: Call, plane: Plane) -> bytes | None:
    """What the view of this input does to a fixed grid."""
    inside, _ = _through(view, plane, np.arange(10, dtype=np.int8).reshape(2, 5))
    return inside.canvas.tobytes() if inside else None
