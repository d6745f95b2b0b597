"""Solves one puzzle with the ensemble, and prints a line of JSON after each step.

Its first line of input is the request. After the searches it waits, and a second line starts the networks.
"""

import json
import sys
from collections.abc import Iterator
from typing import Any

from arc_tasks import Candidate, Prediction
from arclab.execution.details import Trace
from arclab.methods.ensemble import EnsembleMethod, chance
from arclab.methods.ensemble.run import SEARCHES
from arclab.methods.traces import explained
from arclab.pages.rendering import render
from arclab.play.puzzles import Puzzle

_SHORT, _AS_SHORT = 35, 6
"""Two programs are rivals if both have at most so many bits, and differ by at most so many."""


def rivals(ranked: list[Candidate]) -> list[Candidate]:
    """Two answers of short programs that fit every demonstration, or none."""
    exact = sorted(
        (each for each in ranked if each.evidence.get("exact")), key=lambda each: int(each.evidence["bits"])
    )
    bits = [int(each.evidence["bits"]) for each in exact[:2]]
    return exact[:2] if len(bits) == 2 and bits[1] <= min(_SHORT, bits[0] + _AS_SHORT) else []


def _listed(candidate: Candidate) -> Trace:
    return explained(Trace(str(candidate.evidence["program"]).split("\n"), ()), "")


def _report(puzzle: Puzzle, prediction: Prediction) -> dict[str, Any]:
    tests = list(zip(puzzle.task.test_inputs, puzzle.truths, map(list, prediction.candidates), strict=True))
    html = render("attempts.html", tests=tests, rivals=rivals, listed=_listed).decode()
    return {"html": html, "program": prediction.candidates[0][0].evidence.get("program")}


def reports(request: dict[str, Any], orders: Iterator[str]) -> Iterator[dict[str, Any]]:
    puzzle, method = (
        Puzzle.of(request["task"]),
        EnsembleMethod(start_from=request["start"], by_evidence=False),
    )
    run = method.start(puzzle.task, "cpu")
    for step in range(1, method.steps + 1):
        run.step()
        run.steps = step
        is_search = step <= len(SEARCHES)
        done, total = (
            (step, len(SEARCHES)) if is_search else (step - len(SEARCHES), method.steps - len(SEARCHES))
        )
        stage = {"stage": "search" if is_search else "networks", "done": done, "total": total}
        yield stage | _report(puzzle, chance.ranked(run.prediction()))
        if step == len(SEARCHES) and not next(orders, ""):
            return


if __name__ == "__main__":
    for report in reports(json.loads(sys.stdin.readline()), sys.stdin):
        print(json.dumps(report), flush=True)
