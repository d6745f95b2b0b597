"""A1 to A4: what the score says about the answer, and how unsolved runs go wrong."""

from itertools import cycle

import numpy as np
from matplotlib.colors import ListedColormap
from matplotlib.figure import Figure

import arc_tasks
from arc_tasks.drawing import PALETTE
from pipelines.claims.answers import competitors
from pipelines.frames import RUN
from pipelines.report.drawing import COLOURS, MARKERS, WIDTH, label, panels, percent
from pipelines.report.sections import Evidence, Section, headline

_SMOOTHING = 25


def score_and_accuracy(evidence: Evidence) -> Section:
    runs, steps = competitors(evidence.tables, evidence.params), evidence.tables["trajectory/steps"]
    followed = evidence.tables["trajectory/runs"].task.iloc[0]
    figure, (ranks, accuracy, loss) = panels(3, height=5, width_ratios=(4, 3, 3))
    for (task, own), colour, marker in zip(runs.groupby("task"), cycle(COLOURS), cycle(MARKERS)):
        ranks.plot(
            own.score / own.score.min(), own.cell_accuracy, marker, color=colour, markersize=4, label=task
        )
    label(ranks, "Competing runs, by task", "score ÷ the task's best score", "cells right")
    for ((dimension, seed), run), colour in zip(
        steps.fillna(0).groupby(["dimension", "seed"]), cycle(COLOURS)
    ):
        smooth = run[["loss", "cell_accuracy"]].rolling(_SMOOTHING, min_periods=1).mean()
        name = f"d = {dimension:,.0f}" if dimension else f"full space, seed {seed}"
        accuracy.plot(run.step, smooth.cell_accuracy, color=colour, linewidth=1, label=name)
        loss.plot(run.step, smooth.loss, color=colour, linewidth=1)
    loss.set_yscale("log")
    for axes in (ranks, accuracy):
        axes.yaxis.set_major_formatter(percent())
    label(accuracy, f"Runs on {followed}", "training step", "cells right", legend_columns=1)
    label(loss, "The same runs", "training step", "loss (nats)")

    method = (
        f"A subspace run *competes* if its score is within {evidence.params.competing_factor:g} times the "
        "best subspace score on its task. A run's *guess* is the running average of its samples, and its "
        f"accuracy is the share of test cells that the guess has right. Task `{followed}` is also followed "
        f"step by step; its curves are smoothed over {_SMOOTHING} steps."
    )
    title = headline(
        evidence.if_measured(
            "A3", "Score and accuracy have a rank correlation of {rank_correlation:.2f} (−1 is perfect)."
        ),
        evidence.if_measured(
            "A2",
            "In the median full-space run the guess is exact from step {median_step}, and the score then "
            "falls {fall_after:.0%}.",
        ),
    )
    findings = (
        evidence.measured(
            "A1",
            f"On `{evidence.params.A1.task}`, the widest gap in accuracy is between a run that scores "
            "{lower_score:.0f} with {its_accuracy:.0%} of cells right, and one that scores "
            "{higher_score:.0f} with {its_rival_accuracy:.0%}. ",
        )
        + evidence.measured(
            "A2",
            "In the full space, {runs_settled} of {n} runs settle on the exact answer, at steps "
            "{earliest_step} to {latest_step}. Their scores then fall by {least_fall:.0%} to "
            "{greatest_fall:.0%}. The rule looks only at the median run.\n\n",
        )
        + evidence.measured(
            "A3",
            "Over {runs} competing runs, the mean rank correlation with accuracy within a task is "
            "{rank_correlation!i:.2f} for the score, {kl_rank_correlation!i:.2f} for its KL part and "
            "{reconstruction_rank_correlation!i:.2f} for its reconstruction part. In {best_score_unsolved} "
            "of the {mixed_tasks} tasks that have both solved and unsolved competing runs, the run with the "
            "best score is unsolved.",
        )
    )
    return Section(
        "Score against accuracy", ("A1", "A2", "A3"), "trajectory", method, figure, title, findings
    )


def stalled_cells(evidence: Evidence) -> Section:
    runs, cells = competitors(evidence.tables, evidence.params), evidence.tables["subspace/cells"]
    shown = runs[~runs.solved].sort_values("score", kind="stable").drop_duplicates("task").sort_values("task")
    if shown.empty:
        figure, [axes] = panels(1, height=1.5)
        axes.set_axis_off()
        label(axes, "Unsolved competing runs")
    else:
        figure = Figure((WIDTH, 3.9), layout="constrained", facecolor="white")
        columns = figure.subplots(2, len(shown), squeeze=False, subplot_kw={"xticks": [], "yticks": []}).T
        for place, (above, below) in enumerate(columns):
            run = shown.iloc[place]
            truth = np.array(arc_tasks.load_answers([run.task])[run.task][0])
            wrong, rates = cells[cells.output == 0].merge(shown.iloc[[place]][RUN]), np.zeros(truth.shape)
            rates[wrong.row.astype(int), wrong.column.astype(int)] = wrong.error_rate
            above.imshow(truth, cmap=ListedColormap(PALETTE), vmin=-0.5, vmax=9.5)
            above.set_title(f"{run.task}\nd = {run.dimension:,.0f}", fontsize=9)
            image = below.imshow(rates, cmap="Reds", vmin=0, vmax=1)
        columns[0, 0].set_ylabel("true answer")
        columns[0, 1].set_ylabel("errors")
        figure.colorbar(image, ax=columns[:, 1], label="steps wrong", format=percent())

    method = (
        "A cell is *stuck* if a run's guess has it wrong in at least "
        f"{evidence.params.A4.stuck_rate:.0%} of the run's last steps. For each task that has an unsolved "
        "competing run, the figure shows the one with the best score: the first test output, and how often "
        "each of its cells was wrong."
    )
    title = evidence.if_measured(
        "A4",
        "In the median of {n} unsolved runs, {stuck_share:.0%} of the errors are in cells that stay wrong.",
    )
    findings = evidence.measured(
        "A4",
        "Over the {n} unsolved competing runs, the median share of errors in stuck cells is "
        "{stuck_share:.0%}, and the median number of stuck cells is {stuck_cells}.",
    )
    return Section("Stalled cells", ("A4",), "subspace", method, figure, headline(title), findings)
