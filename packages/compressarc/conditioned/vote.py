"""From a conditioned run's guesses to ranked candidates with their evidence."""

from collections import defaultdict
from typing import Any

import numpy as np

from arc_tasks import Candidate, Grid, Prediction, Task
from compressarc.decoding import unpack
from compressarc.history import History

CHECK_EVERY = 10
"""Steps between two checks of the demonstrations."""
_KEPT = 100


def weigh(task: Task, history: History, wrong_cells: np.ndarray, settings: Any) -> Prediction:
    """Each test input has a vote of its own. `wrong_cells` is by check and demonstration."""
    if not len(history):
        return Prediction.blank(task)
    at_step = wrong_cells[np.arange(len(history)) // CHECK_EVERY]
    wrong, right = (np.repeat(figure, 2) for figure in (at_step.sum(1), (at_step == 0).mean(1)))
    votes = np.exp(history.scores.ravel())
    support, answers = 1 + float(votes.sum()), [unpack(packed) for packed in history.candidates]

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
                        "first_step": given[0] // 2,
                    },
                )
                for grid, given in leading
            )
        )
    return Prediction(tuple(columns), {"wrong cells": int(wrong_cells[-1].sum())}, support)
