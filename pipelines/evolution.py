"""E1 and E2: evolution strategies in the full space and in a subspace, and Adam in the same directions."""

from itertools import product
from typing import TYPE_CHECKING

import arc_tasks
from arc_diagnostics import holds
from arclab import Run, RunSpec
from compressarc import Settings
from pipelines.measures import describe, summarise, truth_of
from pipelines.params.evolution import EvolutionParams
from pipelines.tables import Row, write_table

if TYPE_CHECKING:
    from pipelines.tracked import TrackedLab

PASSES_IN_A_STEP = 3
"""A forward and a backward pass cost about as much as three forward passes."""

CURVE_POINTS = 30


def main(params: EvolutionParams, lab: "TrackedLab", part: str) -> None:
    task = arc_tasks.load(part)
    searches = [
        Settings(
            seed=params.seed,
            optimizer="es",
            population=params.population,
            perturbation=perturbation,
            learning_rate=rate,
            subspace=dimension,
            scale_steps=dimension is not None,
        )
        for dimension, perturbation, rate in product(
            (None, params.dimension), params.perturbations, params.learning_rates
        )
    ]
    descents = [
        Settings(
            seed=params.seed,
            learning_rate=params.adam_learning_rate,
            subspace=params.dimension,
            scale_steps=scaled,
        )
        for scaled in (False, True)
    ]
    runs = lab.run_all([RunSpec(task, settings) for settings in searches], steps=params.generations)
    runs += lab.run_all([RunSpec(task, settings) for settings in descents], steps=params.adam_steps)

    rows = [
        {**method(run), **summarise(run), "passes": run.steps * passes(run), "ever_right": ever_right(run)}
        for run in runs
    ]
    write_table("evolution/runs", rows, part=part)
    points = [point for run in runs for point in curve(run)]
    write_table("evolution/curves", points, part=part, columns=[*method(runs[0]), "passes", "loss"])


def method(run: Run) -> Row:
    settings = run.spec.settings
    return {
        **describe(run.spec),
        "optimizer": settings.optimizer,
        "perturbation": settings.perturbation if settings.optimizer == "es" else None,
        "learning_rate": settings.learning_rate,
    }


def passes(run: Run) -> int:
    """An update's cost in forward passes. The pass at a population's centre only watches, and is free."""
    return run.spec.settings.population if run.spec.settings.optimizer == "es" else PASSES_IN_A_STEP


def ever_right(run: Run) -> bool:
    guesses = {*run.history.guesses("sample"), *run.history.guesses("average"), *run.samples.answers}
    return holds(guesses, truth_of(run.spec.task))


def curve(run: Run) -> list[Row]:
    """The mean loss over each of a few equal stretches of the run."""
    loss, stretch = run.history.loss, max(1, run.steps // CURVE_POINTS)
    return [
        {**method(run), "passes": end * passes(run), "loss": float(loss[end - stretch : end].mean())}
        for end in range(stretch, len(loss) + 1, stretch)
    ]
