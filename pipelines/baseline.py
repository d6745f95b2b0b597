"""B1, D2 and C1: the published method, on seeded random samples of ARC-AGI-1."""

import json
import math
from pathlib import Path
from typing import TYPE_CHECKING

from arc_tasks import Answer
from arclab import Run, RunSpec
from compressarc import History, Settings, Solution
from pipelines.measures import solves, summarise, truth_of
from pipelines.params.baseline import BaselineParams
from pipelines.tables import Row, write_table

if TYPE_CHECKING:
    from pipelines.tracked import TrackedLab

PUBLISHED = Path(__file__).parents[1] / "tests" / "reference" / "published_training.json"


def main(params: BaselineParams, lab: "TrackedLab", part: str) -> None:
    split, tasks = params.parts[part].split, params.parts[part].load(params.sample_seed)
    specs = [RunSpec(task, Settings(seed=params.seed)) for task in tasks.values()]
    runs = lab.run_all(specs, steps=params.steps)

    published = json.loads(PUBLISHED.read_bytes())
    authors_solved = {*published["solved_by_attempt_1"], *published["solved_by_attempt_2"]}
    rows = [
        {
            "split": split,
            "place": place,
            **summarise(run),
            "authors_solved": run.spec.task.id in authors_solved if split == "arc1/train" else None,
        }
        for place, run in zip(tasks, runs, strict=True)
    ]
    write_table("baseline/runs", rows, part=part)

    milestones = params.eval_milestones if split == "arc1/eval" else params.milestones
    steps = [*sorted(step for step in milestones if step < params.steps), params.steps]
    stops = [stopped_at(run, step, split) for run in runs for step in steps]
    write_table("baseline/milestones", stops, part=part)


def stopped_at(run: Run, step: int, split: str) -> Row:
    """What the run's vote would have given, had it been this short."""
    task, history = run.spec.task, run.history.until(step)
    solved = solves(Solution.from_ballots(task, history.ballots()), truth_of(task))
    row = {"split": split, "task": task.id, "step": step, "diverged": history.diverged, "solved": solved}
    return row | {"rank": rank_of(truth_of(task), history)} if split == "arc1/eval" else row


def rank_of(truth: Answer, history: History) -> float:
    """The whole answer's place in the vote, counted from 1. It is infinite if no guess had it."""
    ranked = history.prediction(most=len(history.candidates)).candidates
    answers = [tuple(candidate.grid for candidate in answer) for answer in zip(*ranked, strict=True)]
    return answers.index(truth) + 1 if truth in answers else math.inf
