"""The splits and the measures of the language model's stages."""

from collections import Counter
from dataclasses import replace
from itertools import combinations

import pytest

import arc_tasks
from arc_tasks import Candidate, Example, InputError, Prediction, Task, canonical
from pipelines.checkout import ROOT
from pipelines.losses import qwen_adapt, qwen_measures, qwen_search
from pipelines.losses.qwen import TaskParams, draw_tasks, pretraining_tasks
from pipelines.losses.qwen_measures import judge
from pipelines.profiles import PROFILES, overridden
from pipelines.study import check, read_yaml
from pipelines.tables import Tables


def forms(tasks):
    return {canonical(example) for task in tasks for example in task.demonstrations}


def test_the_full_profiles_splits_share_no_example_though_its_sources_do(monkeypatch):
    monkeypatch.chdir(ROOT)
    params = check(overridden({})).qwen.tasks
    held_out, development, _ = draw_tasks(params)
    pretraining = pretraining_tasks(params)
    answers = arc_tasks.load_answers(["arc1/eval"])
    whole = [
        [Task(t.id, (*t.demonstrations, *map(Example, t.test_inputs, answers[t.id])), ()) for t in tasks]
        for tasks in (held_out, development)
    ]
    assert len(held_out) >= 30
    assert max(len(row) for t in whole[0] for e in t.demonstrations for row in (e.output, *e.output)) == 10
    for one, other in combinations(map(forms, [*whole, pretraining]), 2):
        assert one.isdisjoint(other)
    copies = [
        task for task in arc_tasks.load_all(["arc2/train"]) if task.id in {each.id for each in held_out}
    ]
    assert not forms(held_out).isdisjoint(forms(copies))
    assert len({task.id for task in pretraining}) == len(pretraining)

    tracked = Tables({"qwen_adapt": ["1", "2"], "qwen_search": [], "qwen_pretrain": []}.get)
    assert {task.id for task in held_out} == set(tracked["qwen_adapt/runs"].task)
    assert [task.id for task in development] == list(tracked["qwen_search/runs"].task.unique())
    assert len(pretraining) == tracked["qwen_pretrain/run"].tasks[0]


def test_a_task_under_another_id_is_kept_out_of_pretraining(monkeypatch):
    """ARC-AGI-1's training task 40853293 is its evaluation task 070dd51e."""
    twin, others = arc_tasks.load("40853293"), arc_tasks.load_all(["0962bcdd", "be03b35f"])
    monkeypatch.setattr(arc_tasks, "sample", lambda *_: [arc_tasks.load("070dd51e"), others[1]])
    monkeypatch.setattr(arc_tasks, "load_all", lambda _: [twin, others[0]])
    sample = {"split": "arc1/eval", "max_side": 30, "tasks": 1}
    corpus = {"splits": ["arc1/train"], "max_side": 30}
    params = TaskParams(seed=0, held_out=sample, development=sample, pretraining=corpus)
    assert [task.id for task in pretraining_tasks(params)] == ["0962bcdd"]


def test_every_loss_gets_the_settings_that_did_best_in_development(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    few = {"qwen.tasks.held_out.tasks": 3, "qwen.tasks.development.tasks": 1}
    params, asked = check(overridden(few)).qwen, []
    changed = {"unadapted": (1, 1), "slow": (0.9, 0.1), "unturned": (0.6, 0.6), "plain": (1, None)}
    rows = [{"arm": arm, "changed_cells": share} for arm, shares in changed.items() for share in shares]
    monkeypatch.setattr(qwen_measures, "compare", lambda *arguments: asked.append(arguments) or rows)
    qwen_search.main(params, None)
    asked.clear()
    for part in params.parts:
        qwen_adapt.main(params, None, part)

    expected = {loss: replace(params.searched("unturned"), loss=loss) for loss in params.losses}
    assert [arms for *_, arms, _ in asked] == [expected] * 2
    assert Counter(task for *_, tasks, _, _ in asked for task in tasks) == Counter(
        draw_tasks(params.tasks)[0]
    )


def test_too_few_eligible_tasks_are_refused():
    params = check(overridden({"qwen.tasks.held_out.tasks": 78})).qwen.tasks
    with pytest.raises(InputError, match=r"tasks\.held_out: asks for 78 tasks, but 77 are eligible"):
        draw_tasks(params)


@pytest.mark.parametrize(("profile", "tasks"), [("paper", 120), ("quick", 1)])
def test_a_profile_s_own_model_isn_t_pretrained_on_the_tasks_that_decide_its_claim(profile, tasks):
    study = check(overridden(read_yaml(PROFILES / f"{profile}.yaml")))
    assert draw_tasks(study.wrong_token.tasks) == (drawn := draw_tasks(study.qwen.tasks))
    assert len(drawn[0]) == tasks


@pytest.mark.parametrize(
    ("places", "found", "solved"),
    [
        ((0, 1), True, "any cutoff best top_two"),
        ((0, 2), False, "any best"),
        ((3, 0), True, "any cutoff"),
        ((0, None), True, ""),
    ],
)
def test_a_task_is_solved_by_a_rule_if_each_of_its_outputs_is(places, found, solved):
    truth = (((5,),), ((6,),))
    ranked = [
        tuple(Candidate(true if i == place else ((i,),), 1 / (1 + i), {"found": found}) for i in range(4))
        for true, place in zip(truth, places, strict=True)
    ]
    row = judge(Task("t", (), (((0,),),) * 2), Prediction(tuple(ranked)), truth, best=3)
    assert [name[7:] for name, value in row.items() if value is True] == solved.split()


@pytest.mark.parametrize(
    ("truth", "guess", "cells", "changed"),
    [
        ((0, 0, 1, 1), (0, 0, 1, 0), 0.75, 0.5),
        ((0, 0, 1, 1), (0, 0, 1), 0, 0),
        ((0, 1), (0, 0), 0.5, 0.5),
        ((0, 0, 0, 0), (0, 0, 0, 1), 0.75, None),
    ],
)
def test_accuracies(truth, guess, cells, changed):
    prediction = Prediction(((Candidate((guess,), 1.0, {"found": True}),),))
    row = judge(Task("t", (), (((0, 0, 0, 0),),)), prediction, ((truth,),), best=1)
    assert (row["cell_accuracy"], row["changed_cells"]) == (cells, changed)
