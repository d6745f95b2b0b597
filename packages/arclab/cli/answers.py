"""The files that `solve` writes. Answers to other tasks stay in them, each marked with its own method."""

import hashlib
import json
import sys
import time
from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any

import arc_tasks
from arc_tasks import file_name
from arc_tasks.drawing import new_figure
from arc_tasks.errors import counted
from arc_tasks.markup import share
from arc_tasks.submission import submission_text
from arclab.cli.messages import say, say_failures
from arclab.cli.output import OutputFolder
from arclab.cli.summary import attempt_weights
from arclab.execution.method import Method
from arclab.execution.result import Result
from program_search.programs import file_text

SUBMISSION, RESULTS = "submission.json", "results.json"
_SUBMISSION_SECONDS = 2
_CANDIDATES = 10
_PROGRAM_ENDINGS = (".arc", ".2.arc")


class AnswerFiles:
    def __init__(
        self, method: Method, results: Sequence[Result], out: OutputFolder, sources: list[str]
    ) -> None:
        self.method, self.results, self.out, self._sources = method, results, out, sources
        self._attempts = {result.task.id: result.prediction.attempts for result in results}
        self._undrawn, self._drawn = list(results), 0
        submission, earlier = out.read_json(SUBMISSION), self._earlier_results()
        out.prepare(SUBMISSION, RESULTS)
        for result in results:
            id = result.task.id
            if id in submission and (digest := earlier.get(id, {}).get("digest")) != result.task.digest:
                name = f"replaced/{file_name(id)}.{file_name(str(digest or 'earlier'))[:8]}.json"
                out.write(name, json.dumps({id: submission[id]}).encode())
            self._clear_programs(id, earlier.get(id, {}).get("candidates", [[]])[0])
            if self.picture(result).is_file():
                self.picture(result).unlink()
        self._write_results({})

    @cached_property
    def answers(self) -> arc_tasks.Answers:
        return answers_for(self.results, self._sources)

    def watch(self, changed: Sequence[Result]) -> None:
        """Keeps the submission on disk valid and recent. When nothing has changed, it draws a picture."""
        for result in changed:
            self._attempts[result.task.id], self._is_stale = result.prediction.attempts, True
        say_failures(changed)
        if self._is_stale and time.monotonic() >= self._written + _SUBMISSION_SECONDS:
            self._write_submission()
        if not changed and (ready := next((each for each in self._undrawn if each.finished), None)):
            self._draw(ready)
        elif not changed and "matplotlib" not in sys.modules:
            with suppress(Exception):
                new_figure()  # so that matplotlib loads while the first runs are at work

    def close(self, deadline: float) -> str:
        """Says what it wrote. Pictures that don't fit before the deadline are left out."""
        self._attempts = {result.task.id: result.prediction.attempts for result in self.results}
        self._write_submission()
        for result in self.results:
            for name, data in _files(result).items():
                self.out.write(name, data)
        others = self._write_results(self.answers)
        while self._undrawn and time.monotonic() < deadline:
            self._draw(self._undrawn[0])
        kept = f" They keep the answers to {counted(others, 'other task')}." if others else ""
        programs = sum(name.endswith(".arc") for result in self.results for name in _files(result))
        saved = f", {counted(programs, 'program')}" if programs else ""
        pictures = counted(self._drawn, "picture")
        return f"Wrote {self.out.path / SUBMISSION}, {RESULTS}{saved} and {pictures}.{kept}"

    def _clear_programs(self, id: str, earlier: Sequence[Any]) -> None:
        """One that the user has edited is set aside."""
        ours = {file_text(each["evidence"].get("program")).encode() for each in earlier}
        for path in (self.out.path / f"programs/{file_name(id)}{ending}" for ending in _PROGRAM_ENDINGS):
            if path.is_file():
                if (text := path.read_bytes()) not in ours:
                    name = f"replaced/{path.stem}.{hashlib.sha256(text).hexdigest()[:8]}.arc"
                    self.out.write(name, text)
                    say(f"{path} was edited, so it is kept as {self.out.path / name}")
                path.unlink()

    def _write_submission(self) -> dict[str, Any]:
        with self.out.lock:
            whole = self.out.read_json(SUBMISSION) | json.loads(submission_text(self._attempts))
            self.out.write(SUBMISSION, f"{json.dumps(whole, separators=(',', ':'))}\n".encode())
        self._written, self._is_stale = time.monotonic(), False
        return whole

    def _write_results(self, answers: arc_tasks.Answers) -> int:
        """Gives the number of tasks that are other commands'."""
        made_by = {"method": self.method.name(), "settings": self.method.settings()}
        ours = {r.task.id: made_by | _describe(r, answers.get(r.task.id)) for r in self.results}
        with self.out.lock:
            earlier, unknown = (
                self._earlier_results(),
                {"method": None, "settings": None, "status": "unknown"},
            )
            tasks = {id: ours.get(id) or earlier.get(id, unknown) for id in self._write_submission()}
            self.out.write_json(RESULTS, made_by | {"tasks": tasks})
        return len(tasks) - len(ours)

    def _earlier_results(self) -> dict[str, Any]:
        earlier = self.out.read_json(RESULTS, is_ours=True)
        made_by = {name: earlier.get(name) for name in ("method", "settings")}
        return {id: made_by | task for id, task in earlier.get("tasks", {}).items()}

    def picture(self, result: Result) -> Path:
        return self.out.path / f"{file_name(result.task.id)}.png"

    def _draw(self, result: Result) -> None:
        prediction, answer, captions = result.prediction, self.answers.get(result.task.id), []
        for test, ranked in enumerate(prediction.candidates):
            first, second = (
                ("" if answer is None else "right, " if grid == answer[test] else "wrong, ")
                + f"{self.method.weight_name} {share(weight)}"
                for grid, weight in zip(prediction.attempts[test], attempt_weights(ranked), strict=True)
            )
            captions.append((first, second))
        self._undrawn.remove(result)
        name = self.picture(result).name
        self._drawn += self.out.write_picture(
            name, lambda: arc_tasks.draw(result.task, prediction.attempts, captions=captions)
        )


def answers_for(results: Sequence[Result], sources: list[str]) -> arc_tasks.Answers:
    tests = {result.task.id: len(result.task.test_inputs) for result in results}
    known = arc_tasks.known_answers(sources, [result.task for result in results])
    return {id: grids for id, grids in known.items() if len(grids) == tests.get(id)}


def _files(result: Result) -> dict[str, bytes]:
    """Each run's own, and the programs of the attempts at the first test input."""
    name, attempts = file_name(result.task.id), result.prediction.candidates[0][:2]
    programs = (
        file_text(each.evidence["program"]).encode() for each in attempts if "program" in each.evidence
    )
    files = {
        f"programs/{name}{ending}": text for ending, text in zip(_PROGRAM_ENDINGS, programs, strict=False)
    }
    return files | {name + ending: data for run in result.runs for ending, data in run.files.items()}


def _describe(result: Result, answer: arc_tasks.Answer | None) -> dict[str, Any]:
    prediction = result.prediction
    return {
        "digest": result.task.digest,
        "status": result.status,
        "error": result.error and str(result.error),
        "solved": answer and prediction.solves(answer),
        "ranks": answer and prediction.ranks(answer),
        "cost": {"work": result.work, "cpu_seconds": result.cpu_seconds},
        "runs": [
            {
                "key": run.key,
                "seed": run.spec.settings.seed,
                "steps": run.steps,
                "evidence": run.prediction.evidence,
            }
            for run in result.runs
        ],
        "files": list(_files(result)),
        "candidates": prediction.best(_CANDIDATES).to_json()["candidates"],
    }
