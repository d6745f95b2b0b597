"""S1, S2 and Q1."""

import pandas as pd
from matplotlib.axes import Axes

from pipelines.frames import RUN, in_subspace
from pipelines.report.drawing import BLUE, GREY, ORANGE, label, panels
from pipelines.report.sections import Evidence, Section, listed


def dimension_and_bits(evidence: Evidence) -> Section:
    runs, roundings = evidence.tables["subspace/runs"], evidence.tables["quantise/roundings"]
    dimensions = sorted(in_subspace(runs).dimension.unique())
    figure, (left, right) = panels(2, height=4, width_ratios=(3, 2))
    _draw_solved(left, runs, dimensions)
    _draw_roundings(right, roundings, 1 + evidence.params.Q1.tolerance)

    method = (
        f"Each of {runs.task.nunique()} tasks is trained in d random directions, for d = "
        f"{listed(dimensions, ',.0f')}, and in its full space of D parameters. Every d is run at the "
        "default step size and at √(D/d) times it, and the smallest d that solves is run again on more "
        f"seeds. The numbers of each solved run are then rounded to {listed(roundings.bits.unique())} bits, "
        "and the model is rebuilt from the packed file."
    )
    findings = (
        evidence.measured(
            "S1",
            "On the first seed, {tasks_solved} of the {n} tasks solve in some subspace, and "
            "{tasks_solved_in_full_space} in the full space. ",
        )
        + evidence.measured(
            "S2",
            "The rule asks that one step size solve on every seed and the other on none. Of the "
            "{tasks_repeated} tasks that were repeated, the larger step wins so on {tasks_helped} and the "
            "default on {tasks_hurt}. On the later seeds alone, the larger step solves {later_solved_scaled} "
            "of {later_pairs} runs and the default {later_solved_default}.\n\n",
        )
        + evidence.measured(
            "Q1",
            "The median solved run keeps its score at {median_bits} bits a coordinate. Such files take "
            "{smallest_file_bits:,.0f} to {largest_file_bits:,.0f} bits, against {full_space_file_bits:,.0f} "
            "for the median run in the full space.",
        )
    )
    return Section("Dimension and bits", ("S1", "S2", "Q1"), "subspace", method, figure, findings)


def _draw_solved(axes: Axes, runs: pd.DataFrame, dimensions: list[float]) -> None:
    tasks = list(runs.task.unique())
    for (task, dimension, scaled), seeds in runs.groupby(["task", "dimension", "scaled"], dropna=False):
        column = len(dimensions) if pd.isna(dimension) else dimensions.index(dimension)
        row, colour = tasks.index(task) + (0.16 if scaled else -0.16), ORANGE if scaled else BLUE
        for place, solved in enumerate(seeds.solved):
            across = column + 0.2 * (place - (len(seeds) - 1) / 2)
            axes.plot(across, row, "o", color=colour, markerfacecolor=colour if solved else "white")
    axes.set_xticks(range(len(dimensions) + 1), [*(f"{d:,.0f}" for d in dimensions), "full"])
    axes.set_yticks(range(len(tasks)), tasks)
    axes.set(xlim=(-0.5, len(dimensions) + 0.5), ylim=(len(tasks) - 0.5, -0.5))
    label(
        axes,
        "Solved (filled) or not, a dot a seed",
        "directions; blue is the default step, orange the larger",
    )


def _draw_roundings(axes: Axes, roundings: pd.DataFrame, limit: float) -> None:
    for name, colour, full in (("in a subspace", BLUE, False), ("in the full space", GREY, True)):
        rows = roundings[roundings.dimension.isna() == full]
        for place, (_, run) in enumerate(rows.groupby(RUN, dropna=False)):
            ratio = run.score / run.unrounded_score
            axes.plot(run.bits, ratio, ".-", color=colour, alpha=0.5, label=None if place else name)
    if len(roundings):
        axes.axhline(limit, color="black", linestyle=":", label="the score counts as kept")
        axes.set(xscale="log", yscale="log")
        axes.set_xticks(bits := roundings.bits.unique(), map(str, bits))
        axes.set_xticks([], minor=True)
    label(axes, "Score after rounding", "bits a number", "times the unrounded score")
