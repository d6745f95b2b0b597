"""R1: six pairings of a head and a loss, on an automaton that is trained afresh for each task."""

from collections.abc import Iterable, Sequence
from dataclasses import asdict
from itertools import product
from statistics import fmean
from typing import Any

import numpy as np
import pandas as pd

import arc_tasks
from arc_tasks import Task
from arc_tasks.settings import Count, CountOrZero, Positive
from arclab import Lab, Run, RunSpec
from pipelines.blocks import Block, Several, own_seed
from pipelines.compressarc.measures import truth_of
from pipelines.losses.automaton import AutomatonMethod
from pipelines.report.drawing import GREY, estimates, label, panels
from pipelines.report.findings import Evidence, Finding, Plan, claim, some
from pipelines.report.sections import Content, number, section, side, table
from pipelines.tables import Row, write_table
from pipelines.tracked import TrackedLab

SPLIT = "arc1/train"
ACCURACIES = ("test_changed_cells", "test_grids", "demonstration_grids")


class Params(Block):
    sample_seed: CountOrZero
    tasks: Count
    search_tasks: Count
    learning_rates: Several[Positive]
    seeds: Count
    steps: Count


def main(params: Params, lab: TrackedLab) -> None:
    from grid_automaton import ARMS  # it imports torch, which only this stage should wait for

    def measure(name: str, trials: Iterable[tuple[Task, str, int, float]]) -> list[Row]:
        specs = [
            RunSpec(task, AutomatonMethod(arm=arm, seed=own_seed(task, repeat), learning_rate=rate))
            for task, arm, repeat, rate in trials
        ]
        write_table(name, rows := [judge(lab, run) for run in lab.run_all(specs, steps=params.steps)])
        return rows

    tasks, search_tasks = draw_tasks(params)
    search = measure("replica/search", product(search_tasks, ARMS, [0], params.learning_rates))
    rates = {arm: best_rate(search, arm) for arm in ARMS}
    measure("replica/runs", [(*each, rates[each[1]]) for each in product(tasks, ARMS, range(params.seeds))])


def draw_tasks(params: Params) -> tuple[list[Task], list[Task]]:
    """The first eligible tasks of a seeded order are compared on, and the last are searched on."""
    from grid_automaton import is_eligible

    order = arc_tasks.sample(SPLIT, len(arc_tasks.load_all([SPLIT])), params.sample_seed)
    eligible = [task for task in order if is_eligible(task)]
    if (wanted := params.tasks + params.search_tasks) > len(eligible):
        cause = f"tasks and search_tasks make {wanted}, but {len(eligible)} are eligible"
        raise arc_tasks.InputError(f"params.yaml: replica: {cause}")
    return eligible[: params.tasks], eligible[-params.search_tasks :]


def best_rate(search: Sequence[Row], arm: str) -> float:
    """The rate with the arm's best mean test accuracy on changed cells; the first listed, in a tie."""
    rows = pd.DataFrame(row for row in search if row["arm"] == arm).fillna(0)  # as where no cell changes
    return float(rows.groupby("learning_rate", sort=False).test_changed_cells.agg(fmean).idxmax())


def judge(lab: Lab, run: Run) -> Row:
    """A run that diverged has nothing right."""
    from grid_automaton import accuracies

    task, diverged = run.spec.task, not np.isfinite(run.curves["loss"]).all()
    row: dict[str, Any] = {"task": task.id, **run.spec.settings.settings(), "diverged": diverged}
    inputs, outputs = zip(*((pair.input, pair.output) for pair in task.demonstrations), strict=True)
    for pairs, given, guesses, answers in (
        ("demonstration", inputs, lab.records(run.spec).fitted_demonstrations() or (), outputs),
        ("test", task.test_inputs, [first for first, _ in run.prediction.attempts], truth_of(task)),
    ):
        found = asdict(accuracies(inputs=given, predictions=guesses, answers=answers))
        row |= {f"{pairs}_{name}": 0 * share if diverged else share for name, share in found.items()}
    return row


@claim(
    "Replica targets raise accuracy",
    published="{circular_test_grids:.2%} of grids right, against {one_hot_test_grids:.2%} with one-hot "
    "targets, on a model and data that it doesn't name",
    measured="{circular_test_grids:.1%} against {one_hot_test_grids:.1%} on our automaton, over {n} tasks. "
    "The share of changed cells right, which is a finer measure, differs by {gain!i:+.1p} points",
    rule="the gain of circular targets over one-hot ones, in changed test cells right,",
    form="+.1p",
    advice=(
        "Use circular replica targets on a model like this one.",
        "Keep one-hot targets on a model like this one: replicas make the head ten times as wide for little.",
    ),
)
def r1(evidence: Evidence, plan: Plan) -> Finding:
    runs = evidence["replica/runs"]
    by_arm = runs.pivot(index=["task", "seed"], columns="arm", values="test_changed_cells")
    gains = some(by_arm.dropna()).sub(by_arm.one_hot, axis="index")  # some tasks' tests change no cell
    others = by_arm.columns.drop(["circular", "one_hot"])
    means = runs.groupby("arm", sort=False)[list(ACCURACIES)].mean()
    measured = {
        "gain": evidence.mean(gains.circular),
        **{f"{arm}_gain": evidence.mean(gains[arm]) for arm in others},
        **{f"{arm}_{name}": mean for (arm, name), mean in means.stack().items()},
        "diverged": runs.diverged.sum(),
    }
    return plan.judge(measured)


@section("Replica losses", "R1")
def replica(evidence: Evidence) -> Content:
    runs = evidence["replica/runs"]
    arms = list(runs.arm.unique())
    figure, [axes] = panels(1, height=3.4)
    axes.axvline(0, color=GREY, linestyle=":")
    gains = {
        arm.replace("_", " "): "gain" if arm == "circular" else f"{arm}_gain"
        for arm in arms
        if arm != "one_hot"
    }
    estimates(axes, "R1", gains, scale=100)
    label(axes, "", "gain over one-hot targets in changed test cells right (percentage points)")

    effect = side("R1", "gain", "beat", "do worse than", "show no clear gain over")
    rows = [
        [arm.replace("_", " "), number(rate), *(f"{{R1.{arm}_{name}:.1%}}" for name in ACCURACIES[::-1])]
        for arm, rate in runs.groupby("arm", sort=False).learning_rate.first().items()
    ]
    header = ["demonstration grids right", "test grids right", "changed test cells right"]
    return Content(
        figure,
        "Replica targets give each colour several output classes in place of one. The source names no model, "
        "data or split, so the idea is tested on a model of our own. A small cellular automaton is trained "
        f"from scratch on each of {runs.task.nunique()} tasks whose outputs have the size of their inputs, "
        f"on {runs.groupby('task').seed.nunique().max()} seeds, with {len(arms)} "
        "[kinds of target](../docs/losses.md#comparing-the-losses-on-an-automaton). Each kind uses the "
        "learning rate that got the most changed test cells right on other tasks. A *changed* cell differs "
        "between input and output.",
        headline=f"Circular replica targets {effect} one-hot targets: {{R1.gain!i:+.1p}} points of changed "
        f"cells right, over {{R1.n}} tasks.",
        findings=f"Each share is a mean over {len(runs) // len(arms)} runs, one for each task and seed.\n\n"
        + table(["target", "learning rate", *header], rows),
    )
