import math
from dataclasses import replace

import pytest

import arc_tasks
from arc_tasks import Candidate, Prediction
from arclab import Compute, Lab, RunSpec
from grid_automaton import fit, is_eligible
from pipelines.losses.automaton import AutomatonMethod
from pipelines.losses.replica import Params, best_rate, draw_tasks, judge


def params(**changes):
    full = {"sample_seed": 0, "tasks": 24, "search_tasks": 8, "learning_rates": [0.02], "seeds": 1}
    return Params(**full | changes, steps=1)


def test_rates_are_searched_on_other_eligible_tasks():
    tasks, search_tasks = draw_tasks(params())
    assert (len(tasks), len(search_tasks), len({*tasks, *search_tasks})) == (24, 8, 32)
    assert all(map(is_eligible, tasks + search_tasks))
    assert draw_tasks(params(tasks=5)) == (tasks[:5], search_tasks)


def test_more_tasks_than_are_eligible_are_refused():
    with pytest.raises(arc_tasks.InputError, match="make 143, but 142 are eligible"):
        draw_tasks(params(tasks=135))


def test_each_arm_gets_its_own_best_rate():
    accuracies = {
        ("one_hot", 0.1): [0.9, 0.1, math.nan],
        ("one_hot", 0.2): [0.6, 0.6, math.nan],
        ("circular", 0.1): [0.5, 0.5, math.nan],
        ("circular", 0.2): [0.5, 0.5, math.nan],
    }
    search = [
        {"arm": arm, "learning_rate": rate, "test_changed_cells": value}
        for (arm, rate), values in accuracies.items()
        for value in values
    ]
    assert (best_rate(search, "one_hot"), best_rate(search, "circular")) == (0.2, 0.1)


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    with Lab(tmp_path_factory.mktemp("store"), Compute(jobs=1)) as lab:
        yield lab


def test_a_stored_run_is_the_fit_and_is_not_made_again(lab):
    task, settings = arc_tasks.load("6f8cd79b"), {"arm": "circular", "seed": 1, "steps": 20}
    lab.run_all([spec := RunSpec(task, AutomatonMethod(**settings))])
    with Lab(lab.store.folder) as later:
        assert later.stored([spec])[0].finished
        assert not later.stored([RunSpec(task, spec.settings, arm="one_hot")])[0].finished
        [run], expected = later.run_all([spec]), fit(task, **settings)
        assert later.records(run.spec).fitted_demonstrations() == expected.demonstration_predictions
    assert run.curves["loss"].tolist() == pytest.approx(expected.losses, rel=1e-3)
    assert tuple(first for first, _ in run.prediction.attempts) == expected.test_predictions


def test_demonstrations_and_tests_are_judged_apart(lab):
    [run] = lab.run_all([RunSpec(task := arc_tasks.load("6f8cd79b"), AutomatonMethod(steps=100))])
    row = judge(lab, replace(run, prediction=Prediction([[Candidate(task.test_inputs[0], 1.0)]])))
    assert (row["demonstration_grids"], row["test_grids"], row["test_changed_cells"]) == (1, 0, 0)
    assert row["test_cells"] == pytest.approx(5 * 4 / (7 * 6))


def test_a_diverged_fit_is_a_row_with_nothing_right(lab):
    [run] = lab.run_all([RunSpec(arc_tasks.load("6f8cd79b"), AutomatonMethod(learning_rate=1e30, steps=5))])
    row = judge(lab, run)
    assert row["diverged"]
    assert {share for name, share in row.items() if name.startswith(("test", "demonstration"))} == {0}
