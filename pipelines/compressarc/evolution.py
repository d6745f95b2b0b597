"""E1 and E2: evolution strategies in the full space and in a subspace, and Adam in the same directions."""

from itertools import product
from typing import Annotated

import pandas as pd
from pydantic import Field

import arc_tasks
from arc_diagnostics import holds
from arc_tasks.settings import Count, Positive
from arclab import RunSpec
from arclab.methods.compressarc_records import CompressARCRun
from compressarc import Settings
from pipelines.blocks import Block, Several, TaskId, own_seed
from pipelines.compressarc.measures import Dimension, describe, summarise, truth_of
from pipelines.report.drawing import BLUE, GREEN, ORANGE, label, panels
from pipelines.report.findings import Evidence, Finding, Plan, claim, some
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
    population: Annotated[Count, Field(multiple_of=2)]
    generations: Count
    perturbations: Several[Positive]
    learning_rates: Several[Positive]
    adam_learning_rate: Positive
    adam_steps: Count
    adam_seeds: dict[TaskId, Count]


def main(params: Params, lab: TrackedLab, part: str) -> None:
    task = arc_tasks.load(part)
    search = Settings(seed=own_seed(task), optimizer="es", population=params.population)
    searches = [
        RunSpec(task, search, subspace=d, scale_steps=d is not None, perturbation=noise, learning_rate=rate)
        for d, noise, rate in product((None, params.dimension), params.perturbations, params.learning_rates)
    ]
    adam = Settings(learning_rate=params.adam_learning_rate, subspace=params.dimension)
    seeds = [own_seed(task, repeat) for repeat in range(params.adam_seeds.get(part, 1))]
    descents = [RunSpec(task, adam, seed=seed, scale_steps=s) for seed, s in product(seeds, (False, True))]
    runs = lab.run_all(searches, steps=params.generations) + lab.run_all(descents, steps=params.adam_steps)

    rows = [
        {**method(run), **summarise(run), "passes": run.steps * passes(run), "ever_right": ever_right(run)}
        for run in runs
    ]
    write_table("evolution/runs", rows, part=part)
    points = [point for run in runs if run.spec.settings.seed == seeds[0] for point in curve(run)]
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
    published="a score {lowest_ratio:.2f} to {highest_ratio:.2f} times the full space's, and none of {runs} "
    "searches solving its task",
    measured="a best score {ratio!i:.2f} times the full space's, over {n} tasks. Of the {runs} searches, "
    "{runs_solved} solve their task, and {runs_ever_right} give the right grid at any step",
    rule="the mean ratio of the subspace's best score to the full space's",
    form=".2f",
    advice=(
        "Don't expect a random subspace to rescue a search without gradients.",
        "Try both spaces: the size of the space does change what a search finds.",
    ),
)
def e1(evidence: Evidence, plan: Plan) -> Finding:
    runs = some(evidence["evolution/runs"].query("optimizer == 'es'"))
    small, full = in_subspace(runs), runs[runs.dimension.isna()]
    ratios = small.groupby("task").frozen_score.min() / full.groupby("task").frozen_score.min()
    measured = {
        "ratio": evidence.mean(ratios),
        "runs": len(runs),
        "runs_solved": (runs.solved | runs.frozen_solved).sum(),
        "runs_ever_right": runs.ever_right.sum(),
        "diverged": runs.diverged.sum(),
    }
    return plan.judge(measured)


@claim(
    "Adam solves in the same directions",
    published="that Adam solves both of two tasks, with {share_of_computation:.0%} of the computation",
    measured="that it solves both on {share!c} seeds, or {share!i:.0%}, at the default learning rate. The "
    "source doesn't give its rate, which is the likeliest cause of a difference. At the scaled rate both are "
    "solved on {scaled_share!c} seeds, or {scaled_share!i:.0%}",
    rule="the share of seeds on which the default rate solves both tasks",
    form=".0%",
    units="seeds",
    advice=(
        "Use gradients wherever you have them.",
        "Use gradients wherever you have them, but try the scaled learning rate, and more than one seed.",
    ),
)
def e2(evidence: Evidence, plan: Plan, tasks: Several[TaskId]) -> Finding:
    runs = evidence["evolution/runs"]
    adam = some(runs[runs.optimizer == "adam"])
    adam = adam.assign(repeat=adam.groupby(["task", "scaled"]).cumcount())
    solved = adam.pivot(index=["scaled", "repeat"], columns="task", values="solved").reindex(columns=tasks)
    both = some(solved.dropna()).all(axis="columns")
    measured = {
        "share": evidence.share(both.loc[False]),
        "scaled_share": evidence.share(both.loc[True]),
        "share_of_computation": adam.passes.mean() / runs.passes[runs.optimizer == "es"].mean(),
    }
    return plan.judge(measured)


@section("Evolution against Adam", "E1", "E2")
def against_adam(evidence: Evidence) -> Content:
    runs, curves = evidence["evolution/runs"], evidence["evolution/curves"]
    tasks, searches = runs.task.unique()[:2], runs[runs.optimizer == "es"]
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
        "passes. The figure shows the first tasks, with a line for each run.",
        headline="Of {E1.runs} searches by evolution, {E1.runs_solved} solve their task. Adam gets "
        "{E2.share_of_computation:.0%} of their computation.",
    )
