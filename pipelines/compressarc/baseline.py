"""B1: the published method on ARC-AGI-1, with another seed for each task."""

import json
import math
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from pydantic import Field

from arc_tasks import Answer
from arc_tasks.errors import counted
from arc_tasks.settings import Count, CountOrZero, Number
from arclab import RunSpec
from arclab.methods.compressarc_records import CompressARCRun
from compressarc import History, Settings
from pipelines.blocks import Block, Sample, Several, Share, own_seed
from pipelines.compressarc.measures import solves, summarise, truth_of
from pipelines.report.drawing import BLUE, GREY, label, panels
from pipelines.report.findings import Evidence, Finding, Plan, claim, some
from pipelines.report.sections import Content, figures_of, section
from pipelines.tables import Row, evaluation, training, write_table
from pipelines.tracked import TrackedLab

PUBLISHED = Path(__file__).parents[2] / "tests" / "reference" / "published_training.json"


class Params(Sample):
    seed: CountOrZero
    steps: Count
    milestones: Several[Count]
    eval_milestones: Several[Count] = (500, 1000, 1500)

    def model_post_init(self, _: object) -> None:
        super().model_post_init(_)
        for name, part in self.parts.items():
            if not part.split.startswith("arc1/"):
                raise ValueError(f"parts.{name}: the published result is on ARC-AGI-1, not {part.split}")


def main(params: Params, lab: TrackedLab, part: str) -> None:
    split, tasks = params.parts[part].split, params.load(part)
    specs = [RunSpec(task, Settings(seed=own_seed(task, params.seed))) for task in tasks.values()]
    runs = lab.run_all(specs, steps=params.steps)

    published = json.loads(PUBLISHED.read_bytes())
    solved = {*published["solved_by_attempt_1"], *published["solved_by_attempt_2"]}
    theirs = {task.id: task.id in solved for task in tasks.values() if split == "arc1/train"}
    rows = [
        {"split": split, "place": place, **summarise(run), "authors_solved": theirs.get(run.spec.task.id)}
        for place, run in zip(tasks, runs, strict=True)
    ]
    write_table("baseline/runs", rows, part=part)

    milestones = params.eval_milestones if split == "arc1/eval" else params.milestones
    steps = [*sorted(step for step in milestones if step < params.steps), params.steps]
    stops = [stopped_at(run, step, split) for run in runs for step in steps]
    write_table("baseline/milestones", stops, part=part)


def stopped_at(run: CompressARCRun, step: int, split: str) -> Row:
    """What the run's vote would have given, had it been this short."""
    task, history = run.spec.task, run.history.until(step)
    solved = solves(history.solution(task), truth_of(task))
    row = {"split": split, "task": task.id, "step": step, "diverged": history.diverged, "solved": solved}
    return row | {"rank": rank_of(truth_of(task), history)} if split == "arc1/eval" else row


def rank_of(truth: Answer, history: History) -> float:
    """The whole answer's place in the vote, counted from 1. It is infinite if no guess had it."""
    ranked = history.prediction(most=len(history.candidates) or 1).candidates
    answers = [tuple(candidate.grid for candidate in answer) for answer in zip(*ranked, strict=True)]
    return answers.index(truth) + 1 if truth in answers else math.inf


class SolveRates(Block):
    difference: Number
    train: Share
    eval: Share
    train_by_step: dict[int, Share]
    eval_by_step: dict[int, Share] = Field(default_factory=dict)
    eval_by_attempts: dict[int, Share] = Field(default_factory=dict)


@claim(
    "CompressARC solves ARC-AGI-1 tasks at its published rate",
    published="{train:.2%} of the training tasks solved, and {eval:.0%} of the evaluation tasks",
    measured="{train!i:.1%} of {train_tasks} training tasks solved. Of {eval_tasks} evaluation tasks it is "
    "{eval!i:.1%}. Over both, we differ from the authors by {difference!i:+.1p} points",
    rule="our solve rate minus the authors'",
    form="+.1p",
    units="tasks with a seed of their own",
    advice=(
        "Use the published rates as a baseline, and compare two methods only on the same tasks.",
        "Measure the baseline yourself, on the tasks that you compare on.",
    ),
)
def b1(evidence: Evidence, published: SolveRates, plan: Plan) -> Finding:
    runs, milestones = some(evidence["baseline/runs"]), evidence["baseline/milestones"]
    train, held_out = training(runs), evaluation(runs)
    rates = {"train": evidence.share(train.solved), "eval": evidence.share(held_out.solved)}
    expected = runs.authors_solved.astype(float).fillna(published.eval)  # known by task only for training
    ranks = final_ranks(evaluation(milestones))
    ours, theirs = train.solved, train.authors_solved.astype(bool)
    independent = runs.seed.drop_duplicates(keep=False)  # runs on one seed share its luck
    measured = {
        "difference": replace(evidence.gain(runs.solved - expected), n=len(independent)),
        **rates,
        **{f"{split}_tasks": rate.n for split, rate in rates.items()},
        "train_solved": ours.sum(),
        "eval_solved": held_out.solved.sum(),
        "authors_solved": theirs.sum(),
        **{
            f"{split}_at_{step}": evidence.share(solved)
            for split, rows in (("train", training(milestones)), ("eval", evaluation(milestones)))
            for step, solved in rows.groupby("step").solved
        },
        **{f"eval_within_{most}": evidence.share(ranks <= most) for most in published.eval_by_attempts},
        "agreement": evidence.share(ours == theirs),
        "only_we_solved": (ours & ~theirs).sum(),
        "only_authors_solved": (theirs & ~ours).sum(),
        "diverged": runs.diverged.sum(),
    }
    return plan.judge(measured)


def final_ranks(milestones: pd.DataFrame) -> pd.Series:
    """Each true answer's place in its run's last vote. None unless every run's table has that column."""
    ranks = milestones[milestones.step == milestones.step.max()].reindex(columns=["rank"])["rank"]
    return ranks if ranks.notna().all() else ranks.iloc[:0]


@section("Solve rate", "B1")
def solve_rate(evidence: Evidence) -> Content:
    runs, published = evidence["baseline/runs"], evidence.params.B1.published
    train = training(runs)
    theirs = train.authors_solved.astype(bool)

    figure, (left, right) = panels(2, height=4.8, sharey=True)
    draw_curves(left, evidence, "train", published.train_by_step)
    draw_curves(right, evidence, "eval", published.eval_by_step)
    left.plot(runs.steps.max(), theirs.mean(), "D", color="black", label="the authors, on the same tasks")
    left.set_ylim(bottom=0)
    label(left, counted(len(train), "training task"), "training steps", "share of tasks solved", percent="y")
    label(right, counted(len(runs) - len(train), "evaluation task"), "training steps")

    return Content(
        figure,
        f"CompressARC runs once on each of {len(train)} training and {len(runs) - len(train)} evaluation "
        f"tasks of ARC-AGI-1, for {runs.steps.max():,} steps. These are called the *ordinary* runs below.",
        headline="CompressARC solves {B1.train_solved} of {B1.train_tasks} training tasks here, and the "
        "authors solved {B1.authors_solved} of the same {B1.train_tasks}. It solves {B1.eval_solved} of "
        "{B1.eval_tasks} evaluation tasks ({B1.eval:.1%}).",
        findings="It agrees with the authors' own run, solved or not, on {B1.agreement!i:.0%} of the "
        "training tasks: {B1.only_we_solved} are solved only here, and {B1.only_authors_solved} only by the "
        "authors.",
        footnotes=[
            f"With {most} attempts it solves {{B1.eval_within_{most}!i:.1%}} of the evaluation tasks, "
            f"against a published {rate:.2%}."
            for most, rate in published.eval_by_attempts.items()
        ],
    )


def draw_curves(axes: Any, evidence: Evidence, split: str, published: Mapping[int, float]) -> None:
    """Our solve rate by step, on the tasks of `train` or `eval`, beside the published one."""
    figures, milestones = figures_of("B1"), evidence["baseline/milestones"]
    steps = sorted((training if split == "train" else evaluation)(milestones).step.unique())
    rates = [figures[f"{split}_at_{step}"] for step in steps]
    ends = np.reshape([figures[f"{split}_at_{step}.interval"] for step in steps], (-1, 2))
    axes.fill_between(steps, *ends.T, color=BLUE, alpha=0.15, linewidth=0)
    axes.plot(steps, rates, "o-", color=BLUE, label="here, with its interval")
    axes.plot(list(published), list(published.values()), "s--", color=GREY, label="the authors, on all tasks")
    axes.set_xlim(left=0)
