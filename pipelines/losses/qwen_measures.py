"""A language model's runs, measured against the answer key: the columns that every table of them has."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

import arc_tasks
from arc_diagnostics.cells import wrong_cells
from arc_tasks import Answer, Candidate, Prediction, Task
from arclab import RunSpec
from pipelines.tables import RESULTS, Row
from pipelines.tracked import TrackedLab
from qwen_adapter.settings import Settings
from qwen_adapter.tokens import encode_grid

MODEL = RESULTS / "qwen_pretrain" / "model"


def compare(
    lab: TrackedLab, split: str, tasks: Sequence[Task], arms: Mapping[str, Settings], base: Settings
) -> list[Row]:
    """A row for each task and arm, after two baselines: copying the input, and the model as it is."""
    answers, arms = arc_tasks.load_answers([split]), {"unadapted": replace(base, steps=0), **arms}
    pairs = [(task, arm) for task in tasks for arm in arms]
    runs = lab.run_all([RunSpec(task, arms[arm], model=MODEL) for task, arm in pairs])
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
