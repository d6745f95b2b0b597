"""The page of one task under one method."""

import numpy as np

from arc_tasks import Answer, markup
from arclab.execution.lab import Lab
from arclab.execution.result import Result
from arclab.pages import timeline
from arclab.pages.index import Entry
from arclab.pages.rendering import render

_MOST_RUNS = 3
"""Every seed votes, but only so many are shown at work."""
_GREYS = [f"#{level:02x}{level:02x}{level:02x}" for level in range(0, 256, 17)]


def task_page(entry: Entry, result: Result, lab: Lab, answer: Answer | None) -> bytes:
    started = [run for run in result.runs if run.status != "not started"]
    prediction, task = result.prediction, result.task
    truths = answer or [None] * len(task.test_inputs)
    return render(
        "task.html",
        entry=entry,
        entry_json=vars(entry),
        result=result,
        task=task,
        prediction=prediction,
        truths=truths,
        ranks=prediction.ranks(answer) if answer else truths,
        examples=[
            *((f"Demonstration {n}", e.input, e.output) for n, e in enumerate(task.demonstrations, 1)),
            *((f"Test {n + 1}", grid, truths[n]) for n, grid in enumerate(task.test_inputs)),
        ],
        started=len(started),
        runs=[(run.spec.settings, run, lab.records(run.spec).details()) for run in started[:_MOST_RUNS]],
        timeline=timeline,
        shaded=_shaded,
    )


def _shaded(values: np.ndarray) -> str:
    """-1 is black, and 1 is white."""
    return markup.image(((values + 1) / 2 * (len(_GREYS) - 1)).round().astype(int).tolist(), _GREYS)
