"""A1 to A4: what the score says about the answer, in `subspace` and step by step on one task."""

from contextlib import suppress
from itertools import cycle, permutations, product

import numpy as np
import pandas as pd

import arc_diagnostics as diagnostics
import arc_tasks
from arc_tasks.drawing import PALETTE, new_figure
from arc_tasks.settings import Count, Positive
from arclab import RunSpec
from arclab.methods.compressarc_records import CompressARCRun
from compressarc import Settings
from pipelines.blocks import Block, Several, Share, TaskId, own_seed
from pipelines.compressarc.measures import WINDOW, Dimension, describe, summarise, truth_of, write_wrong_cells
from pipelines.report.drawing import BLUE, COLOURS, GREY, WIDTH, label, panels
from pipelines.report.findings import Evidence, Finding, Plan, claim, some
from pipelines.report.sections import Content, section
from pipelines.tables import RUN, NoRuns, Row, in_subspace, write_table
from pipelines.tracked import TrackedLab

STEP_COLUMNS = ("task", "seed", "dimension", "scaled", "step", "loss", "cell_accuracy")
_SMOOTHING = 25
_STALLS_SHOWN = 7


class Params(Block):
    task: TaskId
    seeds: Count
    dimensions: Several[Dimension]
    steps: Count
    error_window: Count


def main(params: Params, lab: TrackedLab) -> None:
    task, spaces = arc_tasks.load(params.task), (None, *params.dimensions)
    each = product(range(params.seeds), spaces)
    specs = [RunSpec(task, Settings(seed=own_seed(task, repeat), subspace=d)) for repeat, d in each]
    runs = lab.run_all(specs, steps=params.steps)

    write_table("trajectory/runs", [{**summarise(run), **settling(run)} for run in runs])
    first_seed = [row for run in runs[: len(spaces)] for row in steps(run)]
    write_table("trajectory/steps", first_seed, columns=STEP_COLUMNS)
    write_wrong_cells("trajectory/cells", runs, params.error_window)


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
    published="one seed, with a score of {lower_score} and {its_accuracy:.0%} of cells right in a subspace, "
    "against {higher_score} and every cell in the full space",
    measured="such a pair among that task's runs on {share!c} seeds, or {share!i:.0%}",
    rule="the share of seeds on which some run has a lower score than another, and an accuracy at least "
    "{gap:.0p} points lower,",
    form=".0%",
    units="seeds",
    advice=(
        "Don't choose between runs by their score alone.",
        "Treat it as an exception: on this task a lower score seldom has a clearly worse answer.",
    ),
)
def a1(evidence: Evidence, plan: Plan, gap: Positive) -> Finding:
    def is_inverted(runs: pd.DataFrame) -> bool:
        pairs = permutations(runs[~runs.diverged].itertuples(), 2)
        gaps = (high.cell_accuracy - low.cell_accuracy for low, high in pairs if low.score < high.score)
        return any(round(each, 9) >= gap for each in gaps)  # 0.95 - 0.9 falls short of 0.05 in binary

    inverted = [is_inverted(runs) for _, runs in evidence["trajectory/runs"].groupby("seed") if len(runs) > 1]
    return plan.judge({"share": evidence.share(some(inverted))})


@claim(
    "The answer settles long before the score",
    published="that on one task the guess is exact from step {earliest_step} to {latest_step} on, while the "
    "score goes on falling",
    measured="that this holds on {share!c} seeds, or {share!i:.0%}. The guess ends exact on {settled!c}. "
    "In the median of those it is exact from step {median_step:.0f}, and the score then falls "
    "{median_fall:.0%}",
    rule="the share of seeds whose guess is exact from step {step} or sooner on, and whose score then falls "
    "by at least {fall:.0%},",
    form=".0%",
    units="seeds",
    advice=(
        "Stop a run when its answer stops changing, not when its score does.",
        "Don't stop early on the strength of one seed: the answer often settles late, or not at all.",
    ),
)
def a2(evidence: Evidence, plan: Plan, step: Count, fall: Share) -> Finding:
    runs = some((every := evidence["trajectory/runs"])[every.dimension.isna()])
    falls = (1 - runs.score / runs.settled_score).round(9)
    measured = {
        "share": evidence.share((runs.settled_step <= step) & (falls >= fall)),
        "settled": evidence.share(runs.settled_step.notna()),
        "median_step": runs.settled_step.dropna().median(),
        "median_fall": falls.dropna().median(),
    }
    return plan.judge(measured)


@claim(
    "The score barely ranks competing runs by their accuracy",
    published="a rank correlation of {rank_correlation:.2f} over {runs} runs, where −1 would be perfect",
    measured="{rank_correlation!i:.2f}, over {runs} runs on {n} tasks. It is {kl_rank_correlation!i:.2f} for "
    "the score's KL part, and {reconstruction_rank_correlation!i:.2f} for its reconstruction part. In "
    "{best_score_unsolved} of the {mixed_tasks} tasks with both solved and unsolved competing runs, the run "
    "with the best score is unsolved",
    rule="the mean rank correlation of score and accuracy within a task",
    form=".2f",
    advice=(
        "Among runs with similar scores, let them vote, and don't just keep the lowest.",
        "Among runs on one task, the lowest score is a fair choice.",
    ),
)
def a3(evidence: Evidence, plan: Plan) -> Finding:
    runs = some(competitors(evidence))
    correlation, of_kl, of_reconstruction = (
        evidence.by_task(diagnostics.within_task_rank_correlation, runs, column, "cell_accuracy")
        for column in ("score", "kl", "reconstruction")
    )
    mixed = runs[runs.groupby("task").solved.transform("nunique") > 1]
    best = mixed.sort_values("score", kind="stable").drop_duplicates("task")
    measured = {
        "rank_correlation": correlation,
        "kl_rank_correlation": of_kl,
        "reconstruction_rank_correlation": of_reconstruction,
        "runs": len(runs),
        "mixed_tasks": len(best),
        "best_score_unsolved": (~best.solved).sum(),
    }
    return plan.judge(measured)


@claim(
    "A stalled run sits on one wrong grid",
    published="one run, with all of its errors in {stuck_cells} stuck cells",
    measured="{stuck_share!i:.0%} of the errors in stuck cells, over {runs} unsolved competing runs on {n} "
    "tasks. The likeliest cause of a difference is the source's one task and setting: with those, "
    "{own_stalls} of {own_seeds} seeds don't solve, and {own_stuck} of them meet the threshold below",
    rule="the mean share of an unsolved competing run's errors that are in stuck cells",
    form=".0%",
    advice=(
        "Give a stalled run another seed, not more steps.",
        "Don't take a stalled run for a frozen one: its guess keeps moving, so look at its other candidates.",
    ),
)
def a4(evidence: Evidence, plan: Plan, stuck_rate: Share, dimension: Count) -> Finding:
    def stuck_shares(runs: pd.DataFrame, cells: pd.DataFrame) -> pd.Series:
        """Of the unsolved runs. One without errors hasn't stalled."""
        shares = cells.groupby(RUN).error_rate.agg(
            lambda rates: diagnostics.stuck_share([rates], threshold=stuck_rate)
        )
        return shares.reindex(runs[~runs.solved].set_index(RUN).index, fill_value=0.0)

    shares = some(stuck_shares(competitors(evidence), evidence["subspace/cells"]))
    measured = {"stuck_share": evidence.mean(shares), "runs": len(shares)}
    with suppress(NoRuns):
        own = (runs := evidence["trajectory/runs"])[runs.dimension == dimension]
        stuck = stuck_shares(some(own), evidence["trajectory/cells"]) > plan.above
        measured |= {"own_seeds": len(own), "own_stalls": len(stuck), "own_stuck": stuck.sum()}
    return plan.judge(measured)


def competitors(evidence: Evidence) -> pd.DataFrame:
    runs = in_subspace(evidence["subspace/runs"])
    return runs[diagnostics.competing(runs.task, runs.score, factor=evidence.params.competing_factor)]


@section("Score against accuracy", "A1", "A2", "A3")
def score_and_accuracy(evidence: Evidence) -> Content:
    runs, steps = competitors(evidence), evidence["trajectory/steps"].fillna(0)
    followed = evidence["trajectory/runs"].task.iloc[0]
    figure, (ranks, accuracy, loss) = panels(3, height=5, width_ratios=(4, 3, 3))
    ratios = runs.score / runs.groupby("task").score.transform("min")
    for solved, own in runs.groupby("solved"):
        colour, name = (BLUE, "solved") if solved else (GREY, "unsolved")
        ranks.plot(ratios[own.index], own.cell_accuracy, ".", color=colour, alpha=0.7, label=name)
    label(ranks, "Competing runs", "score ÷ the task's best score", "cells right", percent="y")
    for (dimension, run), colour in zip(
        steps[steps.seed == steps.seed[0]].groupby("dimension"), cycle(COLOURS)
    ):
        smooth = run[["loss", "cell_accuracy"]].rolling(_SMOOTHING, min_periods=1).mean()
        name = f"d = {dimension:,.0f}" if dimension else "full space"
        accuracy.plot(run.step, smooth.cell_accuracy, color=colour, linewidth=1, label=name)
        loss.plot(run.step, smooth.loss, color=colour, linewidth=1)
    loss.set_yscale("log")
    label(accuracy, f"One seed of {followed}", "training step", "cells right", percent="y", legend_columns=1)
    label(loss, "The same runs", "training step", "loss (nats)")

    return Content(
        figure,
        f"A subspace run *competes* if its score is within {evidence.params.competing_factor:g} times the "
        "best subspace score on its task. A run's *guess* is the running average of its samples, and its "
        "accuracy is the share of test cells that the guess has right. The source's task, "
        f"`{followed}`, is also followed step by step, in the full space and in subspaces. Its curves are "
        f"smoothed over {_SMOOTHING} steps.",
        headline="Score and accuracy have a rank correlation of {A3.rank_correlation:.2f} (−1 is perfect). "
        "On the source's task, the answer settles long before the score on {A2.share!c} seeds.",
    )


@section("Stalled cells", "A4")
def stalled_cells(evidence: Evidence) -> Content:
    runs, cells = competitors(evidence), evidence["subspace/cells"]
    shown = runs[~runs.solved].sort_values("score", kind="stable").drop_duplicates("task").sort_values("task")
    shown = shown.head(_STALLS_SHOWN)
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
        f"{evidence.params.A4.stuck_rate:.0%} of the run's last steps. For the first tasks with an "
        "unsolved competing run, the figure shows the one with the best score: the first test output, and "
        "how often each of its cells was wrong.",
        headline="Over {A4.runs} unsolved runs, {A4.stuck_share:.0%} of the errors are in cells that stay "
        "wrong.",
    )
