import json
import math
import weakref
from dataclasses import replace
from itertools import pairwise
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import arc_tasks
from arc_tasks import Candidate, Prediction, Task
from arclab import Compute, Lab
from arclab.execution.scheduling import Entry
from arclab.methods import ConditionedMethod, EnsembleMethod, choice
from arclab.methods.ensemble import chance
from arclab.methods.ensemble.evidence import by_one_solver, joined
from arclab.methods.ensemble.method import cheap_answers_first
from arclab.methods.ensemble.run import SEARCHES, doubt

SHORT = EnsembleMethod(search_effort=0.02, network_work=0.3, hints=3, backend="fused")
ONE, TWO, THREE = (((n,),) for n in (1, 2, 3))


def noise(seed):
    """No short program explains it."""
    grids = np.random.default_rng(seed).integers(0, 3, (3, 2, 3, 3)).tolist()
    pairs = [{"input": before, "output": after} for before, after in grids]
    return Task.from_json(f"noise{seed}", {"train": pairs[:2], "test": pairs[2:]})


def searched(grid=ONE, vote=1.0, **evidence):
    found = {"program": "p", "bits": 10, "exact": True, "wrong_cells": 0, "programs": 1, "habits_broken": 0}
    return Candidate(grid, vote, found | evidence)


def test_a_short_program_ends_the_task_and_is_explained(arclab):
    options = ("3c9b0459",)
    assert "turn(input, half)" in arclab("solve", *options).out
    task = json.loads(Path("out/results.json").read_bytes())["tasks"]["3c9b0459"]
    [run], [[best, *_]] = task["runs"], task["candidates"]
    assert (task["status"], task["solved"], run["evidence"]["network work"]) == ("done", True, 0)
    assert task["cost"]["work"] == run["evidence"]["search work"] < 1
    assert 0.5 < best["weight"] <= run["evidence"]["chance"] < 1
    assert arclab("inspect", *options).status == 0
    assert "turn(input, half)" in next(Path("out/pages").rglob("3c9b0459.html")).read_text("utf-8")


def test_an_unexplained_task_gets_the_networks_budget_and_no_more(saves, tmp_path):
    with Lab(tmp_path, Compute(jobs=1)) as lab:
        [result] = lab.solve(SHORT, [noise(0)])
    assert 0.28 < result.prediction.evidence["network work"] <= 0.3
    assert all(by_one_solver(result.prediction, solver).candidates[0] for solver in ("search", "network"))


def test_a_network_that_has_ended_is_freed_before_the_next_starts(monkeypatch):
    monkeypatch.setattr("compressarc.conditioned.STEPS", 11)
    start, runs = ConditionedMethod.start, []

    def start_alone(method, task, device):
        assert [run() for run in runs] == [None] * len(runs)
        runs.append(weakref.ref((learner := start(method, task, device)).training))
        return learner

    monkeypatch.setattr(ConditionedMethod, "start", start_alone)
    SHORT.start(noise(0), "cpu").advance(SHORT.steps, math.inf)
    assert len(runs) == 4


def test_a_run_that_is_saved_and_loaded_on_the_way_equals_an_unbroken_one(monkeypatch):
    monkeypatch.setattr("compressarc.conditioned.STEPS", 25)  # so that runs end, and others start
    monkeypatch.setattr("arclab.methods.ensemble.settings._MOST_RUNS", 1000)
    unbroken, state = SHORT.start(noise(0), "cpu"), None
    unbroken.advance(SHORT.steps, math.inf)
    for steps, stop in pairwise([0, 1, 3, 8, 15, SHORT.steps]):
        run = SHORT.start(noise(0), "cpu")
        if state:
            run.steps = steps
            run.load(state)
        run.advance(stop, math.inf)
        state = run.state()
    assert len(run.notes.ended_runs) == 2
    assert run.prediction().to_json() == unbroken.prediction().to_json()


def test_a_task_s_answer_is_the_same_alone_and_in_a_batch_on_two_workers(tmp_path):
    with Lab(tmp_path / "batch", Compute(jobs=2)) as lab:
        *_, in_batch = lab.solve(SHORT, [noise(1), arc_tasks.load("3c9b0459"), noise(0)], time_limit=500)
    alone = SHORT.start(noise(0), "cpu")
    alone.advance(SHORT.steps, math.inf)
    assert in_batch.prediction.attempts == chance.ranked(alone.prediction()).attempts


def test_every_task_has_each_search_before_any_is_trained(saves, tmp_path):
    with Lab(tmp_path, Compute(jobs=1)) as lab:
        lab.solve(SHORT, [noise(0), noise(1)])
    assert [start for start, _ in saves[:7]] == [0, 0, 1, 1, 2, 2, 3]


def test_under_a_time_limit_the_least_sure_task_is_trained_next():
    def entry(steps, solved):
        return Entry(None, latest=SimpleNamespace(steps=steps, prediction=Prediction([], {"chance": solved})))

    sure, unsure, well_trained = entry(len(SEARCHES), 0.8), entry(len(SEARCHES), 0.1), entry(12, 0.0)
    assert cheap_answers_first([sure, well_trained, unsure], 2, 100) == (unsure, 0)
    assert cheap_answers_first([sure, well_trained], 2, 100) == (sure, 0)


def test_a_settled_run_ends_the_task_unless_shares_are_equal():
    for by_evidence in (True, False):
        run = replace(SHORT, by_evidence=by_evidence).start(noise(0), "cpu")
        run.advance(len(SEARCHES), math.inf)
        run.notes.ended_runs.append(Prediction([[Candidate(ONE)]], {"settled": True}).to_json())
        run.advance(len(SEARCHES), math.inf)
        assert (run.steps == SHORT.steps) == by_evidence


def test_an_all_black_task_has_a_black_answer(saves, tmp_path):
    black = [[0, 0]]
    task = Task.from_json("black", {"train": [{"input": black, "output": black}], "test": [{"input": black}]})
    with Lab(tmp_path, Compute(jobs=1)) as lab:
        [result] = lab.solve(replace(SHORT, by_evidence=False), [task])
    assert result.prediction.attempts[0][0] == ((0, 0),)


@pytest.mark.parametrize(("sure", "expected"), [(0.99, 0), (0.75, 0.5), (0.1, 1)])
def test_the_networks_share_grows_as_the_search_s_chance_falls(sure, expected):
    assert doubt(Prediction([[searched()]], {"chance": sure})) == pytest.approx(expected)


@pytest.mark.parametrize(("effort", "search", "steps"), [(0.01, 0.5, 0), (0.5, 10, 150), (2, 20, 800)])
def test_a_small_budget_goes_to_the_search_first(effort, search, steps):
    method = EnsembleMethod(effort=effort)
    assert (method.search.effort, method.training_steps(0.1)) == pytest.approx((search, steps), abs=1e-6)


def test_the_answers_of_both_solvers_turn_with_the_task():
    view, answers = arc_tasks.Augmentation.draw(noise(0), "any", symmetry=5), []
    for task in (noise(0), view.task(noise(0))):
        (run := SHORT.start(task, "cpu")).advance(SHORT.steps, math.inf)
        answers.append([each.grid for each in chance.ranked(run.prediction()).candidates[0]])
    assert list(map(view.grid, answers[0])) == answers[1]


def test_a_grid_that_both_solvers_give_is_one_candidate_with_the_evidence_of_both(tiny):
    runs = [
        Prediction([[Candidate(first, 0.6, {"demonstrations_right": 1.0}), Candidate(second, 0.2)]])
        for first, second in ((TWO, THREE), (TWO, ONE))
    ]
    [column] = joined(tiny, Prediction([[searched(ONE, 0.7), searched(TWO, 0.3)]]), runs)
    names = ("search_vote", "network_vote", "runs_led")
    assert {each.grid: tuple(map(each.evidence.get, names)) for each in column} == {
        ONE: (0.7, 0.1, 0),
        TWO: (0.3, 0.6, 2),
        THREE: (None, 0.1, 0),
    }


SHARES = st.floats(0, 1)
EVIDENCE = st.fixed_dictionaries(
    {"habits_broken": st.integers(0, 16), "bits": st.integers(0, 10**6), "exact": st.booleans()},
    optional={"search_vote": SHARES, "network_vote": SHARES, "demonstrations_right": SHARES},
)


@settings(derandomize=True, max_examples=50, deadline=None)
@given(st.lists(EVIDENCE, min_size=1, max_size=10))
def test_chances_fall_down_the_ranking_and_sum_to_at_most_one(column):
    prediction = chance.ranked(Prediction([[Candidate(((n,),), 0, each) for n, each in enumerate(column)]]))
    found = [each.weight for each in prediction.candidates[0]]
    assert found == sorted(found, reverse=True)
    assert 0 <= prediction.evidence["chance"] == sum(found[:2]) <= sum(found) <= 1 + 1e-5


def test_the_fit_recovers_the_chances_that_made_its_data():
    random, true = np.random.default_rng(0), {"constant": -3.0, "habits broken": -1.0, "network vote": 4.0}
    columns = []
    for _ in range(2000):
        column = [
            {"habits_broken": random.integers(3), "network_vote": random.random() ** 4} for _ in range(3)
        ]
        shares = choice.chances(column, true, chance.features)
        right = random.choice(4, p=[*shares, 1 - shares.sum()])
        columns.append([each | {"right": n == right} for n, each in enumerate(column)])
    assert choice.fit(columns, chance.features) == pytest.approx(
        dict.fromkeys(chance.features(column)[0], 0) | true, abs=0.3
    )


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (("--effort", 0), "effort must be greater than 0"),
        (("--effort", "nan"), "effort must be a finite number"),
        (("--set", "hints=-1"), "hints must be greater than or equal to 0"),
        (("--steps", 5), "--steps is an option of"),
        (("--set", "primitives=absent.py"), "absent.py"),
    ],
)
def test_bad_settings_are_refused(arclab, options, cause):
    done = arclab("solve", "3c9b0459", "--method", "ensemble", *options)
    assert (done.status, cause in done.err) == (2, True)
