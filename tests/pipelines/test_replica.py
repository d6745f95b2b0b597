import math
import pickle
from functools import partial

import pytest

import arc_tasks
from arclab.tracking import Tracker
from grid_automaton import Fit, fit, is_eligible
from pipelines.losses.replica import Params, best_rate, draw_tasks, judge, train
from pipelines.tracked import OwnRun


def params(**changes):
    full = {"sample_seed": 0, "tasks": 24, "search_tasks": 8, "learning_rates": [0.02], "seeds": [0]}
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


def test_demonstrations_and_tests_are_judged_apart():
    task = arc_tasks.load("6f8cd79b")
    row = judge(task, Fit(tuple(pair.output for pair in task.demonstrations), task.test_inputs, (1.0,)))
    assert (row["demonstration_grids"], row["test_grids"], row["test_changed_cells"]) == (1, 0, 0)
    assert row["test_cells"] == pytest.approx(5 * 4 / (7 * 6))


def test_a_diverged_fit_is_a_row_with_nothing_right():
    task = arc_tasks.load("6f8cd79b")
    row = judge(task, fit(task, "circular", learning_rate=1e30, steps=5))
    assert row.pop("diverged")
    assert set(row.values()) == {0}


@pytest.mark.parametrize(("id", "is_held_out"), [("0d3d703e", False), ("6f8cd79b", True)])
def test_a_trial_logs_its_curve_and_unless_it_is_held_out_its_outcome(id, is_held_out, tmp_path, logged):
    task, start = arc_tasks.load(id), partial(OwnRun, Tracker(tmp_path, group="replica"))
    row = train((task, "circular", 1, 0.01), steps=20, start=pickle.loads(pickle.dumps(start)))
    [run], losses = logged(), fit(task, "circular", seed=1, learning_rate=0.01, steps=20).losses
    assert run.config.items() >= {"task": id, "arm": "circular", "seed": 1, "steps": 20}.items()
    assert {point["_step"]: point["loss"] for point in run.points} == {9: losses[9], 19: losses[19]}
    assert run.summary.get("test_cells") == (None if is_held_out else row["test_cells"])
    assert ("picture/path" not in run.points[-1]) == is_held_out
