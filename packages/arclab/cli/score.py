"""`arclab score`."""

import json
from typing import Annotated

import typer

import arc_tasks
from arc_tasks.errors import counted, located, shorten
from arclab.cli.messages import say, show
from arclab.cli.options import TASK_HELP, JsonOption

_RULES = {
    "per_output": "of the test outputs are right",
    "per_task": "of a task's outputs are right, on average",
    "all_outputs": "of the tasks have every output right",
}
_NAMED = 5


def score(
    path: Annotated[
        str,
        typer.Argument(metavar="SUBMISSION", help="A submission.json, or the benchmarking harness's folder."),
    ],
    answers: Annotated[
        list[str], typer.Option(metavar="TASK...", help=f"{TASK_HELP} Or Kaggle's solutions file.")
    ],
    # An option takes one value, so those that follow it arrive as arguments.
    more_answers: Annotated[
        list[str] | None, typer.Argument(hidden=True, metavar="--answers TASK...")
    ] = None,
    as_json: JsonOption = False,
) -> None:
    """Score a submission by ARC's three rules."""
    try:
        submission = arc_tasks.read_submission(path)
    except arc_tasks.InputError as error:
        hint = "; this was read as the submission, which goes before --answers" if more_answers else ""
        raise arc_tasks.InputError(f"{error}{hint}") from None
    known = arc_tasks.load_answers([*answers, *(more_answers or [])])
    with located(path):
        scores = arc_tasks.score(submission, known)

    for ids, fault in (
        (scores.missing, "missing from the submission, counted as wrong"),
        (scores.incomplete, "with attempts for too few tests, the rest counted as wrong"),
        (scores.blank, "with an attempt that is empty, absent or no grid, counted as wrong"),
        (scores.extra, "without answers, not scored"),
    ):
        if ids:
            named = ", ".join(map(shorten, ids[:_NAMED])) + ", ..." * (len(ids) > _NAMED)
            say(f"warning: {counted(len(ids), 'task')} {fault}: {named}")
    if as_json:
        show(json.dumps({rule: getattr(scores, rule) for rule in _RULES}))
    else:
        show(f"{counted(len(known), 'task')}, {counted(sum(map(len, known.values())), 'test output')}")
        for rule, meaning in _RULES.items():
            show(f"{rule:12}{getattr(scores, rule):8.2%} {meaning}")
