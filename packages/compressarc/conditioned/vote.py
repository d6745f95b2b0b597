"""From a conditioned run's guesses to ranked candidates with their evidence."""

from collections import defaultdict
from collections.abc import Sequence
from operator import itemgetter
from typing import Any

import numpy as np

from arc_tasks import Answer, Candidate, Grid, Prediction, Task
from compressarc.decoding import unpack
from compressarc.history import History, penalty

CHECK_EVERY = 10
"""Steps between two checks of the demonstrations."""
STOP_EVERY = 20
_KEPT = 100


def weigh(task: Task, history: History, wrong_cells: np.ndarray, settings: Any) -> Prediction:
    """Each test input has a vote of its own. `wrong_cells` is by check and demonstration.

    CompressARC weighs a guess by its mean doubt over cells, to which a few doubtful cells hardly add. So
    here the doubt of the whole grid counts too.
    """
    if not len(history):
        return Prediction.blank(task)
    at_step = wrong_cells[np.arange(len(history)) // CHECK_EVERY]
    wrong, right = (np.repeat(figure, 2) for figure in (at_step.sum(1), (at_step == 0).mean(1)))
    answers = [unpack(packed) for packed in history.candidates]
    votes = _votes(history, answers, settings)
    support = 1 + float(votes.sum())

    columns = []
    for test in range(len(task.test_inputs)):
        ballots: dict[Grid, list[int]] = defaultdict(list)
        for ballot, choice in enumerate(history.choices.ravel().tolist()):
            ballots[answers[choice][test]].append(ballot)
        leading = sorted(ballots.items(), key=lambda item: -votes[item[1]].sum())[:_KEPT]
        columns.append(
            tuple(
                Candidate(
                    grid,
                    float(votes[given].sum()) / support,
                    {
                        "demonstrations_right": float(right[given].mean()),
                        "fewest_wrong_cells": int(wrong[given].min()),
                        "first_step": given[0] // 2 + 1,
                    },
                )
                for grid, given in leading
            )
        )
    agreed = all(ranked[0].weight >= settings.stop_share for ranked in columns)
    settled = may_stop(len(history), wrong_cells, settings) and agreed
    return Prediction(tuple(columns), {"wrong cells": int(at_step[-1].sum()), "settled": settled}, support)


def leaders(history: History, settings: Any) -> list[Answer]:
    """The first attempt after each step."""
    answers, found = [unpack(packed) for packed in history.candidates], []
    totals: list[dict[Grid, float]] = [defaultdict(float) for _ in answers[0]]
    for choices, votes in zip(
        history.choices.tolist(), _votes(history, answers, settings).reshape(-1, 2), strict=True
    ):
        for choice, vote in zip(choices, votes, strict=True):
            for total, grid in zip(totals, answers[choice], strict=True):
                total[grid] += vote
        found.append(tuple(max(total.items(), key=itemgetter(1))[0] for total in totals))
    return found


def _votes(history: History, answers: Sequence[Answer], settings: Any) -> np.ndarray:
    """Of each ballot. `answers` are the history's candidates, unpacked."""
    scores = history.scores.ravel()
    doubt = -(scores + [penalty(ballot, settings.early_steps) for ballot in range(len(scores))]) / 10
    cells = np.array([sum(len(grid) * len(grid[0]) for grid in answer) for answer in answers])
    return np.exp(scores) / (1 + doubt * cells[history.choices.ravel()] / len(answers[0])) ** 2


def may_stop(steps: int, wrong_cells: Sequence[Sequence[int]] | np.ndarray, settings: Any) -> bool:
    """Whether a stop is considered after so many steps, and the last check had every demonstration right."""
    is_due = steps % STOP_EVERY == 0 and steps > settings.early_steps
    return is_due and not any(wrong_cells[(steps - 1) // CHECK_EVERY])
