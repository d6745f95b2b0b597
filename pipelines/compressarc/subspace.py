"""S1 and S2: training in d random directions, at two step sizes, beside the full space."""

from itertools import permutations, product
from statistics import fmean
from typing import Any

import numpy as np
import pandas as pd

import arc_tasks
from arc_tasks.settings import Count, Positive
from arclab import RunSpec
from compressarc import Settings, parameter_count
from pipelines.blocks import Block, Several, TaskId, own_seed
from pipelines.compressarc.measures import Dimension, summarise, write_wrong_cells
from pipelines.compressarc.quantise import fewest_bits
from pipelines.report.drawing import BLUE, GREY, ORANGE, label, panels
from pipelines.report.findings import Evidence, Finding, Plan, claim, some
from pipelines.report.sections import Content, listed, section
from pipelines.tables import in_subspace, write_table
from pipelines.tracked import TrackedLab


class Params(Block):
    tasks: Several[TaskId]
    dimensions: Several[Dimension]
    learning_rate: Positive
    seeds: Count
    steps: Count
    error_window: Count


def main(params: Params, lab: TrackedLab, part: str) -> None:
    task, spaces = arc_tasks.load(part), [(None, False), *product(params.dimensions, (False, True))]
    settings = Settings(learning_rate=params.learning_rate)
    specs = [
        RunSpec(task, settings, seed=own_seed(task, repeat), subspace=d, scale_steps=scaled)
        for repeat, (d, scaled) in product(range(params.seeds), spaces)
    ]
    runs = lab.run_all(specs, steps=params.steps)
    rows = [{**summarise(run), "parameters": parameter_count(task)} for run in runs]
    write_table("subspace/runs", rows, part=part)
    write_wrong_cells("subspace/cells", runs, params.error_window, part)


def sweeps(evidence: Evidence) -> pd.DataFrame:
    """The runs of the seeds that were tried in the full space and at every d."""
    runs = evidence["subspace/runs"]
    return runs[runs.dimension.isna().groupby([runs.task, runs.seed]).transform("any").astype(bool)]


@claim(
    "A solution fits in 10,000 random directions",
    published="{tasks} of {tasks} tasks solved in such a subspace",
    measured="that some subspace run solves {share!c} tasks that the full space solves, or {share!i:.0%}. "
    "Of single runs, {full!i:.0%} solve in the full space, and {default!i:.0%} at the largest "
    "d, or {scaled!i:.0%} with the scaled learning rate",
    rule="the share of those tasks that some subspace run solves",
    form=".0%",
    advice=(
        "To store or search a solution, work in a subspace, and allow for several tries.",
        "Train in the full space: a task that it solves may have no solution in a small subspace.",
    ),
)
def s1(evidence: Evidence, plan: Plan) -> Finding:
    runs = some(sweeps(evidence)).set_index("task")
    full, small = runs[runs.dimension.isna()], in_subspace(runs)
    largest = small[small.dimension == small.dimension.max()]
    fits = small.solved.groupby("task").any()
    measured = {
        "share": evidence.share(fits[full.solved.groupby("task").any()]),
        "full": evidence.mean(full.solved),
        "default": evidence.mean(largest.solved[~largest.scaled]),
        "scaled": evidence.mean(largest.solved[largest.scaled]),
    }
    return plan.judge(measured)


@claim(
    "The number of directions needed depends on the learning rate",
    published="that scaling the rate changed it on 2 of 7 tasks, once up and once down, with no control for "
    "luck",
    measured="that the scaled rate changes a subspace run's chance of solving by {gain!i:+.0p} points. Two "
    "seeds of a task differ in the smallest d that solves it {dependence!i:+.0p} points more often when "
    "their rates differ too, over {n} tasks",
    rule="the extra chance that two seeds need a different d when their rates differ",
    form="+.0p",
    advice=(
        "Try both learning rates before you say how many directions a task needs.",
        "One learning rate is enough. Spend the runs on more seeds.",
    ),
)
def s2(evidence: Evidence, plan: Plan) -> Finding:
    runs = some(in_subspace(sweeps(evidence)))
    needs = runs.dimension.where(runs.solved, np.inf).groupby([runs.task, runs.seed, runs.scaled]).min()

    def beyond_luck(task: pd.Series) -> float:
        pairs = list(permutations(task.unstack().to_numpy(), 2))
        excess = ((one != other[::-1]).mean() - (one != other).mean() for one, other in pairs)
        return fmean(excess) if pairs else np.nan

    rates = runs.groupby(["scaled", "task"]).solved.mean()
    dependence = evidence.mean(needs.groupby("task").apply(beyond_luck))
    return plan.judge({"dependence": dependence, "gain": evidence.mean(rates.loc[True] - rates.loc[False])})


@section("Dimension and bits", "S1", "S2", "Q1")
def dimension_and_bits(evidence: Evidence) -> Content:
    runs, tried = sweeps(evidence), evidence["quantise/roundings"].bits.unique()
    dimensions = sorted(in_subspace(runs).dimension.unique())
    figure, (left, right) = panels(2, height=4.8, width_ratios=(3, 2))
    _draw_solved(left, evidence, runs, dimensions)
    needs = in_subspace(fewest_bits(evidence, evidence.params.Q1.tolerance)).bits.value_counts().sort_index()
    if len(needs):
        right.bar([f"{bits:g}" for bits in needs.index], needs, color=BLUE)
    label(right, "Rounding the solved subspace runs", "fewest bits that keep the score", "runs")

    return Content(
        figure,
        f"Each of {runs.task.nunique()} tasks is trained in its full space of D parameters, and in d random "
        f"directions for d = {listed(dimensions, ',.0f')}, at the default and the scaled learning rate. The "
        f"trained numbers of each solved run are then rounded to {listed(tried)} bits and saved, and the "
        "model is rebuilt from that file.",
        headline="At the largest d, {S1.default:.0%} of runs solve at the default learning rate and "
        "{S1.scaled:.0%} at the scaled one, against {S1.full:.0%} in the full space. A solution needs "
        "{Q1.bits:.1f} bits a coordinate.",
    )


def _draw_solved(axes: Any, evidence: Evidence, runs: pd.DataFrame, dimensions: list[float]) -> None:
    styles = {False: ("default", BLUE, "o", -0.1), True: ("scaled", ORANGE, "s", 0.1)}
    for (dimension, scaled), own in runs.set_index("task").groupby(["dimension", "scaled"], dropna=False):
        name, colour, marker, shift = styles[scaled]
        place = len(dimensions) if pd.isna(dimension) else dimensions.index(dimension) + shift
        rate, colour = evidence.mean(own.solved), GREY if pd.isna(dimension) else colour
        axes.plot([place] * 2, [rate.low, rate.high], color=colour)
        axes.plot(
            place, rate.value, marker, color=colour, label=f"{name} learning rate" if place < 0.5 else None
        )
    axes.set_xticks(range(len(dimensions) + 1), [*(f"{d:,.0f}" for d in dimensions), "full"])
    axes.set(xlim=(-0.5, len(dimensions) + 0.5), ylim=(-0.03, 1.03))
    label(axes, "Runs that solve, with the interval", "random directions (d)", "share of runs", percent="y")
