"""The three accuracies, and which tasks are eligible."""

import math

import pytest

from arc_tasks import Example, Task
from grid_automaton import Accuracies, accuracies, is_eligible


def blank(height, width):
    return ((0,) * width,) * height


def test_cells_are_pooled_over_grids_of_different_sizes():
    found = accuracies(
        inputs=[blank(1, 1), blank(2, 2)],
        predictions=[((1,),), ((2, 9), (9, 0))],
        answers=[((1,),), ((2, 2), (0, 0))],
    )
    assert found == Accuracies(grids=1 / 2, cells=3 / 5, changed_cells=2 / 3)


def test_accuracy_on_changed_cells_is_undefined_when_none_changes():
    grids = [blank(2, 2)]
    assert math.isnan(accuracies(inputs=grids, predictions=grids, answers=grids).changed_cells)


@pytest.mark.parametrize(("answers", "message"), [([], "1, 1 and 0"), ([blank(1, 2)], r"answer \(1, 2\)")])
def test_grids_that_do_not_pair_up_are_refused(answers, message):
    with pytest.raises(ValueError, match=message):
        accuracies(inputs=[blank(2, 2)], predictions=[blank(2, 2)], answers=answers)


@pytest.mark.parametrize(
    ("before", "after", "test", "eligible"),
    [
        ((12, 12), (12, 12), (1, 12), True),
        ((13, 2), (13, 2), (2, 2), False),
        ((2, 2), (2, 2), (2, 13), False),
        ((2, 3), (3, 2), (2, 3), False),
    ],
)
def test_eligible_tasks_are_small_and_keep_their_size(before, after, test, eligible):
    examples = Example(blank(1, 1), blank(1, 1)), Example(blank(*before), blank(*after))
    assert is_eligible(Task("task", examples, (blank(*test),))) is eligible
