"""What a run keeps in its folder, and the `Run` that is read from it. A method may subclass `Records`.

state-N     all that is needed to go on from N steps
answer-N    the prediction after N steps, each time that the run was saved
"""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Generic, Literal, TypeVar

import numpy as np

from arc_tasks import Answer, Prediction
from arclab.execution.details import Details
from arclab.execution.method import Method
from arclab.execution.spec import RunSpec
from arclab.execution.store import Arrays, RunFolder, from_json_array

Settings = TypeVar("Settings", bound=Method)
Status = Literal["not started", "stopped", "done", "diverged", "all black"]


@dataclass(frozen=True, eq=False, kw_only=True)
class Run:
    spec: RunSpec
    steps: int
    status: Status
    prediction: Prediction
    work: float = 0.0
    cpu_seconds: float | None = 0.0
    """What the steps took when they were made, if the store knows."""
    files: Mapping[str, bytes] = field(default_factory=dict)
    """For the user's output folder, by the ending of their names."""
    curves: Mapping[str, np.ndarray] = field(default_factory=dict)
    """From `Lab.run_all`. Each has a value for every step."""
    placed_on: str | None = None
    """In a function of `lab.map`, the device of its worker."""

    @property
    def key(self) -> str:
        return self.spec.key

    @property
    def finished(self) -> bool:
        return self.status not in ("not started", "stopped")


class Records(Generic[Settings]):
    """With `weights`, a run counts as finished only once its trained weights are stored too."""

    def __init__(self, spec: RunSpec, folder: RunFolder, *, weights: bool = False) -> None:
        self.spec, self.task, self.folder, self.needs_weights = spec, spec.task, folder, weights
        self.method: Settings = spec.settings

    def run(self) -> Run:
        """As far as it has come."""
        steps, record = self.folder.latest("answer", self.method.steps)
        if record is None:
            return self.at(0, "not started", Prediction.blank(self.task))
        return self.at(steps, "done" if steps == self.method.steps else "stopped", self.answer(record))

    def whole(self) -> Run:
        """A finished run, with all that the method stores of it."""
        return replace(self.run(), curves=self.curves())

    def at(self, steps: int, status: Status, prediction: Prediction) -> Run:
        about, work = self.folder.about(), self.work(steps, prediction)
        seconds = about["cpu_seconds"] * steps / about["steps_made"] if about.get("steps_made") else None
        seconds = seconds if steps else 0.0
        return Run(
            spec=self.spec, steps=steps, status=status, prediction=prediction, work=work, cpu_seconds=seconds
        )

    def answer(self, record: Arrays) -> Prediction:
        return Prediction.from_json(from_json_array(record["json"]))

    def work(self, steps: int, prediction: Prediction) -> float:
        return steps * self.spec.cost.work

    def resume(self) -> tuple[int, Arrays | None]:
        """The state that an unfinished run goes on from, with its steps."""
        return self.folder.latest("state", self.method.steps)

    def next_stop(self, steps: int) -> int:
        """The step at which a run that has made so many is next saved, unless the clock comes first."""
        return min(1 << steps.bit_length(), self.method.steps)

    def write(self, name: str, record: Arrays) -> None:
        self.folder.write(name, record)

    def predictions(self) -> dict[int, Prediction]:
        """At some steps along the way, and at the last."""
        run = self.run()
        along = (n for n in self.folder.numbers("answer") if n < run.steps and n.bit_count() == 1)
        found = {n: self.answer(record) for n in along if (record := self.folder.read(f"answer-{n}"))}
        return found | {run.steps: run.prediction}

    def curves(self) -> Mapping[str, np.ndarray]:
        """By name, a value for each step so far."""
        return {}

    def first_guesses(self) -> Mapping[Answer, int]:
        """Each answer that the run has guessed, with the step at which it first did, if the store knows."""
        return {}

    def fitted_demonstrations(self) -> Answer | None:
        """What the run makes of each demonstration's input, if it can still tell."""
        return None

    def details(self) -> Details:
        """What the run's page shows besides its candidates."""
        along = self.predictions()
        answers = {n: tuple(first for first, _ in along[n].attempts) for n in along if along[n].support}
        return Details(
            answers={"First attempt": answers} if len(answers) > 1 else {},
            charts={"Curves": curves} if self.run().finished and (curves := self.curves()) else {},
        )
