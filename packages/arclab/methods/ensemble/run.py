"""The ensemble on one task: searches of growing effort, then conditioned runs in rounds.

All that it decides comes from the task's own evidence, so an answer doesn't depend on the rest of a batch.
"""

import gc
import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import program_search
from arc_tasks import Prediction, Task
from arclab.execution.method import Learner
from arclab.execution.store import Arrays, from_json_array, json_array
from arclab.methods.ensemble.evidence import joined
from arclab.methods.ensemble.settings import Settings
from arclab.methods.search import programs_record
from compressarc import conditioned
from compressarc.conditioned.sizes import output_sizes
from program_search.forms import for_each_example, turned_size

SEARCHES = (0.01, 0.1, 1.0)
"""Shares of the search's effort. The small ones give a task an answer early."""
ROUNDS = 17
_SURE, _UNSURE = 0.95, 0.55
"""Between these chances of the search, a task's share of the networks' budget grows from 0 to 1."""


@dataclass
class _Notes:
    """All that is known so far, as JSON, but for the weights of the run in training."""

    searched: Any = None
    hints: Any = ()
    sizes: Any = None
    search_work: float = 0.0
    ended_runs: list[Any] = field(default_factory=list)
    ended_steps: int = 0
    live_steps: int = 0


class EnsembleRun(Learner):
    def __init__(self, method: Settings, task: Task, device: str) -> None:
        self.method, self.task, self.device = method, task, device
        self.notes, self._form = _Notes(), method.search.form_of(task)
        self._live: Learner | None = None
        self._programs: dict[str, Arrays] = {}

    def advance(self, steps: int, until: float) -> None:
        super().advance(steps, until)
        if self.steps >= len(SEARCHES) and not self._steps_left(self._budget):
            self.steps = self.method.steps

    def step(self) -> None:
        if self.steps < len(SEARCHES):
            self._search(SEARCHES[self.steps])
        else:
            self._train(self._budget * (self.steps + 1 - len(SEARCHES)) // ROUNDS)

    def _search(self, share: float) -> None:
        settings, notes = self.method.search, self.notes
        settings = replace(settings, effort=share * settings.effort)
        result = program_search.search(self.task, settings, cores=self.threads)
        notes.searched, notes.search_work = result.votes.to_json(), notes.search_work + result.work / 1e6
        self._programs = {"programs": programs_record(self.task, result)}
        if self.method.hints:
            notes.hints = _hints(self.task, result)[: self.method.hints]
            # The solver's own rule is right a little more often, where it has one.
            notes.sizes = output_sizes(self.task) or [likely[0] for likely in result.sizes]

    def _train(self, steps: int) -> None:
        """Until the runs have made so many steps in all. One that hasn't settled is followed by a new one."""
        notes = self.notes
        while left := self._steps_left(steps):
            live = self._live = self._live or self._start_run()
            live.threads = self.threads
            live.advance(min(live.steps + left, conditioned.STEPS), math.inf)
            notes.live_steps, prediction = live.steps, live.prediction()
            if live.steps == conditioned.STEPS or prediction.evidence.get("settled"):
                notes.ended_runs.append(prediction.to_json())
                notes.ended_steps, notes.live_steps, self._live = notes.ended_steps + live.steps, 0, None
                del live
                gc.collect()  # Lightning holds it in reference cycles, and the collector can't see its size

    def _steps_left(self, steps: int) -> int:
        notes = self.notes
        if self.method.by_evidence and any(run["evidence"].get("settled") for run in notes.ended_runs):
            return 0
        return steps - notes.ended_steps - notes.live_steps

    def _start_run(self) -> Learner:
        network = self.method.network
        seed = 1000 * network.seed + len(self.notes.ended_runs)
        return replace(network, seed=seed).start(self._hinted, self.device)

    @cached_property
    def _hinted(self) -> Task:
        """In the search's form, so that the networks' answers also turn with the task."""
        form, notes = self._form, self.notes
        task = form.task(self.task)
        sizes = notes.sizes and [turned_size(size, form.symmetry) for size in notes.sizes]
        return conditioned.HintedTask(
            task.id,
            task.demonstrations,
            task.test_inputs,
            hints=tuple(for_each_example(grids, form) for grids in notes.hints),
            output_sizes=_tuples(sizes),
        )

    @cached_property
    def _step_work(self) -> float:
        return self.method.network.cost(self._hinted).work

    @cached_property
    def _budget(self) -> int:
        """In training steps. It is known once the searches are done."""
        share = doubt(Prediction.from_json(self.notes.searched)) if self.method.by_evidence else 1
        return self.method.training_steps(self._step_work, share)

    def prediction(self) -> Prediction:
        """Its candidates have their evidence, and are ranked when they are read."""
        notes = self.notes
        runs = [
            *map(Prediction.from_json, notes.ended_runs),
            *([self._live.prediction()] if self._live else []),
        ]
        steps = notes.ended_steps + notes.live_steps
        work = {"search work": notes.search_work, "network work": steps * self._step_work if steps else 0.0}
        runs = [each.changed(self._form.inverse.grid) for each in runs]
        return Prediction(joined(self.task, Prediction.from_json(notes.searched), runs), work)

    def records(self) -> Mapping[str, Arrays]:
        programs, self._programs = self._programs, {}
        return {**programs, **super().records()}

    def state(self) -> Arrays:
        live = (self._live and self._live.state()) or {}
        return {"notes": json_array(vars(self.notes))} | {f"run.{name}": live[name] for name in live}

    def load(self, state: Arrays) -> None:
        self.notes = _Notes(**from_json_array(state["notes"]))
        if self.notes.live_steps:
            self._live = self._start_run()
            self._live.steps = self.notes.live_steps
            self._live.load({name.removeprefix("run."): state[name] for name in state if name != "notes"})


def doubt(searched: Prediction) -> float:
    """From 0, where the search is nearly sure to have solved the task, to 1."""
    return min(max((_SURE - float(searched.evidence["chance"])) / (_SURE - _UNSURE), 0), 1)


def _hints(task: Task, result: program_search.Result) -> list[Any]:
    """A network would only copy a plane that has every output, and the search has given that answer."""
    outputs = tuple(each.output for each in task.demonstrations)
    inputs = tuple(each.input for each in task.demonstrations)
    return [plane.grids for plane in result.planes if plane.grids[: len(outputs)] not in (inputs, outputs)]


def _tuples(value: Any) -> Any:
    return tuple(map(_tuples, value)) if isinstance(value, list | tuple) else value
