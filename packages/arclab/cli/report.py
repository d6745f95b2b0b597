"""What `solve` writes and prints of its results. The answer key meets only results that it is to mark."""

import math
import time
from collections.abc import Sequence
from functools import cached_property
from importlib import import_module
from pathlib import Path
from typing import Any

import arc_tasks
from arc_tasks import file_name
from arc_tasks.errors import counted, printable
from arc_tasks.markup import share
from arc_tasks.submission import submission_text
from arclab.cli.messages import percent, say_failure, show, show_table
from arclab.cli.output import OutputFolder
from arclab.execution.method import Method
from arclab.execution.result import Result
from arclab.execution.store import Store
from arclab.tracking import Record, Tracker

SUBMISSION, RESULTS = "submission.json", "results.json"
_SUBMISSION_SECONDS = 2
_CANDIDATES = 10
_MOST_EXPLAINED = 10
"""The programs of a larger batch are only in its results file."""
_TITLES = {
    "distinct": "distinct\nin 100",
    "chance": "chance\nright",
    "search work": "search\nwork",
    "network work": "network\nwork",
}


class Report:
    def __init__(
        self, method: Method, results: Sequence[Result], out: OutputFolder, sources: list[str]
    ) -> None:
        self.method, self.results, self.out, self._sources = method, results, out, sources
        self._attempts = {result.task.id: result.prediction.attempts for result in results}
        self._undrawn = list(results)
        self._write_submission()

    @cached_property
    def answers(self) -> arc_tasks.Answers:
        return answers_for(self.results, self._sources)

    def watch(self, changed: Sequence[Result]) -> None:
        """Keeps the submission on disk valid and recent. When nothing has changed, it draws a picture."""
        for result in changed:
            self._attempts[result.task.id], self._is_stale = result.prediction.attempts, True
            if result.error:
                say_failure(result)
        if self._is_stale and time.monotonic() >= self._written + _SUBMISSION_SECONDS:
            self._write_submission()
        if not changed:
            import_module("matplotlib.figure")  # while the first runs are at work
            if ready := next((each for each in self._undrawn if each.finished), None):
                self._draw(ready)

    def close(self, deadline: float) -> None:
        """Pictures that don't fit before the deadline are left out."""
        self._write_submission()
        for result in self.results:
            for ending, data in (file for run in result.runs for file in run.files.items()):
                self.out.write(file_name(result.task.id) + ending, data)
        tasks = {result.task.id: self._describe(result) for result in self.results}
        self.out.write_json(
            RESULTS, {"method": self.method.name(), "settings": self.method.settings(), "tasks": tasks}
        )
        while self._undrawn and time.monotonic() < deadline:
            self._draw(self._undrawn[0])

        show_table([self._row(result) for result in self.results], words=2)
        for result in self.results if len(self.results) <= _MOST_EXPLAINED else ():
            if "program" in (evidence := result.prediction.candidates[0][0].evidence):
                doubt = (
                    ""
                    if evidence.get("exact", True)
                    else " is a guess, as its program gets demonstrations wrong"
                )
                lines = [
                    f"The first attempt at {result.task.id}{doubt}:",
                    *str(evidence["program"]).splitlines(),
                ]
                show("\n" + "\n  ".join(map(printable, lines)))
        marks = [task["solved"] for task in tasks.values() if task["solved"] is not None]
        pictures = counted(len(self.results) - len(self._undrawn), "picture")
        show(f"\nSolved {sum(marks)} of {counted(len(marks), 'task')} with known answers." if marks else "")
        show(f"Wrote {self.out.path / SUBMISSION}, {RESULTS} and {pictures}.", as_one_line=True)

    def log(self, store: Store) -> None:
        """Each finished run, to W&B."""
        tracker = Tracker(store.folder, group="solve")
        for result in self.results:
            id, picture = result.task.id, self._picture(result)
            for job, run in zip(result.jobs, result.runs, strict=True):
                solved = {"solved": run.prediction.solves(self.answers[id])} if id in self.answers else {}
                if run.finished:
                    record = Record(
                        key=repr(job.request),
                        name=f"{id}-{job.key[:8]}",
                        config={"task": id, "method": job.method.name(), **job.method.settings()},
                        curves=job.records(store).curves(),
                        summary={"status": run.status, **run.prediction.evidence, **solved},
                        pictures={"picture": picture} if picture.exists() else {},
                    )
                    tracker.log(record)

    def _write_submission(self) -> None:
        self.out.write(SUBMISSION, f"{submission_text(self._attempts)}\n".encode())
        self._written, self._is_stale = time.monotonic(), False

    def _picture(self, result: Result) -> Path:
        return self.out.path / f"{file_name(result.task.id)}.png"

    def _draw(self, result: Result) -> None:
        prediction, answer = result.prediction, self.answers.get(result.task.id)
        captions = []
        for test, ranked in enumerate(prediction.candidates):
            first, second = (
                ("" if answer is None else "right, " if candidate.grid == answer[test] else "wrong, ")
                + f"{self.method.weight_name} {share(weight)}"
                for candidate, weight in zip((ranked[0], ranked[:2][-1]), _weights(ranked), strict=True)
            )
            captions.append((first, second))
        figure = arc_tasks.draw(result.task, prediction.attempts, captions=captions)
        self.out.write_picture(self._picture(result).name, figure)
        self._undrawn.remove(result)

    def _describe(self, result: Result) -> dict[str, Any]:
        prediction, answer = result.prediction, self.answers.get(result.task.id)
        return {
            "status": result.status,
            "error": result.error and str(result.error),
            "solved": answer and prediction.solves(answer),
            "ranks": answer and prediction.ranks(answer),
            "cost": {"work": result.work, "cpu_seconds": result.cpu_seconds},
            "runs": [
                {
                    "key": job.key,
                    "seed": job.method.seed,
                    "steps": run.steps,
                    "evidence": run.prediction.evidence,
                }
                for job, run in zip(result.jobs, result.runs, strict=True)
            ],
            "candidates": prediction.best(_CANDIDATES).to_json()["candidates"],
        }

    def _row(self, result: Result) -> dict[str, str]:
        prediction, runs = result.prediction, result.runs
        row = {"task": result.task.id, "status": result.status, "steps": _span([run.steps for run in runs])}
        columns = prediction.candidates[:1] if prediction.joint else prediction.candidates
        for attempt, weights in enumerate(zip(*map(_weights, columns), strict=True), 1):
            row[f"attempt {attempt}\n{self.method.weight_name}"] = (
                share(math.prod(weights)) if prediction.support else "-"
            )
        for name in dict.fromkeys(name for run in runs for name in run.prediction.evidence):
            values = [run.prediction.evidence[name] for run in runs if name in run.prediction.evidence]
            if name != "chance":
                row[_TITLES.get(name, name)] = _span(values)
            elif len(runs) == 1:  # it was fitted on single runs
                row[_TITLES[name]] = percent(float(values[0]))
        if answer := self.answers.get(result.task.id):
            right = sum(rank is not None and rank <= 2 for rank in prediction.ranks(answer))
            row["right"] = "yes" if right == len(answer) else f"{right} of {len(answer)}" if right else "no"
        return row


def answers_for(results: Sequence[Result], sources: list[str]) -> arc_tasks.Answers:
    tests = {result.task.id: len(result.task.test_inputs) for result in results}
    return {
        id: grids for id, grids in arc_tasks.known_answers(sources).items() if len(grids) == tests.get(id)
    }


def _weights(ranked: Sequence[arc_tasks.Candidate]) -> tuple[float, float]:
    return ranked[0].weight, ranked[1].weight if len(ranked) > 1 else 0.0


def _span(values: Sequence[Any]) -> str:
    """The least and the most over a task's seeds."""
    ordered = sorted(set(values))
    if isinstance(ordered[0], bool):
        return "-".join("yes" if value else "no" for value in ordered)
    formats = {int: ",", float: ".3g"}
    return "-".join(format(v, formats.get(type(v), "")) for v in ordered[:1] + ordered[1:][-1:])
