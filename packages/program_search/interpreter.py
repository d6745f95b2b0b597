"""Runs a program's tree."""

from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np

from arc_tasks.errors import shorten
from program_search import limits
from program_search.expressions import Call, Constant, Expression, Function, Variable
from program_search.language import Slot
from program_search.regions import Objects
from program_search.twins import apply
from program_search.values import MAX_SIDE, NotFound, NoValue, Plane, State

Variables = Mapping[str, Any]


class Interpreter:
    """Programs that it runs share the values that they have in common."""

    def __init__(self) -> None:
        self.work = 0
        """In about microseconds."""
        self.canvases: dict[int, Plane] = {}
        """Of the last run: the canvas after each line that ran, counted from 0."""
        self._most_work = limits.PROGRAM_WORK
        self._values: dict[tuple[Any, ...], Any] = {}
        self._planes: dict[tuple[Any, ...], Plane] = {}

    def run(self, steps: Expression, state: State) -> Plane:
        self._most_work, self.canvases = self.work + limits.PROGRAM_WORK, {}
        return self._block(steps, {}, 0, state).canvas

    def _block(self, steps: Expression, variables: Variables, line: int | None, state: State) -> State:
        """`line` is that of its first step, or None if it shares a line."""
        self._spend(1, state.canvas.size)
        if line:
            self.canvases[line - 1] = state.canvas
        for step in steps.parts:
            own = {**variables, "input": self._shared(state.input), "grid": self._shared(state.grid)}
            try:
                state = self._call(step, own, line, state)
            except NoValue as fault:
                fault.line = line if fault.line is None else fault.line
                raise
            if line is not None:
                line += _height(step)
                self.canvases[line - 1] = state.canvas
        return state

    def value(self, expression: Expression, variables: Variables) -> Any:
        if isinstance(expression, Variable):
            return variables[expression.name]
        if isinstance(expression, Constant):
            return np.array(expression.value, np.int8) if expression.kind == "Plane" else expression.value
        used = [variables.get(name) for name in expression.names]
        if (key := (expression, *map(id, used))) not in self._values:
            value = self._call(expression, variables)
            if len(self._values) > limits.REMEMBERED:
                self._values.clear()
            self._values[key] = value, used  # which keeps their ids from being used again
        return self._values[key][0]

    def _call(self, call: Expression, variables: Variables, line: int | None = None, *state: State) -> Any:
        if not isinstance(call, Call):
            raise NoValue("? is a hole, which only a search can fill")
        operation = call.operation
        below = line + 1 if line is not None and operation.phrase.endswith(":") else None
        given = [
            self._argument(slot, each, variables, below)
            for slot, each in zip(operation.slots, call.arguments, strict=True)
        ]
        shapes = {shape for each in given if (shape := _shape(each))}
        cells = max(
            (rows * columns for rows, columns in shapes), default=state[0].canvas.size if state else 0
        )
        self._spend(
            operation.work
            + sum(
                each.count if isinstance(each, Objects) else len(each)
                for each in given
                if isinstance(each, Objects | tuple)
            ),
            cells,
        )
        value = apply(operation, [*state, *given]) if len(shapes) < 2 else None
        if value is None or not _is_within_limits(value.canvas if state else value):
            cause = ", since its grids differ in size" if len(shapes) > 1 else ""
            is_about_objects = any(
                each.kind in ("Object", "List") for part in call.parts for each in part.walk()
            )
            fault = (
                NotFound if (is_about_objects or call.kind == "Object") and not (cause or state) else NoValue
            )
            raise fault(f"`{shorten(str(call).splitlines()[0], 100)}` makes no sense here{cause}")
        return value

    def _argument(self, slot: Slot, argument: Expression, variables: Variables, line: int | None) -> Any:
        if isinstance(argument, Function):
            return partial(self._apply, argument, variables, line)
        if argument.kind == "Step":
            return partial(self._block, argument, variables, line)
        value = self.value(argument, variables)
        return value.pieces if isinstance(value, Objects) and "List" in slot.kinds else value

    def _apply(self, function: Function, variables: Variables, line: int | None, *given: Any) -> Any:
        [body], (*state, value) = function.arguments, given
        own = {**variables, function.variable.name: value}
        self._spend(1, 0)
        return self._block(body, own, line, *state) if state else self.value(body, own)

    def _shared(self, plane: Plane) -> Plane:
        if len(self._planes) > limits.REMEMBERED:
            self._planes.clear()
        return self._planes.setdefault((plane.shape, plane.tobytes()), plane)

    def _spend(self, work: int, cells: int) -> None:
        self.work += (work + limits.CALL_SHARE) * (1 + cells // limits.CELLS_RUN)
        if self.work > self._most_work:
            raise NoValue("the program was stopped at its limit of work")


def _height(step: Expression) -> int:
    """In lines."""
    if not (isinstance(step, Call) and step.operation.phrase.endswith(":")):
        return 1
    body = step.arguments[-1]
    return 2 + sum(map(_height, (body.arguments[0] if isinstance(body, Function) else body).parts))


def _shape(value: Any) -> tuple[int, ...]:
    return value.labels.shape if isinstance(value, Objects) else getattr(value, "shape", ())


def _is_within_limits(value: Any) -> bool:
    if isinstance(value, int):
        return abs(value) <= limits.LARGEST_NUMBER
    return all(0 < side <= MAX_SIDE for side in _shape(value))
