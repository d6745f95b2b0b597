"""A1 to A4."""

from itertools import cycle

import numpy as np
from matplotlib.colors import ListedColormap
from matplotlib.figure import Figure

import arc_tasks
from arc_tasks.drawing import PALETTE
from pipelines.claims.answers import competitors
from pipelines.frames import RUN
from pipelines.report.drawing import COLOURS, label, panels
from pipelines.report.sections import Evidence, Section

_SMOOTHING = 25


def score_and_accuracy(evidence: Evidence) -> Section:
    runs, steps = competitors(evidence.tables, evidence.params), evidence.tables["trajectory/steps"]
    figure, (ranks, accuracy, loss) = panels(3, height=3.8, width_ratios=(4, 3, 3))
    for (task, own), colour in zip(runs.groupby("task"), cycle(COLOURS)):
        ranks.plot(
            own.score / own.score.min(), own.cell_accuracy, "o", color=colour, markersize=4, label=task
        )
    label(ranks, "Competing runs", "score, over the task's best", "share of cells right")
    for ((dimension, seed), run), colour in zip(
        steps.fillna(0).groupby(["dimension", "seed"]), cycle(COLOURS)
    ):
        smooth = run[["loss", "cell_accuracy"]].rolling(_SMOOTHING, min_periods=1).mean()
        accuracy.plot(run.step, smooth.cell_accuracy, color=colour, linewidth=1)
        name = f"d = {dimension:,.0f}" if dimension else f"full, seed {seed}"
        loss.plot(run.step, smooth.loss, color=colour, linewidth=1, label=name)
    loss.set_yscale("log")
    label(accuracy, "Share of cells right", "step")
    label(loss, "Loss", "step")

    method = (
        f"A subspace run *competes* if its score is within {evidence.params.competing_factor:g} times its "
        "task's best. Its *guess* is the running average of its samples. Task "
        f"`{evidence.tables['trajectory/runs'].task.iloc[0]}` is also followed step by step, here smoothed "
        f"over {_SMOOTHING} steps."
    )
    findings = (
        evidence.measured(
            "A1",
            f"On `{evidence.params.A1.task}`, the widest gap is between a run that scores "
            "{lower_score:.0f} with {its_accuracy:.0%} of cells right, and one that scores "
            "{higher_score:.0f} with {its_rival_accuracy:.0%}. ",
        )
        + evidence.measured(
            "A2",
            "In the full space, {runs_settled} of {n} runs settle on the exact answer, at steps "
            "{earliest_step} to {latest_step}. Their scores then fall by {least_fall:.0%} to "
            "{greatest_fall:.0%}; the rule looks at the median run alone.\n\n",
        )
        + evidence.measured(
            "A3",
            "Over {runs} competing runs, the mean rank correlation with accuracy within a task is "
            "{rank_correlation!i:.2f} for the score, {kl_rank_correlation!i:.2f} for its KL part and "
            "{reconstruction_rank_correlation!i:.2f} for its reconstruction part; −1 would be a perfect "
            "guide. In {best_score_unsolved} of the {mixed_tasks} tasks with both outcomes, the best score "
            "doesn't solve.",
        )
    )
    return Section("Score against accuracy", ("A1", "A2", "A3"), "trajectory", method, figure, findings)


def stalled_cells(evidence: Evidence) -> Section:
    runs, cells = competitors(evidence.tables, evidence.params), evidence.tables["subspace/cells"]
    shown = runs[~runs.solved].sort_values("score", kind="stable").drop_duplicates("task").sort_values("task")
    if shown.empty:
        figure, [axes] = panels(1, height=1)
        axes.set_axis_off()
        label(axes, "Unsolved competing runs")
    else:
        figure = Figure((min(9, 1.5 + 2 * len(shown)), 3.6), layout="constrained", facecolor="white")
        columns = figure.subplots(2, len(shown), squeeze=False, subplot_kw={"xticks": [], "yticks": []}).T
        for place, (above, below) in enumerate(columns):
            run = shown.iloc[place]
            truth = np.array(arc_tasks.load_answers([run.task])[run.task][0])
            wrong, rates = cells[cells.output == 0].merge(shown.iloc[[place]][RUN]), np.zeros(truth.shape)
            rates[wrong.row.astype(int), wrong.column.astype(int)] = wrong.error_rate
            above.imshow(truth, cmap=ListedColormap(PALETTE), vmin=-0.5, vmax=9.5)
            above.set_title(f"{run.task}\nd = {run.dimension:,.0f}", fontsize=9)
            image = below.imshow(rates, cmap="Reds", vmin=0, vmax=1)
        columns[0, 0].set_ylabel("the answer")
        columns[0, 1].set_ylabel("errors")
        figure.colorbar(image, ax=columns[:, 1], label="share of steps wrong")

    method = (
        "For every run of the subspace stage, each cell's errors are counted over the last steps. The "
        "picture shows the best-scoring unsolved competing run of each task that has one, on its first test "
        "output."
    )
    findings = evidence.measured(
        "A4",
        "In the median of the {n} unsolved competing runs, {stuck_share:.0%} of the errors are in cells "
        f"that are wrong at {evidence.params.A4.stuck_rate:.0%} of those steps or more. The median count "
        "of such cells is {stuck_cells}.",
    )
    return Section("Stalled cells", ("A4",), "subspace", method, figure, findings)
