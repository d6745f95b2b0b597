"""S1, S2 and Q1: how few directions and bits a solution needs."""

import pandas as pd
from matplotlib.axes import Axes

from pipelines.frames import RUN, in_subspace
from pipelines.report.drawing import BLUE, GREY, ORANGE, label, panels
from pipelines.report.sections import Evidence, Section, headline, listed


def dimension_and_bits(evidence: Evidence) -> Section:
    runs, roundings = evidence.tables["subspace/runs"], evidence.tables["quantise/roundings"]
    dimensions = sorted(in_subspace(runs).dimension.unique())
    figure, (left, right) = panels(2, height=5.2, width_ratios=(3, 2))
    _draw_solved(left, runs, dimensions)
    _draw_roundings(right, roundings, 1 + evidence.params.Q1.tolerance)

    method = (
        f"Each of {runs.task.nunique()} tasks is trained in d random directions, for d = "
        f"{listed(dimensions, ',.0f')}, and in its full space of D parameters. Every d is run at the "
        "default and the scaled learning rate. At the smallest d that solves a task, both rates are run "
        "again on more seeds. The trained numbers of each solved run are then rounded to "
        f"{listed(roundings.bits.unique())} bits and saved, and the model is rebuilt from that file."
    )
    title = headline(
        evidence.if_measured(
            "S1",
            "A subspace solves {tasks_solved_with_scaled_steps} of {n} tasks at the scaled learning rate, "
            "and {tasks_solved_with_default_steps} at the default.",
        ),
        evidence.if_measured("Q1", "The median solution needs {median_bits} bits a coordinate."),
    )
    findings = (
        evidence.measured(
            "S1",
            "On the first seed, {tasks_solved} of the {n} tasks are solved in some subspace: "
            "{tasks_solved_with_scaled_steps} at the scaled rate and {tasks_solved_with_default_steps} at "
            "the default. The full space solves {tasks_solved_in_full_space}. ",
        )
        + evidence.measured(
            "S2",
            "Of the {tasks_repeated} tasks that were repeated, the scaled rate solves {tasks_helped} on "
            "every seed while the default never does, and the reverse holds for {tasks_hurt}. The first seed "
            "chose d, so it favours the rate that solved. On the later seeds alone, the scaled rate solves "
            "{later_solved_scaled} of {later_pairs} runs and the default {later_solved_default}.\n\n",
        )
        + evidence.measured(
            "Q1",
            "The median of {n} solved subspace runs keeps its score at {median_bits} bits a coordinate. At "
            "the fewest bits that keep each run's score, the files take {smallest_file_bits:,.0f} to "
            "{largest_file_bits:,.0f} bits, against {full_space_file_bits:,.0f} for the median run in the "
            "full space.",
        )
    )
    return Section("Dimension and bits", ("S1", "S2", "Q1"), "subspace", method, figure, title, findings)


def _draw_solved(axes: Axes, runs: pd.DataFrame, dimensions: list[float]) -> None:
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


def _draw_roundings(axes: Axes, roundings: pd.DataFrame, limit: float) -> None:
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
