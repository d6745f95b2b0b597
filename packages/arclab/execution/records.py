"""What a run keeps in its folder, and how far that says it is. A method may subclass `Records`.

state-N     all that is needed to go on from N steps
answer-N    the prediction after N steps, each time that the run was saved
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal

import numpy as np

from arc_tasks import InputError, Prediction, Task
from arc_tasks.checks import parse_grid
from arclab.execution.details import Details
from arclab.execution.store import Arrays, RunFolder, from_json_array, json_array

Status = Literal["not started", "stopped", "done", "diverged", "all black"]


@dataclass(frozen=True)
class Progress:
    steps: int
    status: Status
    prediction: Prediction
    files: Mapping[str, bytes] = field(default_factory=dict)
    """For the user's output folder, by the ending of their names."""
    work: float | None = None
    """Done so far, for a method whose steps don't all cost the same."""

    @property
    def finished(self) -> bool:
        return self.status not in ("not started", "stopped")


@dataclass(frozen=True)
class Save:
    """What a worker hands back to be stored."""

    steps: int
    records: Mapping[str, Arrays]
    state: Arrays | None
    cpu_seconds: float


class Records:
    def __init__(self, method: Any, task: Task, folder: RunFolder) -> None:
        self.method, self.task, self.folder = method, task, folder

    def progress(self) -> Progress:
        steps, record = self.folder.latest("answer", self.method.steps)
        if record is None:
            return Progress(0, "not started", Prediction.blank(self.task))
        return Progress(steps, "done" if steps == self.method.steps else "stopped", _prediction(record))

    def resume(self) -> tuple[int, Arrays | None]:
        """The state that an unfinished run goes on from, with its steps."""
        return self.folder.latest("state", self.method.steps)

    def next_stop(self, steps: int) -> int:
        """The step at which a run that has made so many is next saved, unless the clock comes first."""
        return min(1 << steps.bit_length(), self.method.steps)

    def write(self, save: Save, start: int) -> None:
        """Stores the steps since `start`. The state goes last, so that it is never ahead of a record."""
        for name, record in save.records.items():
            self.folder.write(name, record)
        goes_on = self.method.continues or save.steps < self.method.steps
        if save.state is not None and goes_on:
            self.folder.write(f"state-{save.steps}", save.state)
        states = self.folder.numbers("state")
        for steps in states[:-1] if goes_on else states:  # a longer run's stays
            if save.steps == self.method.steps or steps == start != save.steps:
                self.folder.remove(f"state-{steps}")

    def predictions(self) -> dict[int, Prediction]:
        """At some steps along the way, and at the last."""
        last = self.progress().steps
        steps = [n for n in self.folder.numbers("answer") if n == last or (n < last and n.bit_count() == 1)]
        return {n: _prediction(record) for n in steps if (record := self.folder.read(f"answer-{n}"))}

    def work(self, steps: int, prediction: Prediction) -> float:
        """What it took to reach one of those predictions."""
        return steps * self._step_work

    @cached_property
    def _step_work(self) -> float:
        return self.method.cost(self.task).work

    def curves(self) -> Mapping[str, np.ndarray]:
        """Of a finished run, for W&B and its page: each has a value for every step."""
        return {}

    def details(self) -> Details:
        """What the run's page shows besides its candidates."""
        progress = self.progress()
        along = self.predictions() | {progress.steps: progress.prediction}
        answers = {n: tuple(first for first, _ in along[n].attempts) for n in along if along[n].support}
        return Details(
            answers={"First attempt": answers} if len(answers) > 1 else {},
            charts={"Curves": curves} if progress.finished and (curves := self.curves()) else {},
        )


def prediction_record(prediction: Prediction) -> Arrays:
    """Grids may be lists or arrays here, and numbers NumPy's."""
    return {"json": json_array(prediction.to_json())}


def check_answers(save: Save, task: Task) -> None:
    """A wrong prediction is refused before it is stored, so that it can't spoil a submission."""
    if record := save.records.get(f"answer-{save.steps}"):
        columns = from_json_array(record["json"])["candidates"]
        if len(columns) != len(task.test_inputs) or not all(columns):
            raise InputError(f"a prediction needs candidates for each of {len(task.test_inputs)} test inputs")
        for candidate in (candidate for column in columns for candidate in column):
            parse_grid(candidate["grid"], "a candidate's grid")
            if not 0 <= candidate["weight"] <= 1:
                raise InputError(f"a candidate's weight must be from 0 to 1, not {candidate['weight']}")


def _prediction(record: Arrays) -> Prediction:
    return Prediction.from_json(from_json_array(record["json"]))
