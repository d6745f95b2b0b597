"""A task as arrays, in each view that suits it."""

from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import chain
from typing import Any

import numpy as np

from arc_tasks import Task
from program_search import limits
from program_search.arrays import colour_counts
from program_search.expressions import INPUT, Call, Constant, Expression, block, call
from program_search.interpreter import Interpreter
from program_search.primitives import objects, views
from program_search.programs import Program
from program_search.values import NoValue, Plane, State

_VIEWS = (
    *map(call, (views.panel_view, views.wide_view, views.grain_view, views.weight_view)),
    *(call(views.downward_view, Constant("Colour", 0, colour)) for colour in range(1, 10)),
    call(views.rank_view),
)
"""Each lacks its steps."""
_SPLITS = tuple(
    call(views.box_view, call(cut, INPUT)) for cut in (objects.panels, objects.objects, objects.patches)
)
_SPLIT_VIEWS = tuple(map(call, (views.wide_view, views.weight_view, views.rank_view)))
"""For the parts of a split."""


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
        inside: list[State] = []
        for plane, output in zip(self.inputs, self.outputs, strict=False):
            states, back = _through(view, plane, output)
            if not (states and np.array_equal(back, output)):
                return None
            inside += states
        tests = [_through(view, plane, plane)[0] for plane in self.inputs[len(self.outputs) :]]
        if len(inside) > len(self.outputs):
            inside = list({_key([each.input, each.canvas]): each for each in inside}.values())
        inputs = [each.input for each in (*inside, *chain(*tests))]
        if not all(tests) or len(inputs) > max(limits.MOST_PARTS, len(self.inputs)):
            return None
        return Problem((*self.views, view), inputs, [each.canvas for each in inside])


def problems_of(task: Task, without: Collection[str], *, splits: bool) -> list[Problem]:
    """The task in each view that makes a difference. The first only makes the likeliest background black."""
    plain, problems = Problem.of(task), dict[object, Problem]()
    for colour in [0] if views.background_view.name in without else _backgrounds(plain):
        background = (
            call(views.background, INPUT, bits=0) if colour is None else Constant("Colour", 0, colour)
        )
        if problem := plain if colour == 0 else plain.seen_in(call(views.background_view, background)):
            problems.setdefault(_key(problem.inputs), problem)
    first = next(iter(problems.values()))
    for turned in _turned(first, without):
        problems.setdefault(_key(turned.inputs), turned)
    for split in (
        filter(None, (first.seen_in(view) for view in _SPLITS)) if splits and first.keeps_size else ()
    ):
        if (
            _holds_every_change(split, first)
            and len(split.outputs) > len(first.outputs)
            and _key(split.inputs) not in problems
        ):
            own = split.seen_in(call(views.background_view, call(views.background, INPUT, bits=0)))
            for each in filter(None, (split, own, *_turned(split, without, _SPLIT_VIEWS))):
                problems.setdefault(_key(each.inputs), each)
    return list(problems.values())


def _holds_every_change(split: Problem, whole: Problem) -> bool:
    pairs = zip(whole.inputs, whole.outputs, strict=False)
    return not any(
        _through(split.views[-1], before, before != after, np.zeros_like)[1].any() for before, after in pairs
    )


def _turned(problem: Problem, without: Collection[str], tried: Sequence[Call] = _VIEWS) -> Iterator[Problem]:
    """In each view that treats some inputs otherwise than others, or shrinks them."""
    for view in (view for view in tried if view.operation.name not in without):
        if (turned := problem.seen_in(view)) and (
            view.operation is views.panel_view or len({_effect(view, plane) for plane in problem.inputs}) > 1
        ):
            yield turned


def _through(
    view: Call, plane: Plane, canvas: Plane, change: Callable[[Plane], Plane] = np.copy
) -> tuple[list[State], Any]:
    """The states inside the view of this input, and the canvas as it comes out again after a change there."""
    seen: list[State] = []

    def note(state: State) -> State:
        seen.append(state)
        return replace(state, canvas=change(state.canvas))

    with suppress(NoValue):
        values = (Interpreter().value(each, {INPUT.name: plane}) for each in view.arguments)
        arguments = (getattr(each, "pieces", each) for each in values)
        if after := view.operation(State(plane, plane, canvas), *arguments, note):
            return seen, after.canvas
    return [], None


def _backgrounds(problem: Problem) -> list[int | None]:
    """The likeliest first. None stands for each input's commonest colour."""
    counts = np.array([colour_counts(plane) for plane in problem.inputs])
    commonest, shared = counts.argmax(1), int((counts.sum(0) * counts.all(0)).argmax())
    if (commonest == shared).mean() > 0.5 or (counts[:, 0].all() and not commonest.all() and not shared):
        return [shared, None, 0]
    return [None, 0]


def _key(planes: Sequence[Plane]) -> tuple[object, ...]:
    return tuple((plane.shape, plane.tobytes()) for plane in planes)


def _effect(view: Call, plane: Plane) -> bytes | None:
    """What the view of this input does to a fixed grid."""
    inside, _ = _through(view, plane, np.arange(10, dtype=np.int8).reshape(2, 5))
    return inside[0].canvas.tobytes() if inside else None
