"""Comparing settings and losses on a language model, against the answer key."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

import arc_tasks
from arc_diagnostics.cells import wrong_cells
from arc_tasks import Answer, Candidate, Prediction, Task
from arclab import RunSpec
from pipelines.blocks import own_seed
from pipelines.losses.qwen import Comparison, draw_tasks
from pipelines.tables import RESULTS, Row, read_rows
from pipelines.tracked import TrackedLab
from qwen_adapter.settings import Settings
from qwen_adapter.tokens import encode_grid

MODEL = RESULTS / "qwen_pretrain" / "model"


def search_settings(params: Comparison, lab: TrackedLab, model: str | Path) -> list[Row]:
    """On the development tasks, under cross-entropy."""
    _, tasks, _ = draw_tasks(params.tasks)
    arms = {name: replace(params.searched(name), loss="cross_entropy") for name in params.search}
    rows = compare(lab, model, params.tasks.development.split, tasks, arms, params.adaptation)

    # A task whose tests change no cell adds the same to every arm, and a tie goes to the first listed.
    chosen = max(arms, key=lambda arm: sum(row["changed_cells"] or 0 for row in rows if row["arm"] == arm))
    return [{**row, "chosen": row["arm"] == chosen} for row in rows]


def compare_losses(
    params: Comparison, lab: TrackedLab, model: str | Path, part: str, search: str
) -> list[Row]:
    """On held-out tasks, with the settings that the table `search` chose. Only the loss differs."""
    tasks = draw_tasks(params.tasks)[0][params.parts.index(part) :: len(params.parts)]
    settings = params.searched(next(row["arm"] for row in read_rows(search) if row["chosen"] == "True"))
    arms = {str(loss): replace(settings, loss=loss) for loss in params.losses}
    return compare(lab, model, params.tasks.held_out.split, tasks, arms, settings)


def compare(
    lab: TrackedLab,
    model: str | Path,
    split: str,
    tasks: Sequence[Task],
    arms: Mapping[str, Settings],
    base: Settings,
) -> list[Row]:
    """A row for each task and arm, after two baselines: copying the input, and the model as it is."""
    answers, arms = arc_tasks.load_answers([split]), {"unadapted": replace(base, steps=0), **arms}
    pairs = [(task, arm) for task in tasks for arm in arms]
    specs = [RunSpec(task, arms[arm], model=model, seed=own_seed(task, base.seed)) for task, arm in pairs]
    runs = lab.run_all(specs)
    scores = lab.map(lambda run: run.rescore(answers[run.spec.task.id]), runs)

    rows: list[Row] = []
    for (task, arm), run, truth_scores in zip(pairs, runs, scores, strict=True):
        truth, best = answers[task.id], run.spec.settings.least_candidates
        if arm == "unadapted":
            copy = Prediction(tuple((Candidate(grid, 1.0, {"found": True}),) for grid in task.test_inputs))
            copied = {**judge(task, copy, truth, best), "log_likelihood": None}
            rows.append({"split": split, "task": task.id, "arm": "copy", **copied})
        per_token = sum(truth_scores) / sum(len(encode_grid(grid)) for grid in truth)
        outcome = {**judge(task, run.prediction, truth, best), "log_likelihood": per_token}
        rows.append({"split": split, "task": task.id, "arm": arm, **outcome})
    return rows


def judge(task: Task, prediction: Prediction, truth: Answer, best: int) -> Row:
    """A task is solved if every test output is. The accuracies are the first attempt's."""
    ranks = [rank or math.inf for rank in prediction.ranks(truth)]
    tests = zip(prediction.candidates, truth, strict=True)
    found = [any(c.evidence["found"] and c.grid == true for c in ranked) for ranked, true in tests]
    right = ~np.concatenate(wrong_cells(tuple(first for first, _ in prediction.attempts), truth), axis=None)
    changed = np.concatenate(wrong_cells(task.test_inputs, truth), axis=None)  # all, if the shape changes
    return {
        "candidates": sum(map(len, prediction.candidates)),
        "solved_any": max(ranks) < math.inf,
        "solved_cutoff": all(found),
        "solved_best": max(ranks) <= best,
        "solved_top_two": max(ranks) <= 2,
        "cell_accuracy": float(right.mean()),
        "changed_cells": float(right[changed].mean()) if changed.any() else None,
    }
