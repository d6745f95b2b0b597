"""ARC's three scoring rules. Each takes *marks*: for every task, whether each test output is right."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import Any

from arc_tasks.checks import Grid, by_id, parse_answer
from arc_tasks.errors import InputError, counted, located, shorten
from arc_tasks.submission import parse_submission
from arc_tasks.task import Answers, Attempts, Submission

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


def _mark(attempts: Sequence[Attempts], answers: Sequence[Grid]) -> tuple[bool, ...]:
    """For each test output of one task, whether either attempt is exactly it."""
    if len(attempts) > len(answers):
        given, known = counted(len(attempts), "test"), counted(len(answers), "answer")
        raise InputError(f"the submission has attempts for {given}, but the task has {known}")
    right = [answer in pair for pair, answer in zip(attempts, answers, strict=False)]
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


def parse_answers(data: object) -> Answers:
    answers = {}
    for id, grids, place in by_id(data, "the answer key", "answers"):
        with located(place):
            answers[id] = parse_answer(grids)
    return answers


def mark_all(submission: Submission, answers: Answers) -> list[tuple[bool, ...]]:
    """The marks of every task that has answers, in their order."""
    marks = []
    for id, outputs in answers.items():
        with located(f"task {shorten(id)}"):
            marks.append(_mark(submission.get(id, ()), outputs))
    return marks


def score(submission: Mapping[str, Any], answers: Mapping[str, Any]) -> Scores:
    """Score a submission on every task that has answers. It takes all that `write_submission` takes.

    >>> one, two = ((1,),), ((2,),)
    >>> scores = score({"a": ((two, one), (one, one))}, {"a": (one, two)})
    >>> scores.per_output, scores.per_task, scores.all_outputs
    (0.5, 0.5, 0.0)
    """
    submission, answers = parse_submission(submission), parse_answers(answers)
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
        blank=tuple(id for id in answers if not all(map(all, submission.get(id, ())))),
    )
