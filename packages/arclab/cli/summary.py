"""What `solve` prints of its results."""

import math
from collections.abc import Sequence
from typing import Any

from arc_tasks import Answer, Answers, Candidate
from arc_tasks.errors import counted, printable
from arc_tasks.markup import share
from arclab.cli.messages import show, show_table
from arclab.execution.method import Method
from arclab.execution.result import Result

_MOST_EXPLAINED = 10
"""The programs of a larger batch are only in its results file."""
_CHANCES = {"chance": "chance\nright"} | {f"attempt {n} chance": f"attempt {n}\nchance" for n in (1, 2)}
_TITLES = {"distinct": "distinct\nin 100", **_CHANCES}


def show_summary(method: Method, results: Sequence[Result], answers: Answers) -> None:
    show_table([_row(result, method.weight_name, answers.get(result.task.id)) for result in results], words=2)
    for result in results if len(results) <= _MOST_EXPLAINED else ():
        if "program" in (evidence := result.prediction.candidates[0][0].evidence):
            doubt = (
                "" if evidence.get("exact", True) else " is a guess, as its program gets demonstrations wrong"
            )
            lines = [f"The first attempt at {result.task.id}{doubt}:", *str(evidence["program"]).splitlines()]
            show("\n" + "\n  ".join(map(printable, lines)))
    marks = [r.prediction.solves(answers[r.task.id]) for r in results if r.task.id in answers]
    show(f"\nSolved {sum(marks)} of {counted(len(marks), 'task')} with known answers." if marks else "")


def attempt_weights(ranked: Sequence[Candidate]) -> tuple[float, float]:
    return ranked[0].weight, ranked[1].weight if len(ranked) > 1 else 0.0


def _row(result: Result, weight_name: str, answer: Answer | None) -> dict[str, str]:
    prediction, runs = result.prediction, result.runs
    row = {"task": result.task.id, "status": result.status, "steps": _span([run.steps for run in runs])}
    columns = prediction.candidates[:1] if prediction.joint else prediction.candidates
    for attempt, weights in enumerate(zip(*map(attempt_weights, columns), strict=True), 1):
        row[f"attempt {attempt}\n{weight_name}"] = share(math.prod(weights)) if prediction.support else "-"
    for name in dict.fromkeys(name for run in runs for name in run.prediction.evidence):
        values = [run.prediction.evidence[name] for run in runs if name in run.prediction.evidence]
        if not (is_chance := name in _CHANCES) or len(runs) == 1:  # a chance was fitted on single runs
            title = _TITLES.get(name) or name.replace(" ", "\n", 1)
            row[title] = _percent(float(values[0])) if is_chance else _span(values)
    if answer:
        right = sum(rank is not None and rank <= 2 for rank in prediction.ranks(answer))
        row["right"] = "yes" if right == len(answer) else f"{right} of {len(answer)}" if right else "no"
    return row


def _span(values: Sequence[Any]) -> str:
    """The least and the most over a task's seeds."""
    ordered = sorted(set(values))
    if isinstance(ordered[0], bool):
        return "yes" if all(values) else f"{sum(values)} of {len(values)}" if any(values) else "no"
    formats = {int: ",", float: ".3g"}
    return "-".join(format(v, formats.get(type(v), "")) for v in ordered[:1] + ordered[1:][-1:])


def _percent(chance: float) -> str:
    """Never rounded to a certainty.

    >>> [_percent(chance) for chance in (0.002, 0.75, 0.998)]
    ['<1%', '75%', '>99%']
    """
    return "<1%" if chance < 0.01 else ">99%" if chance > 0.99 else f"{chance:.0%}"
