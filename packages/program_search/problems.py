"""A task as arrays, in each view that suits it."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from arc_tasks import Task
from program_search.arrays import colour_counts
from program_search.values import Plane
from program_search.views import PANELS, VIEWS, View, background_view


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

    @property
    def keeps_size(self) -> bool:
        return all(plane.shape == shape for plane, shape in zip(self.inputs, self.shapes, strict=False))

    @property
    def lost_colours(self) -> list[int]:
        """The colours that are in every input and in no output."""
        always = np.all([colour_counts(plane) for plane in self.inputs], 0)
        return np.flatnonzero(always & ~np.any([colour_counts(plane) for plane in self.outputs], 0)).tolist()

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


def problems_of(task: Task) -> list[Problem]:
    """The task in each view that makes a difference. The first only makes the likeliest background black."""
    plain = Problem.of(task)
    bases = [
        plain if colour == 0 else plain.seen_in(background_view(colour)) for colour in _backgrounds(plain)
    ]
    problems: dict[object, Problem] = {}
    for problem in filter(None, bases):
        problems.setdefault(_key(problem), problem)
    first = next(iter(problems.values()))
    for view in VIEWS:
        turned = first.seen_in(view)
        if turned and (view is PANELS or len({_effect(view, plane) for plane in first.inputs}) > 1):
            problems.setdefault(_key(turned), turned)
    return list(problems.values())


def _backgrounds(problem: Problem) -> list[int | None]:
    """The likeliest first. None stands for each input's commonest colour."""
    counts = np.array([colour_counts(plane) for plane in problem.inputs])
    commonest, shared = counts.argmax(1), int((counts.sum(0) * counts.all(0)).argmax())
    if (commonest == shared).mean() > 0.5 or (counts[:, 0].all() and not commonest.all() and not shared):
        return [shared, None, 0]
    return [None, 0]


def _key(problem: Problem) -> tuple[object, ...]:
    return tuple((plane.shape, plane.tobytes()) for plane in problem.inputs)


def _effect(view: View, plane: Plane) -> bytes:
    """What the view of this input does to a fixed grid."""
    changes = view.changes(plane)
    return np.asarray(changes and changes[0](np.arange(10, dtype=np.int8).reshape(2, 5))).tobytes()
