"""A1 to A4: what the score says about the answer, in `subspace` and step by step on one task."""

import math
from itertools import cycle, permutations
from statistics import median

import numpy as np
import pandas as pd

import arc_diagnostics as diagnostics
import arc_tasks
from arc_tasks.drawing import PALETTE, new_figure
from arc_tasks.settings import Count, CountOrZero, Number, Positive
from arclab import RunSpec
from arclab.methods.compressarc_records import CompressARCRun
from compressarc import Settings
from pipelines.blocks import Block, Several, Share, TaskId
from pipelines.compressarc.measures import WINDOW, Dimension, describe, summarise, truth_of
from pipelines.report.drawing import COLOURS, MARKERS, WIDTH, label, panels
from pipelines.report.findings import Evidence, Finding, claim, some
from pipelines.report.sections import Content, section
from pipelines.tables import RUN, Row, in_subspace, write_table
from pipelines.tracked import TrackedLab

STEP_COLUMNS = ("task", "seed", "dimension", "scaled", "step", "loss", "cell_accuracy")
_SMOOTHING = 25


class Params(Block):
    task: TaskId
    seeds: Several[CountOrZero]
    dimensions: Several[Dimension]
    steps: Count


def main(params: Params, lab: TrackedLab) -> None:
    task = arc_tasks.load(params.task)
    specs = [RunSpec(task, Settings(seed=seed)) for seed in params.seeds]
    specs += [RunSpec(task, Settings(seed=params.seeds[0], subspace=d)) for d in params.dimensions]
    runs = lab.run_all(specs, steps=params.steps)

    write_table("trajectory/runs", [{**summarise(run), **settling(run)} for run in runs])
    write_table("trajectory/steps", [row for run in runs for row in steps(run)], columns=STEP_COLUMNS)


def settling(run: CompressARCRun) -> Row:
    """The step from which the guess stays exact, and the score there.

    That score is the mean from the step on. Looking back would count the fall before it as a fall after it.
    """
    history = run.history
    step = None if history.diverged else diagnostics.settled_from(history.guesses(), truth_of(run.spec.task))
    score = None if step is None else float(history.loss[step : step + WINDOW].mean(dtype=float))
    return {"settled_step": step, "settled_score": score}


def steps(run: CompressARCRun) -> list[Row]:
    accuracies = diagnostics.cell_accuracies(run.history.guesses(), truth_of(run.spec.task))
    return [
        {**describe(run.spec), "step": step, "loss": loss, "cell_accuracy": accuracy}
        for step, (loss, accuracy) in enumerate(zip(run.history.loss.tolist(), accuracies, strict=True))
    ]


@claim(
    "A lower score can have a worse answer",
    published="score {lower_score:.0f} with {its_accuracy:.0%} of cells right, against {higher_score:.0f} "
    "with {its_rival_accuracy:.0%}",
    measured="score {lower_score:.0f} with {its_accuracy:.0%} of cells right, against {higher_score:.0f} "
    "with {its_rival_accuracy:.0%}: the widest gap among {n} runs",
    rule="of some two runs on the task, the one with the lower score has a cell accuracy at least {gap:.0p} "
    "points lower. The full space's run is included",
)
def a1(evidence: Evidence, task: TaskId, gap: Positive) -> Finding:
    runs = evidence["subspace/runs"]
    runs = runs[(runs.task == task) & ~runs.diverged]
    pairs = [(low, high) for low, high in permutations(runs.itertuples(), 2) if low.score < high.score]
    low, high = max(some(pairs), key=lambda pair: pair[1].cell_accuracy - pair[0].cell_accuracy)
    widest = round(high.cell_accuracy - low.cell_accuracy, 9)  # 0.95 - 0.9 falls short of 0.05 in binary
    measured = {
        "gap": widest,
        "lower_score": low.score,
        "its_accuracy": low.cell_accuracy,
        "higher_score": high.score,
        "its_rival_accuracy": high.cell_accuracy,
    }
    return Finding(widest >= gap, len(runs), measured)


@claim(
    "The answer settles long before the score",
    published="the guess becomes exact at steps {earliest_step} to {latest_step}, and stays so",
    measured="it does so at step {median_step} in the median of {n} runs, whose score then falls "
    "{fall_after:.0%}",
    rule="in the median run, ranked by the step from which its guess stays exact, that step is {step} or "
    "sooner and the score then falls by at least {fall:.0%}. The score at that step is the loss averaged "
    "over the steps from there on, with the same window as a final score",
)
def a2(evidence: Evidence, step: Count, fall: Share) -> Finding:
    runs = evidence["trajectory/runs"]
    runs = some(runs[runs.dimension.isna()].sort_values(["settled_step", "seed"], na_position="last"))
    falls = (1 - runs.score / runs.settled_score).round(9)
    run, median_fall = runs.iloc[len(runs) // 2], falls.iloc[len(runs) // 2]
    measured = {
        "median_step": run.settled_step,
        "fall_after": median_fall,
        "least_fall": falls.min(),
        "greatest_fall": falls.max(),
        "earliest_step": runs.settled_step.min(),
        "latest_step": runs.settled_step.max(),
        "runs_settled": runs.settled_step.count(),
    }
    return Finding(run.settled_step <= step and median_fall >= fall, len(runs), measured)


@claim(
    "The score barely ranks competing runs by their accuracy",
    published="rank correlation {rank_correlation:.2f} over {runs} runs",
    measured="rank correlation {rank_correlation:.2f} over {runs} runs on {n} tasks",
    intervals="correlation {rank_correlation:.2f}",
    rule="the interval of the score's mean rank correlation is above {above}",
)
def a3(evidence: Evidence, above: Number) -> Finding:
    runs = some(competitors(evidence))
    correlation, of_kl, of_reconstruction = (
        evidence.by_task(diagnostics.within_task_rank_correlation, runs, column, "cell_accuracy")
        for column in ("score", "kl", "reconstruction")
    )
    mixed = runs[runs.groupby("task").solved.transform("nunique") > 1]
    best = mixed.sort_values("score", kind="stable").drop_duplicates("task")
    kl_share = (mixed.kl / mixed.score).groupby([mixed.solved, mixed.task]).mean().groupby("solved").mean()
    measured = {
        "rank_correlation": correlation,
        "kl_rank_correlation": of_kl,
        "reconstruction_rank_correlation": of_reconstruction,
        "runs": len(runs),
        "mixed_tasks": len(best),
        "best_score_unsolved": (~best.solved).sum(),
        "kl_share_solved": kl_share.get(True),
        "kl_share_unsolved": kl_share.get(False),
    }
    return Finding(correlation.above(above), correlation.n, measured)


@claim(
    "A stalled run sits on one wrong grid",
    published="{stuck_share:.0%} of one run's errors are in cells that stay wrong",
    measured="{stuck_share:.0%} of errors are in cells that stay wrong, in the median of {n} unsolved runs",
    rule="in the median unsolved competing run, at least {share:.0%} of the errors are in stuck cells",
)
def a4(evidence: Evidence, stuck_rate: Share, share: Share) -> Finding:
    runs = competitors(evidence)
    cells = {run: rows.error_rate for run, rows in evidence["subspace/cells"].groupby(RUN)}
    rates = [cells.get(run, pd.Series([0.0])) for run in runs[~runs.solved][RUN].itertuples(index=False)]
    shares = [diagnostics.stuck_share([run], threshold=stuck_rate) for run in some(rates)]
    measured = {
        "stuck_share": median(0.0 if math.isnan(each) else each for each in shares),  # no errors, no stall
        "stuck_cells": median(int((run >= stuck_rate).sum()) for run in rates),
    }
    return Finding(measured["stuck_share"] >= share, len(rates), measured)


def competitors(evidence: Evidence) -> pd.DataFrame:
    runs = in_subspace(evidence["subspace/runs"])
    return runs[diagnostics.competing(runs.task, runs.score, factor=evidence.params.competing_factor)]


@section("Score against accuracy", "A1", "A2", "A3")
def score_and_accuracy(evidence: Evidence) -> Content:
    runs, steps = competitors(evidence), evidence["trajectory/steps"].fillna(0)
    followed = evidence["trajectory/runs"].task.iloc[0]
    figure, (ranks, accuracy, loss) = panels(3, height=5, width_ratios=(4, 3, 3))
    for (task, own), colour, marker in zip(runs.groupby("task"), cycle(COLOURS), cycle(MARKERS)):
        ratios = own.score / own.score.min()
        ranks.plot(ratios, own.cell_accuracy, marker, color=colour, markersize=4, label=task)
    label(ranks, "Competing runs, by task", "score ÷ the task's best score", "cells right", percent="y")
    for ((dimension, seed), run), colour in zip(steps.groupby(["dimension", "seed"]), cycle(COLOURS)):
        smooth = run[["loss", "cell_accuracy"]].rolling(_SMOOTHING, min_periods=1).mean()
        name = f"d = {dimension:,.0f}" if dimension else f"full space, seed {seed}"
        accuracy.plot(run.step, smooth.cell_accuracy, color=colour, linewidth=1, label=name)
        loss.plot(run.step, smooth.loss, color=colour, linewidth=1)
    loss.set_yscale("log")
    label(accuracy, f"Runs on {followed}", "training step", "cells right", percent="y", legend_columns=1)
    label(loss, "The same runs", "training step", "loss (nats)")

    return Content(
        figure,
        f"A subspace run *competes* if its score is within {evidence.params.competing_factor:g} times the "
        "best subspace score on its task. A run's *guess* is the running average of its samples, and its "
        f"accuracy is the share of test cells that the guess has right. Task `{followed}` is also followed "
        f"step by step; its curves are smoothed over {_SMOOTHING} steps.",
        headline="Score and accuracy have a rank correlation of {A3.rank_correlation:.2f} (−1 is perfect). "
        "In the median full-space run the guess is exact from step {A2.median_step}, and the score then "
        "falls {A2.fall_after:.0%}.",
        findings=f"On `{evidence.params.A1.task}`, the widest gap in accuracy is between a run that scores "
        "{A1.lower_score:.0f} with {A1.its_accuracy:.0%} of cells right, and one that scores "
        "{A1.higher_score:.0f} with {A1.its_rival_accuracy:.0%}. In the full space, {A2.runs_settled} of "
        "{A2.n} runs settle on the exact answer, at steps {A2.earliest_step} to {A2.latest_step}. Their "
        "scores then fall by {A2.least_fall:.0%} to {A2.greatest_fall:.0%}. The rule looks only at the "
        "median run.\n\nOver {A3.runs} competing runs, the mean rank correlation with accuracy within a task "
        "is {A3.rank_correlation!i:.2f} for the score, {A3.kl_rank_correlation!i:.2f} for its KL part and "
        "{A3.reconstruction_rank_correlation!i:.2f} for its reconstruction part. In {A3.best_score_unsolved} "
        "of the {A3.mixed_tasks} tasks that have both solved and unsolved competing runs, the run with the "
        "best score is unsolved.",
    )


@section("Stalled cells", "A4")
def stalled_cells(evidence: Evidence) -> Content:
    runs, cells = competitors(evidence), evidence["subspace/cells"]
    shown = runs[~runs.solved].sort_values("score", kind="stable").drop_duplicates("task").sort_values("task")
    if shown.empty:
        figure, [axes] = panels(1, height=1.5)
        axes.set_axis_off()
        label(axes, "Unsolved competing runs")
    else:
        figure = new_figure(figsize=(WIDTH, 3.9), layout="constrained", facecolor="white")
        columns = figure.subplots(2, len(shown), squeeze=False, subplot_kw={"xticks": [], "yticks": []}).T
        palette = np.array([list(bytes.fromhex(colour[1:])) for colour in PALETTE], np.uint8)
        for place, (above, below) in enumerate(columns):
            run = shown.iloc[place]
            truth = np.array(truth_of(arc_tasks.load(run.task))[0])
            wrong, rates = cells[cells.output == 0].merge(shown.iloc[[place]][RUN]), np.zeros(truth.shape)
            rates[wrong.row.astype(int), wrong.column.astype(int)] = wrong.error_rate
            above.imshow(palette[truth])
            above.set_title(f"{run.task}\nd = {run.dimension:,.0f}", fontsize=9)
            image = below.imshow(rates, cmap="Reds", vmin=0, vmax=1)
        columns[0, 0].set_ylabel("true answer")
        columns[0, 1].set_ylabel("errors")
        figure.colorbar(image, ax=columns[:, 1], label="steps wrong", format="{x:.0%}")

    return Content(
        figure,
        "A cell is *stuck* if a run's guess has it wrong in at least "
        f"{evidence.params.A4.stuck_rate:.0%} of the run's last steps. For each task that has an unsolved "
        "competing run, the figure shows the one with the best score: the first test output, and how often "
        "each of its cells was wrong.",
        headline="In the median of {A4.n} unsolved runs, {A4.stuck_share:.0%} of the errors are in cells "
        "that stay wrong.",
        findings="Over the {A4.n} unsolved competing runs, the median share of errors in stuck cells is "
        "{A4.stuck_share:.0%}, and the median number of stuck cells is {A4.stuck_cells}.",
    )
