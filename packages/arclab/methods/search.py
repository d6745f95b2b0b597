"""The program search as a method. It is one step, and has no use for a seed.

Beside its answer, a run keeps `programs`: the best few, with the grid after each of their steps.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import program_search
from arc_tasks import Grid, Prediction, Task, code
from arc_tasks.settings import checked
from arclab.execution.details import Details, Trace
from arclab.execution.method import Cost, Learner, Method
from arclab.execution.records import Records, Run
from arclab.execution.store import Arrays, from_json_array, json_array
from arclab.execution.workers import Workers
from arclab.methods.traces import titled, trace_of
from program_search.native import library

_WORK = 0.6
"""The mean of a search at effort 1. An easy task takes far less."""
_TRACED = 3
"""The programs of the attempts are kept, and then the shortest others, up to so many."""


@dataclass(frozen=True, eq=False, kw_only=True)
class SearchRun(Run):
    uses: Mapping[Grid, list[str]]

    def primitives(self, answer: Grid) -> list[str]:
        """Those of all the exact programs that give this answer to the first test input."""
        return self.uses.get(answer, [])


class SearchRecords(Records["SearchMethod"]):
    def work(self, steps: int, prediction: Prediction) -> float:
        return float(prediction.evidence.get("work", 0))

    def whole(self) -> SearchRun:
        uses = from_json_array(self.folder.expect("programs")["uses"])
        return SearchRun(**vars(self.run()), uses={tuple(map(tuple, grid)): names for grid, names in uses})

    def details(self, prediction: Prediction | None = None) -> Details:
        """With a trace for each attempt of the prediction, which by default is the search's."""
        if not (record := self.folder.read("programs")):
            return Details(missing=["The steps of this run's programs aren't in the store."])
        stored = [Trace(**trace) for trace in from_json_array(record["json"])]
        programs, missing = titled(
            stored, prediction or self.run().prediction, self.task, self.method.primitives
        )
        return Details(programs=programs, missing=missing)


@checked
class SearchMethod(program_search.Settings, Method):
    """Has the fields of `program_search.Settings`."""

    steps: int = field(default=1, init=False)
    seed: int = field(default=0, init=False)

    version = (program_search.NUMERICS,)
    answers_early = False
    weight_name = "chance"
    records = SearchRecords

    def start(self, task: Task, device: str) -> Learner:
        return _Search(self, task)

    def cost(self, task: Task) -> Cost:
        return Cost(_WORK * self.effort, int(min(0.2 + 0.08 * self.effort, 2) * 1e9))

    def place(self, workers: Workers) -> tuple[dict[str, Any], str]:
        library()  # which refuses a build that is older than its source
        return {"primitives": tuple(str(Path(path).resolve()) for path in self.primitives)}, "cpu"

    def identity(self) -> dict[str, Any]:
        return super().identity() | {"primitives": [code.digest(Path(path)) for path in self.primitives]}


class _Search(Learner):
    def __init__(self, settings: program_search.Settings, task: Task) -> None:
        self.settings, self.task = settings, task

    def step(self) -> None:
        self.result = program_search.search(self.task, self.settings, cores=self.threads)

    def prediction(self) -> Prediction:
        """Each candidate also names the primitives of its program."""
        used = {str(program): " ".join(sorted(program.primitives)) for program in self.result.programs}
        prediction = self.result.prediction
        candidates = [
            [
                replace(c, evidence={**c.evidence, "primitives": used.get(str(c.evidence["program"]), "")})
                for c in ranked
            ]
            for ranked in prediction.candidates
        ]
        return Prediction(candidates, {**prediction.evidence, "work": self.result.work / 1e6})

    def records(self) -> Mapping[str, Arrays]:
        return {"programs": programs_record(self.task, self.result), **super().records()}


def programs_record(task: Task, result: program_search.Result) -> Arrays:
    programs = {str(program): program for program in result.programs}
    attempts = (c.evidence["program"] for ranked in result.prediction.candidates for c in ranked[:2])
    first = dict.fromkeys(text for text in map(str, attempts) if text in programs)
    traces = (trace_of(programs[text], task) for text in list(first | programs)[: max(len(first), _TRACED)])
    uses = [(grid, sorted(names)) for grid, names in result.uses.items()]
    return {
        "json": json_array([{"lines": each.lines, "grids": each.grids} for each in traces]),
        "uses": json_array(uses),
    }
