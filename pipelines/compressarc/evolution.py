"""E1 and E2: evolution strategies in the full space and in a subspace, and Adam in the same directions."""

from itertools import product
from typing import Annotated

import pandas as pd
from pydantic import Field

import arc_tasks
from arc_diagnostics import holds
from arc_tasks.settings import Count, CountOrZero, Positive
from arclab import RunSpec
from arclab.methods.compressarc_records import CompressARCRun
from compressarc import Settings
from pipelines.blocks import Block, Factor, Several, TaskId
from pipelines.compressarc.measures import Dimension, describe, summarise, truth_of
from pipelines.report.drawing import BLUE, GREEN, ORANGE, label, panels
from pipelines.report.findings import Evidence, Finding, claim, some
from pipelines.report.sections import Content, listed, section
from pipelines.tables import Row, in_subspace, write_table
from pipelines.tracked import TrackedLab

PASSES_IN_A_STEP = 3
"""A forward and a backward pass cost about as much as three forward passes."""

CURVE_POINTS = 30
_RUN = ["optimizer", "dimension", "scaled", "perturbation", "learning_rate"]
_LINES = {
    ("adam", False): ("Adam, subspace", GREEN),
    ("es", False): ("evolution, subspace", ORANGE),
    ("es", True): ("evolution, full space", BLUE),
}


class Params(Block):
    tasks: Several[TaskId]
    dimension: Dimension
    seed: CountOrZero
    population: Annotated[Count, Field(multiple_of=2)]
    generations: Count
    perturbations: Several[Positive]
    learning_rates: Several[Positive]
    adam_learning_rate: Positive
    adam_steps: Count


def main(params: Params, lab: TrackedLab, part: str) -> None:
    task = arc_tasks.load(part)
    search = Settings(seed=params.seed, optimizer="es", population=params.population)
    searches = [
        RunSpec(task, search, subspace=d, scale_steps=d is not None, perturbation=noise, learning_rate=rate)
        for d, noise, rate in product((None, params.dimension), params.perturbations, params.learning_rates)
    ]
    adam = Settings(seed=params.seed, learning_rate=params.adam_learning_rate, subspace=params.dimension)
    descents = [RunSpec(task, adam, scale_steps=scaled) for scaled in (False, True)]
    runs = lab.run_all(searches, steps=params.generations) + lab.run_all(descents, steps=params.adam_steps)

    rows = [
        {**method(run), **summarise(run), "passes": run.steps * passes(run), "ever_right": ever_right(run)}
        for run in runs
    ]
    write_table("evolution/runs", rows, part=part)
    points = [point for run in runs for point in curve(run)]
    write_table("evolution/curves", points, part=part, columns=[*method(runs[0]), "passes", "loss"])


def method(run: CompressARCRun) -> Row:
    settings = run.spec.settings
    noise = settings.perturbation if settings.optimizer == "es" else None
    own = {"optimizer": settings.optimizer, "perturbation": noise, "learning_rate": settings.learning_rate}
    return {**describe(run.spec), **own}


def passes(run: CompressARCRun) -> int:
    """An update's cost in forward passes. The pass at a population's centre only watches, and is free."""
    return run.spec.settings.population if run.spec.settings.optimizer == "es" else PASSES_IN_A_STEP


def ever_right(run: CompressARCRun) -> bool:
    guesses = {*run.history.guesses("sample"), *run.history.guesses("average"), *run.samples.answers}
    return holds(guesses, truth_of(run.spec.task))


def curve(run: CompressARCRun) -> list[Row]:
    """The mean loss over each of a few equal stretches of the run."""
    loss, stretch = run.history.loss, max(1, run.steps // CURVE_POINTS)
    return [
        {**method(run), "passes": end * passes(run), "loss": float(loss[end - stretch : end].mean())}
        for end in range(stretch, len(loss) + 1, stretch)
    ]


@claim(
    "A smaller space doesn't help evolution strategies",
    published="{runs_solved} of {runs} searches solved; subspace score is {lowest_ratio:.2f} to "
    "{highest_ratio:.2f} times the full space's",
    measured="{runs_solved} of {n} searches solved; subspace score is {lowest_ratio:.2f} to "
    "{highest_ratio:.2f} times the full space's",
    rule="no search solves, by its own vote or by its final weights' samples, and on every task the best "
    "final scores of the two spaces are within a factor of {factor}",
)
def e1(evidence: Evidence, factor: Factor) -> Finding:
    runs = some(evidence["evolution/runs"].query("optimizer == 'es'"))
    small, full = in_subspace(runs), runs[runs.dimension.isna()]
    ratios = small.groupby("task").frozen_score.min() / full.groupby("task").frozen_score.min()
    solved = (runs.solved | runs.frozen_solved).sum()
    measured = {
        "runs_solved": solved,
        "runs_ever_right": runs.ever_right.sum(),
        "lowest_ratio": ratios.min(),
        "highest_ratio": ratios.max(),
        "diverged": runs.diverged.sum(),
    }
    close = ratios.between(1 / factor, factor).all()
    return Finding(close and not solved, len(runs), measured)


@claim(
    "Adam solves in the same directions",
    published="{tasks_solved} of {tasks} tasks solved",
    measured="{tasks_solved} of {n} tasks solved; {tasks_solved_with_scaled_steps} of {n} at the scaled "
    "learning rate",
    rule="Adam solves every task at its default learning rate",
)
def e2(evidence: Evidence) -> Finding:
    runs = evidence["evolution/runs"]
    adam = runs[runs.optimizer == "adam"]
    default = some(adam[~adam.scaled])
    measured = {
        "tasks_solved": default.solved.sum(),
        "tasks_solved_with_scaled_steps": adam.solved[adam.scaled].sum(),
        "share_of_computation": default.passes.mean() / runs.passes[runs.optimizer == "es"].mean(),
    }
    return Finding(default.solved.all(), len(default), measured)


@section("Evolution against Adam", "E1", "E2")
def against_adam(evidence: Evidence) -> Content:
    runs, curves = evidence["evolution/runs"], evidence["evolution/curves"]
    tasks, searches = runs.task.unique(), runs[runs.optimizer == "es"]
    figure, row = panels(len(tasks), height=4.8, sharey=True)
    for axes, task in zip(row, tasks, strict=True):
        named = set()
        for (optimizer, dimension, *_), run in curves[curves.task == task].groupby(_RUN, dropna=False):
            name, colour = _LINES[optimizer, pd.isna(dimension)]
            axes.plot(run.passes, run.loss, color=colour, alpha=0.8, label=None if name in named else name)
            named.add(name)
        axes.set(yscale="log", xlim=(0, None))
        label(axes, f"Task {task}", "computation (forward passes)", "loss (nats)" if axes is row[0] else "")

    return Content(
        figure,
        f"Evolution strategies search without gradients. Each search gets "
        f"{searches.passes.max():,} forward passes, in the full space and in "
        f"{runs.dimension.max():,.0f} random directions, at noise {listed(searches.perturbation.unique())} "
        f"and learning rates {listed(searches.learning_rate.unique())}. In the subspace both are multiplied "
        "by √(D/d), so that the weights move as far. Adam then trains in the same directions, at the "
        "default and the scaled learning rate. Its backward passes are counted at their cost in forward "
        "passes.",
        headline="Of {E1.n} searches by evolution, {E1.runs_solved} solve their task. With "
        "{E2.share_of_computation:.0%} of the computation, Adam solves {E2.tasks_solved} of {E2.n} tasks at "
        "its default learning rate, and {E2.tasks_solved_with_scaled_steps} at the scaled one.",
        findings="Of the {E1.n} searches, {E1.runs_ever_right} produce the right grid at any step. Depending "
        "on the task, the subspace's best final score is {E1.lowest_ratio:.2f} to {E1.highest_ratio:.2f} "
        "times the full space's. Each line in the figure is one run.",
    )
