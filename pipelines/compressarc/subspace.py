"""S1 and S2: training in d random directions, at two step sizes, beside the full space."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

import arc_tasks
from arc_diagnostics import error_rates
from arc_tasks.settings import Count, CountOrZero, Positive
from arclab import RunSpec
from arclab.methods.compressarc_records import CompressARCRun
from compressarc import Settings, parameter_count
from pipelines.blocks import Block, Several, TaskId
from pipelines.compressarc.measures import Dimension, describe, solves, summarise, truth_of
from pipelines.report.drawing import BLUE, GREY, ORANGE, label, panels
from pipelines.report.findings import Evidence, Finding, claim, some
from pipelines.report.sections import Content, listed, section
from pipelines.tables import RUN, Row, in_subspace, write_table
from pipelines.tracked import TrackedLab

SCALED = (False, True)
CELL_COLUMNS = ("task", "seed", "dimension", "scaled", "output", "row", "column", "error_rate")


class Params(Block):
    tasks: Several[TaskId]
    dimensions: Several[Dimension]
    learning_rate: Positive
    seeds: Several[CountOrZero]
    steps: Count
    error_window: Count


def main(params: Params, lab: TrackedLab, part: str) -> None:
    task = arc_tasks.load(part)
    first, *seeds = params.seeds
    full = Settings(seed=first, learning_rate=params.learning_rate)
    sweep = [RunSpec(task, full, subspace=d, scale_steps=s) for d in params.dimensions for s in SCALED]
    runs = lab.run_all([RunSpec(task, full), *sweep], steps=params.steps)

    solving = [run.spec.settings.subspace for run in runs if solves(run.solution, truth_of(task))]
    if smallest := min(filter(None, solving), default=None):
        repeats = [
            RunSpec(task, full, seed=n, subspace=smallest, scale_steps=s) for n in seeds for s in SCALED
        ]
        runs += lab.run_all(repeats, steps=params.steps)

    rows = [{**summarise(run), "parameters": parameter_count(task)} for run in runs]
    write_table("subspace/runs", [row | {"first_seed": row["seed"] == first} for row in rows], part=part)
    cells = [cell for run in runs for cell in wrong_cells(run, params.error_window)]
    write_table("subspace/cells", cells, part=part, columns=CELL_COLUMNS)


def wrong_cells(run: CompressARCRun, window: int) -> Iterator[Row]:
    """Each cell that the guess had wrong in the run's last steps, and how often. A diverged run has none."""
    if run.history.diverged:
        return
    for output, rates in enumerate(error_rates(run.history.guesses()[-window:], truth_of(run.spec.task))):
        for row, column in np.argwhere(rates).tolist():
            place = {"output": output, "row": row, "column": column}
            yield {**describe(run.spec), **place, "error_rate": rates[row, column]}


@claim(
    "A solution fits in a few thousand random directions",
    published="{tasks_solved} of {tasks} tasks solved",
    measured="{tasks_solved} of {n} tasks solved; {tasks_solved_with_default_steps} of {n} at the default "
    "learning rate",
    rule="at least {tasks} tasks are solved on the first seed, at some d and either learning rate",
)
def s1(evidence: Evidence, tasks: Count) -> Finding:
    every = evidence["subspace/runs"]
    runs = some(in_subspace(every[every.first_seed]))
    smallest = runs[runs.solved].groupby("task").dimension.min()
    measured = {
        "tasks_solved": len(smallest),
        **{f"tasks_solved_at_{d:.0f}": at.task[at.solved].nunique() for d, at in runs.groupby("dimension")},
        "tasks_solved_with_default_steps": runs.task[runs.solved & ~runs.scaled].nunique(),
        "tasks_solved_with_scaled_steps": runs.task[runs.solved & runs.scaled].nunique(),
        "tasks_solved_in_full_space": every.solved[every.dimension.isna()].sum(),
        **{f"smallest_dimension_{task}": int(d) for task, d in smallest.items()},
    }
    return Finding(len(smallest) >= tasks, runs.task.nunique(), measured)


@claim(
    "The number of directions needed depends on the learning rate",
    published="the scaled rate helped on {tasks_helped} task and hurt on {tasks_hurt}; no total is given",
    measured="of {tasks_repeated} repeated tasks, the scaled rate helped on {tasks_helped} and hurt on "
    "{tasks_hurt}, counting only where all seeds agree",
    rule="on some task, one learning rate solves on all {seeds} seeds and the other on none",
)
def s2(evidence: Evidence, seeds: Count) -> Finding:
    runs = some(in_subspace(evidence["subspace/runs"]))
    compared = helped = hurt = 0
    for _, rows in runs.groupby(["task", "dimension"]):
        scaled, default = rows.solved[rows.scaled], rows.solved[~rows.scaled]
        if min(len(scaled), len(default)) >= seeds:
            compared += 1
            helped += scaled.all() and not default.any()
            hurt += default.all() and not scaled.any()
    if runs.solved.any() and not compared:  # there was a difference to look for, but too few seeds to see it
        return Finding(None)
    later = runs[~runs.first_seed]  # the first seed chose the dimension, so it favours the step that solved
    measured = {
        "tasks_split": helped + hurt,
        "tasks_helped": helped,
        "tasks_hurt": hurt,
        "tasks_repeated": compared,
        "later_pairs": later.scaled.sum(),
        "later_solved_default": later.solved[~later.scaled].sum(),
        "later_solved_scaled": later.solved[later.scaled].sum(),
    }
    return Finding(helped + hurt > 0, runs.task.nunique(), measured)


@section("Dimension and bits", "S1", "S2", "Q1")
def dimension_and_bits(evidence: Evidence) -> Content:
    runs, roundings = evidence["subspace/runs"], evidence["quantise/roundings"]
    dimensions = sorted(in_subspace(runs).dimension.unique())
    figure, (left, right) = panels(2, height=5.2, width_ratios=(3, 2))
    _draw_solved(left, runs, dimensions)
    _draw_roundings(right, roundings, 1 + evidence.params.Q1.tolerance)

    return Content(
        figure,
        f"Each of {runs.task.nunique()} tasks is trained in d random directions, for d = "
        f"{listed(dimensions, ',.0f')}, and in its full space of D parameters. Every d is run at the "
        "default and the scaled learning rate. At the smallest d that solves a task, both rates are run "
        "again on more seeds. The trained numbers of each solved run are then rounded to "
        f"{listed(roundings.bits.unique())} bits and saved, and the model is rebuilt from that file.",
        headline="A subspace solves {S1.tasks_solved_with_scaled_steps} of {S1.n} tasks at the scaled "
        "learning rate, and {S1.tasks_solved_with_default_steps} at the default. The median solution needs "
        "{Q1.median_bits} bits a coordinate.",
        findings="On the first seed, {S1.tasks_solved} of the {S1.n} tasks are solved in some subspace: "
        "{S1.tasks_solved_with_scaled_steps} at the scaled rate and {S1.tasks_solved_with_default_steps} at "
        "the default. The full space solves {S1.tasks_solved_in_full_space}. Of the {S2.tasks_repeated} "
        "tasks that were repeated, the scaled rate solves {S2.tasks_helped} on every seed while the default "
        "never does, and the reverse holds for {S2.tasks_hurt}. The first seed chose d, so it favours the "
        "rate that solved. On the later seeds alone, the scaled rate solves {S2.later_solved_scaled} of "
        "{S2.later_pairs} runs and the default {S2.later_solved_default}.\n\nThe median of {Q1.n} solved "
        "subspace runs keeps its score at {Q1.median_bits} bits a coordinate. At the fewest bits that keep "
        "each run's score, the files take {Q1.smallest_file_bits:,.0f} to {Q1.largest_file_bits:,.0f} bits, "
        "against {Q1.full_space_file_bits:,.0f} for the median run in the full space.",
    )


def _draw_solved(axes: Any, runs: pd.DataFrame, dimensions: list[float]) -> None:
    tasks = list(runs.task.unique())
    for (task, dimension, scaled), seeds in runs.groupby(["task", "dimension", "scaled"], dropna=False):
        column = len(dimensions) if pd.isna(dimension) else dimensions.index(dimension)
        row, colour = tasks.index(task) + (0.16 if scaled else -0.16), ORANGE if scaled else BLUE
        marker = "s" if scaled else "o"
        for place, solved in enumerate(seeds.solved):
            across = column + 0.2 * (place - (len(seeds) - 1) / 2)
            axes.plot(across, row, marker, color=colour, markerfacecolor=colour if solved else "white")
    axes.plot([], [], "o", color=BLUE, label="default learning rate")
    axes.plot([], [], "s", color=ORANGE, label="scaled learning rate")
    axes.set_xticks(range(len(dimensions) + 1), [*(f"{d:,.0f}" for d in dimensions), "full"])
    axes.set_yticks(range(len(tasks)), tasks)
    axes.set(xlim=(-0.5, len(dimensions) + 0.5), ylim=(len(tasks) - 0.5, -0.5))
    label(axes, "One mark a seed, filled if it solved", "random directions (d)", "task")


def _draw_roundings(axes: Any, roundings: pd.DataFrame, limit: float) -> None:
    for name, colour, full in (("in a subspace", BLUE, False), ("in the full space", GREY, True)):
        rows = roundings[roundings.dimension.isna() == full]
        for place, (_, run) in enumerate(rows.groupby(RUN, dropna=False)):
            ratio = run.score / run.unrounded_score
            axes.plot(run.bits, ratio, ".-", color=colour, alpha=0.5, label=None if place else name)
    if len(roundings):
        axes.axhline(limit, color="black", linestyle=":", label=f"score kept: within {limit - 1:.0%}")
        axes.set(xscale="log", yscale="log")
        axes.set_xticks(bits := roundings.bits.unique(), map(str, bits))
        axes.set_xticks([], minor=True)
    label(axes, "One line a solved run", "bits a trained number", "score after rounding ÷ score before")
