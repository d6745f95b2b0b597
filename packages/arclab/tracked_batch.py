"""What W&B hears of a lab's batch while it runs: each run's curves, and each method's score.

The lab's own process logs, at each save. So workers need no W&B, and one that dies loses nothing.
"""

import math
import os
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import arc_tasks
from arc_tasks import Answer, Answers
from arclab.execution.lab import Lab
from arclab.execution.records import Run
from arclab.execution.result import Result
from arclab.execution.spec import RunSpec
from arclab.execution.store import key_of
from arclab.tracking import STEP, TrackedRun, Tracker

_MOST_POINTS, _LEAST_STEPS = 100, 5
"""Of a curve, and of those whose mean is a point. One for each step would cost a tenth of a small one."""
_MOST_OPEN = 200
"""Each holds files open, and under a time limit a whole batch is unfinished at once."""


Conclusion = tuple[Mapping[str, Any], Mapping[str, Path]]
"""A finished run's summary, and its pictures."""


class Curves:
    """A W&B run for each run that has curves. Make it before the batch starts."""

    def __init__(
        self, tracker: Tracker, lab: Lab, results: Sequence[Result], conclude: Callable[[Run], Conclusion]
    ) -> None:
        self.tracker, self.lab, self.results, self.conclude = tracker, lab, results, conclude
        runs = [run for result in results for run in result.runs]
        self._new = {run.key for run in runs if not lab.store.run(run.key).path.is_dir()}
        self._first = next((run for run in runs if not run.finished), None)
        self._seen: dict[tuple[str, str], tuple[int, bool]] = {}
        self._tracked: dict[str, TrackedRun] = {}
        """By key, with the latest to be used last."""

    def watch(self, changed: Sequence[Result]) -> None:
        with self.tracker.guard():
            if not changed and self._first and self.tracker.enabled:
                if self.lab.records(self._first.spec).curves():
                    _logger_type()  # so that Lightning loads while the workers start
                self._first = None
            for run in (run for result in changed for run in result.runs if self.tracker.enabled):
                if self._seen.get(run.spec.request, (0, False)) != (state := (run.steps, run.finished)):
                    self._seen[run.spec.request] = state
                    self._catch_up(run)

    def close(self, *, interrupted: bool = False) -> None:
        """Unless it was interrupted, it first logs what W&B lacks of the runs that were in the store."""
        self.watch(() if interrupted else self.results)
        for tracked in self._tracked.values():
            tracked.close()
        self.tracker.wait()

    def _catch_up(self, run: Run) -> None:
        if not (curves := self.lab.records(run.spec).curves()):
            return
        tracked = self._tracked.pop(run.key) if run.key in self._tracked else self._start(run)
        self._tracked[run.key] = tracked
        for idle in [each for each in self._tracked.values() if each.is_open][:-_MOST_OPEN]:
            idle.close()
        made = min(map(len, curves.values()))
        every = max(math.ceil(run.spec.settings.steps / _MOST_POINTS), _LEAST_STEPS)
        for start in range(tracked.steps, made if run.finished else made - every + 1, every):
            end = min(start + every, made)
            means = {name: float(curve[start:end].mean()) for name, curve in curves.items()}
            _logger_type()(tracked).log_metrics(means, end - 1)
        if run.finished and tracked.steps == made and not tracked.has_ended:
            summary, pictures = self.conclude(run)
            tracked.finish({"status": run.status, **run.prediction.evidence, **summary}, pictures)

    def _start(self, run: Run) -> TrackedRun:
        id, key = run.spec.task.id, f"{self.lab.store.folder.name}/{run.key}"
        config = {"task": id, "store_key": run.key, **_settings(run.spec)}
        return TrackedRun(self.tracker, f"{id}-{run.key[:8]}", config, key=key, anew=run.key in self._new)


class Score:
    """A W&B run for one method's results: the tasks solved so far, then the totals and a table of tasks."""

    def __init__(
        self,
        tracker: Tracker,
        lab: Lab,
        results: Sequence[Result],
        answers: Answers,
        *,
        sources: Sequence[str],
        trial: bool = False,
    ) -> None:
        self.tracker, self.results, self.answers = tracker, results, answers
        spec, seeds = results[0].runs[0].spec, len(results[0].runs)
        config = {**_settings(spec), "seeds": seeds, "sources": list(sources), "tasks": len(results)}
        place = [lab.store.folder.name, tracker.group, os.environ.get("DVC_EXP_NAME")]
        key = key_of({"batch": batch_key(results), "place": place})
        name, anew = f"{spec.settings.name()}-{key[:8]}", all(r.status == "not started" for r in results)
        self._run = TrackedRun(tracker, name, config, key=key, kind="score", anew=anew, trial=trial)
        self._is_logged = self._run.has_ended and all(result.finished for result in results)
        self._solved: dict[Result, bool | None] = dict.fromkeys(results)
        """None until it is finished."""
        self._count(results)

    def watch(self, changed: Sequence[Result]) -> None:
        if ended := [each for each in changed if each.finished and self._solved.get(each, True) is None]:
            self._count(ended)

    def close(self, pictures: Callable[[Result], Path], shown: Sequence[Result]) -> None:
        """Only the results that are `shown` get a row."""
        with self.tracker.guard():
            if self.tracker.enabled and not self._is_logged:
                self._count(self.results)
                rows = [self._row(result, pictures(result)) for result in shown]
                ended = all(result.finished for result in self.results)
                self._run.finish(self._totals(), {"tasks": rows} if rows else {}, ended=ended)
        self._run.close()
        self.tracker.wait()

    def _count(self, results: Sequence[Result]) -> None:
        for result in (result for result in results if result.finished):
            self._solved[result] = _verdict(result, self.answers.get(result.task.id)) == "right"
        if not self._is_logged:
            marks = [mark for mark in self._solved.values() if mark is not None]
            solved = {"solved": sum(marks)} if self.answers else {}
            self._run.log({"finished": len(marks), **solved, STEP: self._run.steps})

    def _totals(self) -> dict[str, float]:
        """An unfinished task counts with its answer so far, as it does in a submission."""
        totals = {
            "failed": sum(bool(r.error) for r in self.results),
            "work": sum(r.work for r in self.results),
        }
        attempts = {result.task.id: result.prediction.attempts for result in self.results}
        if answers := {id: self.answers[id] for id in attempts if id in self.answers}:
            scores = arc_tasks.score(attempts, answers)
            solved = round(scores.all_outputs * len(answers))
            totals |= {"score": scores.per_task, "solved": solved, "with_answers": len(answers)}
        return totals

    def _row(self, result: Result, picture: Path) -> dict[str, Any]:
        attempts = result.prediction.candidates[0][:2]
        programs = [each.evidence.get("program") for each in attempts]
        return {
            "task": result.task.id,
            "verdict": _verdict(result, self.answers.get(result.task.id)),
            "picture": picture if picture.exists() else None,
            "program": programs[0],
            "second program": programs[1] if programs[1:] else None,
            "weight": attempts[0].weight,
            "status": result.status,
            "work": result.work,
        }


def batch_key(results: Sequence[Result]) -> str:
    """The same whenever the same runs are asked for."""
    return key_of({"runs": [run.spec.request for result in results for run in result.runs]})


def _verdict(result: Result, answer: Answer | None) -> str:
    if answer is None:
        return "unknown"
    right = [truth in pair for truth, pair in zip(answer, result.prediction.attempts, strict=True)]
    return "right" if all(right) else "partly right" if any(right) else "wrong"


def _settings(spec: RunSpec) -> dict[str, Any]:
    return {"method": spec.settings.name(), "device": spec.device, **spec.settings.settings()}


def _logger_type() -> Any:
    from arclab.tracked_logger import TrackedLogger

    return TrackedLogger
