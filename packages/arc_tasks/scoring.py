"""ARC's three scoring rules. Each takes *marks*: for every task, whether each test output is right."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean

from arc_tasks.checks import Grid
from arc_tasks.errors import InputError, counted, located, shorten
from arc_tasks.task import Attempts

Marks = Sequence[Sequence[bool]]


@dataclass(frozen=True)
class Scores:
    """A submission's score by each rule, from 0 to 1, and the ids that deserve a warning."""

    per_output: float
    per_task: float
    all_outputs: float
    missing: tuple[str, ...] = ()  # not in the submission, and counted as wrong
    incomplete: tuple[str, ...] = ()  # with attempts for too few tests; the rest are counted as wrong
    extra: tuple[str, ...] = ()  # without answers, and not scored
    blank: tuple[str, ...] = ()  # with an empty attempt, which is counted as wrong


def mark(attempts: Sequence[Attempts], answers: Sequence[Grid]) -> tuple[bool, ...]:
    """For each test output of one task, whether either attempt is exactly it."""
    if len(attempts) > len(answers):
        given, known = counted(len(attempts), "test"), counted(len(answers), "answer")
        raise InputError(f"the submission has attempts for {given}, but the task has {known}")
    right = [
        _grid(answer) in (_grid(first), _grid(second))
        for (first, second), answer in zip(attempts, answers, strict=False)
    ]
    return (*right, *[False] * (len(answers) - len(attempts)))


def per_output(marks: Marks) -> float:
    """The share of all test outputs that are right."""
    return fmean(right for task in marks for right in task)


def per_task(marks: Marks) -> float:
    """The mean over tasks of the share of a task's outputs that are right."""
    return fmean(fmean(task) for task in marks)


def all_outputs(marks: Marks) -> float:
    """The share of tasks with every output right."""
    return fmean(all(task) for task in marks)


def mark_all(
    submission: Mapping[str, Sequence[Attempts]], answers: Mapping[str, Sequence[Grid]]
) -> list[tuple[bool, ...]]:
    """The marks of every task that has answers, in their order."""
    marks = []
    for id, outputs in answers.items():
        with located(f"task {shorten(id)}"):
            if len(outputs) == 0:
                raise InputError("has no answers")
            marks.append(mark(submission.get(id, ()), outputs))
    return marks


def score(submission: Mapping[str, Sequence[Attempts]], answers: Mapping[str, Sequence[Grid]]) -> Scores:
    """Score a submission on every task that has answers.

    >>> one, two = ((1,),), ((2,),)
    >>> scores = score({"a": ((two, one), (one, one))}, {"a": (one, two)})
    >>> scores.per_output, scores.per_task, scores.all_outputs
    (0.5, 0.5, 0.0)
    """
    if not answers:
        raise InputError("there are no answers to score against")
    marks = mark_all(submission, answers)
    return Scores(
        per_output(marks),
        per_task(marks),
        all_outputs(marks),
        missing=tuple(id for id in answers if id not in submission),
        incomplete=tuple(id for id in answers if id in submission and len(submission[id]) < len(answers[id])),
        extra=tuple(id for id in submission if id not in answers),
        blank=tuple(
            id for id in answers if any(len(grid) == 0 for pair in submission.get(id, ()) for grid in pair)
        ),
    )


def _grid(rows: Sequence[Sequence[int]]) -> Grid:
    # A list never equals a tuple, which would mark a right answer wrong.
    return tuple(map(tuple, rows))
