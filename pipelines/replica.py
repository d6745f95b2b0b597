"""R1: six pairings of a head and a loss, on an automaton that is trained afresh for each task."""

import math
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from itertools import product
from statistics import fmean
from typing import TYPE_CHECKING

import arc_tasks
from grid_automaton import ARMS, Accuracies, Fit, accuracies, fit, is_eligible
from pipelines.params.replica import ReplicaParams
from pipelines.tables import Row, write_table

if TYPE_CHECKING:
    from pipelines.tracked import TrackedLab

SPLIT = "arc1/train"


@dataclass(frozen=True)
class Trial:
    task: arc_tasks.Task
    arm: str
    seed: int
    learning_rate: float
    steps: int


def main(params: ReplicaParams, lab: "TrackedLab") -> None:
    tasks, search_tasks = draw_tasks(params)

    grid = product(search_tasks, ARMS, params.seeds[:1], params.learning_rates)
    search = measure(lab, [Trial(*choice, params.steps) for choice in grid])
    write_table("replica/search", search)

    rates = {arm: best_rate(search, arm) for arm in ARMS}
    choices = product(tasks, ARMS, params.seeds)
    trials = [Trial(task, arm, seed, rates[arm], params.steps) for task, arm, seed in choices]
    write_table("replica/runs", measure(lab, trials))


def draw_tasks(params: ReplicaParams) -> tuple[list[arc_tasks.Task], list[arc_tasks.Task]]:
    """The first eligible tasks of a seeded order are compared on, and the last are searched on."""
    order = arc_tasks.sample(SPLIT, len(arc_tasks.load_all([SPLIT])), params.sample_seed)
    eligible = [task for task in order if is_eligible(task)]
    if (wanted := params.tasks + params.search_tasks) > len(eligible):
        raise arc_tasks.InputError(
            f"params.yaml: replica: tasks and search_tasks make {wanted}, but {len(eligible)} are eligible"
        )
    return eligible[: params.tasks], eligible[-params.search_tasks :]


def best_rate(search: Sequence[Row], arm: str) -> float:
    """The rate with the arm's best mean test accuracy on changed cells; the first listed, in a tie."""
    by_rate: dict[float, list[float]] = {}
    for row in search:
        if row["arm"] == arm:
            # A task whose test changes no cell adds the same to every rate.
            accuracy = row["test_changed_cells"]
            by_rate.setdefault(row["learning_rate"], []).append(0 if math.isnan(accuracy) else accuracy)
    return max(by_rate, key=lambda rate: fmean(by_rate[rate]))


def measure(lab: "TrackedLab", trials: Sequence[Trial]) -> list[Row]:
    rows: list[Row] = []
    for trial, result in zip(trials, lab.map(train, trials), strict=True):
        config, outcome = vars(trial) | {"task": trial.task.id}, judge(trial.task, result)
        attempts = [(grid, grid) for grid in result.test_predictions]
        lab.track(trial.task, attempts, config=config, curves={"loss": result.losses}, summary=outcome)
        rows.append({**config, **outcome})
    return rows


def train(trial: Trial) -> Fit:
    return fit(trial.task, trial.arm, seed=trial.seed, learning_rate=trial.learning_rate, steps=trial.steps)


def judge(task: arc_tasks.Task, result: Fit) -> Row:
    """A run that diverged has nothing right."""
    diverged = not all(map(math.isfinite, result.losses))
    shown = accuracies(
        inputs=[example.input for example in task.demonstrations],
        predictions=result.demonstration_predictions,
        answers=[example.output for example in task.demonstrations],
    )
    test = accuracies(
        inputs=task.test_inputs,
        predictions=result.test_predictions,
        answers=arc_tasks.load_answers([task.id])[task.id],
    )

    def columns(pairs: str, found: Accuracies) -> Row:
        return {f"{pairs}_{name}": 0 * share if diverged else share for name, share in asdict(found).items()}

    return {"diverged": diverged, **columns("demonstration", shown), **columns("test", test)}
