"""The ensemble, at its defaults, on ConceptARC. No solver may be tuned on these rows."""

from pathlib import Path

import arc_tasks
from arc_tasks.errors import InputError
from arc_tasks.settings import Count, Positive
from arclab.methods import EnsembleMethod
from pipelines.blocks import Block
from pipelines.solvers.evaluation import marks
from pipelines.tables import RESULTS, write_table
from pipelines.tracked import TrackedLab

HOME = "https://github.com/victorvikram/ConceptARC"


class Params(Block):
    source: str
    """The folder of its tasks, which arclab doesn't hold."""
    tasks: Count
    """How many that must have."""
    effort: Positive


def main(params: Params, lab: TrackedLab) -> None:
    source = str(Path(params.source).expanduser())
    try:
        tasks, answers = arc_tasks.load_all(source), arc_tasks.load_answers(source)
        if len(tasks) != params.tasks:
            raise InputError(f"{source} has {len(tasks)} tasks, not {params.tasks}")
    except InputError as error:
        raise InputError(f"conceptarc.source must be the folder `corpus` of {HOME}: {error}") from None
    lab.hold_out("conceptarc", {task: answers[task.id] for task in tasks})
    results = lab.solve(EnsembleMethod(effort=params.effort), tasks)
    rows = [{"split": "conceptarc", **marks(result, answers[result.task.id])} for result in results]
    write_table("conceptarc/runs", rows)
    attempts = {result.task.id: result.prediction.attempts for result in results}
    arc_tasks.write_submission(RESULTS / "conceptarc" / "attempts.json", attempts)
