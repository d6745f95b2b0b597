"""A task as arrays, in each view that suits it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from arc_tasks import Task
from program_search.values import Plane
from program_search.views import BACKGROUND, VIEWS, View


@dataclass(frozen=True, eq=False)
class Problem:
    views: tuple[View, ...]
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

    def seen_in(self, view: View) -> "Problem | None":
        """None if the view doesn't suit an input, or loses something of an output."""
        inputs, outputs = [], []
        for index, plane in enumerate(self.inputs):
            if (changes := view.changes(plane)) is None or (seen := changes[0](plane)) is None:
                return None
            inputs.append(seen)
            if index < len(self.outputs):
                output = changes[0](self.outputs[index])
                if output is None or not np.array_equal(np.asarray(changes[1](output)), self.outputs[index]):
                    return None
                outputs.append(output)
        return Problem((*self.views, view), inputs, outputs)


def problems_of(task: Task) -> Iterator[Problem]:
    """The task as it is, and in each view that does more than rename directions in every example alike."""
    plain = Problem.of(task)
    yield plain
    base = plain.seen_in(BACKGROUND) or plain
    changed = sum(not np.array_equal(*pair) for pair in zip(base.inputs, plain.inputs, strict=True))
    if changed:
        yield base
    # Where black is in every input, it is more likely to be the background than a commoner colour is.
    if changed < len(plain.inputs) and not any(plane.all() for plane in plain.inputs):
        base = plain
    seen = {_key(base)}
    for view in VIEWS:
        if (problem := base.seen_in(view)) and _key(problem) not in seen:
            seen.add(_key(problem))
            if view.name == "panel_view" or len({_effect(view, plane) for plane in base.inputs}) > 1:
                yield problem


def _key(problem: Problem) -> tuple[object, ...]:
    return tuple((plane.shape, plane.tobytes()) for plane in problem.inputs)


def _effect(view: View, plane: Plane) -> bytes:
    """What the view of this input does to a fixed grid."""
    changes = view.changes(plane)
    return np.asarray(changes and changes[0](np.arange(10, dtype=np.int8).reshape(2, 5))).tobytes()
