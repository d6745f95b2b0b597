"""The page of one task under one method."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from arc_tasks import Answer, Grid, Prediction, Task, markup
from arclab.execution.lab import Lab
from arclab.execution.records import Run
from arclab.execution.result import Result
from arclab.pages import timeline
from arclab.pages.index import Entry
from arclab.pages.rendering import render

_MOST_RUNS, _MOST_FITS = 3, 8
"""Every seed votes. Only so many are shown at work, and so many with what they make of the demonstrations."""
_SHADES = [
    "#"
    + bytes(round(247 + (end - 247) * abs(level) / 8) for end in ((5, 48, 97), (153, 0, 31))[level > 0]).hex()
    for level in range(-8, 9)
]
"""From blue to red. Their number is odd, so that values near zero share one."""


@dataclass(frozen=True)
class Seed:
    run: Run
    share: float
    """Of the pooled vote."""
    guesses: Mapping[Answer, int]
    fit: Answer | None


def task_page(entry: Entry, result: Result, lab: Lab, answer: Answer | None) -> bytes:
    started = [(run, lab.records(run.spec)) for run in result.runs if run.status != "not started"]
    support = sum(run.prediction.support for run, _ in started) or 1
    seeds = [
        Seed(
            run,
            run.prediction.support / support,
            records.first_guesses(),
            records.fitted_demonstrations() if n < _MOST_FITS else None,
        )
        for n, (run, records) in enumerate(started)
    ]
    prediction, task = _with_first_steps(result.prediction, seeds), result.task
    truths = answer or [None] * len(task.test_inputs)
    guessed = {each for seed in seeds for each in seed.guesses}
    return render(
        "task.html",
        entry=entry,
        entry_json=vars(entry),
        result=result,
        task=task,
        prediction=prediction,
        answer=answer,
        truths=truths,
        ranks=prediction.ranks(answer) if answer else truths,
        guessed=[
            [*(each[test] for each in guessed)] if prediction.joint else {each[test] for each in guessed}
            for test in range(len(truths))
        ],
        examples=examples_of(task, truths),
        seeds=seeds,
        runs=[(run.spec.settings, run, records.details()) for run, records in started[:_MOST_RUNS]],
        timeline=timeline,
        shaded=_shaded,
    )


def examples_of(task: Task, truths: Iterable[Grid | None]) -> list[tuple[str, Grid, Grid | None]]:
    """Each one's title, input and output."""
    return [
        *((f"Demonstration {n}", e.input, e.output) for n, e in enumerate(task.demonstrations, 1)),
        *((f"Test {n}", *pair) for n, pair in enumerate(zip(task.test_inputs, truths, strict=True), 1)),
    ]


def _with_first_steps(prediction: Prediction, seeds: Sequence[Seed]) -> Prediction:
    """Each candidate says when any seed first guessed it, in place of evidence that a page can't use."""
    columns = []
    for test, ranked in enumerate(prediction.candidates):
        steps = sorted(
            (
                (step, seed.run.spec.settings.seed, each[test])
                for seed in seeds
                for each, step in seed.guesses.items()
            ),
            reverse=True,
        )
        first = {
            grid: {"first guessed": f"step {step:,}" + f" of seed {seed}" * (len(seeds) > 1)}
            for step, seed, grid in steps
        }
        columns.append(
            [
                replace(
                    each,
                    evidence={k: v for k, v in each.evidence.items() if k not in ("first_step", "primitives")}
                    | first.get(each.grid, {}),
                )
                for each in ranked
            ]
        )
    return replace(prediction, candidates=columns)


def _shaded(values: np.ndarray) -> str:
    return markup.image(((values + 1) / 2 * (len(_SHADES) - 1)).round().astype(int).tolist(), _SHADES)
