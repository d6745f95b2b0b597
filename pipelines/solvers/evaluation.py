"""The ensemble, at its defaults, on one part of the evaluation sets. No solver may be tuned on these rows."""

import arc_tasks
from arc_tasks.settings import Positive
from arclab import Result
from arclab.methods import EnsembleMethod
from arclab.methods.ensemble.evidence import by_one_solver
from pipelines.blocks import Sample
from pipelines.tables import RESULTS, Row, write_table
from pipelines.tracked import TrackedLab


class Params(Sample):
    effort: Positive


def main(params: Params, lab: TrackedLab, part: str) -> None:
    split, tasks = params.parts[part].split, params.load(part)
    results = lab.solve(EnsembleMethod(effort=params.effort), list(tasks.values()))
    answers = arc_tasks.load_answers(split)
    rows = [{"split": split, **marks(result, answers[result.task.id])} for result in results]
    write_table("evaluation/runs", rows, part=part)
    attempts = {result.task.id: result.prediction.attempts for result in results}
    arc_tasks.write_submission(RESULTS / "evaluation" / "attempts" / f"{part}.json", attempts)


def marks(result: Result, answer: arc_tasks.Answer) -> Row:
    prediction = result.prediction
    row = {"task": result.task.id, "chance": prediction.evidence["chance"], "work": result.work}
    row |= {"solved": prediction.solves(answer), "first_attempt": prediction.solves(answer, within=1)}
    for solver in ("search", "network"):
        alone = by_one_solver(prediction, solver)
        row |= {
            f"{solver}_work": prediction.evidence[f"{solver} work"],
            f"{solver}_solved": alone.solves(answer),
            f"{solver}_first_attempt": alone.solves(answer, within=1),
        }
    return row
