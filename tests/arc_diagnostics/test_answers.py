import json
import math

import numpy as np
import pytest

from arc_diagnostics import (
    blinks,
    cell_accuracies,
    cell_accuracy,
    choose_checkpoints,
    distinct_answers,
    error_rates,
    holds,
    settled_from,
    stuck_share,
)
from arc_diagnostics.answers import frozen
from arc_diagnostics.metrics import CellAccuracy

TRUTH = (((1, 2), (3, 4)), ((5,),))
ONE_OFF = (((1, 2), (3, 0)), ((5,),))
RESHAPED = (((1, 2, 3, 4),), ((5,),))
SECOND_WRONG = (((1, 2), (3, 4)), ((0,),))


def test_answers_differ_by_shape_and_by_any_output():
    assert distinct_answers([TRUTH, ONE_OFF, RESHAPED, SECOND_WRONG, TRUTH]) == 4
    assert distinct_answers([]) == 0


def test_holding_needs_one_sample_with_every_output_right():
    assert not holds([ONE_OFF, SECOND_WRONG, None], TRUTH)
    assert holds([ONE_OFF, TRUTH], TRUTH)


def test_lists_from_json_count_as_tuples():
    # Unwrapped, because the annotations that pytest enforces ask for tuples.
    assert frozen.__wrapped__(json.loads(json.dumps(TRUTH))) == TRUTH


@pytest.mark.parametrize(
    ("guesses", "index"),
    [([], None), ([TRUTH], 0), ([TRUTH, ONE_OFF], None), ([TRUTH, None, TRUTH, TRUTH], 2)],
)
def test_the_answer_settles_after_its_last_slip(guesses, index):
    assert settled_from(guesses, TRUTH) == index


def test_accuracy_pools_cells_and_a_wrong_shape_gets_none():
    guesses = [TRUTH, ONE_OFF, RESHAPED, None, ((), ((5,),)), TRUTH]
    assert cell_accuracies(guesses, TRUTH).tolist() == [1, 0.8, 0.2, 0, 0.2, 1]
    metric = CellAccuracy()
    metric.update(guesses[:2], [TRUTH] * 2)
    metric.update([(((7,),),)], [(((8,),),)])
    assert metric.compute().item() == pytest.approx(9 / 11)


def test_error_rates_find_the_stuck_cell():
    rates = error_rates([ONE_OFF] * 99 + [SECOND_WRONG], TRUTH)
    assert [grid.tolist() for grid in rates] == [[[0, 0], [0, 0.99]], [[0.01]]]
    assert stuck_share(rates) == pytest.approx(0.99)
    assert stuck_share(rates, threshold=1.0) == 0
    assert math.isnan(stuck_share(error_rates([TRUTH], TRUTH)))


def test_mismatched_input_is_refused():
    with pytest.raises(ValueError, match="each of 2 test outputs, got 1"):
        cell_accuracy(TRUTH[:1], TRUTH)
    with pytest.raises(ValueError, match="at least one guess"):
        error_rates([], TRUTH)
    with pytest.raises(ValueError, match="must have a checkpoint"):
        choose_checkpoints([], [], seed=0, run="a")


@pytest.mark.parametrize(
    ("held", "expected"), [("", False), ("0110", False), ("0011", False), ("01001", True)]
)
def test_blinking_needs_a_gap(held, expected):
    assert blinks([mark == "1" for mark in held]) is expected


def test_measured_rules_pass_over_diverged_checkpoints():
    assert choose_checkpoints([5, 9, 1, 1], [3, 2, -math.inf, math.nan], seed=0, run="a")[:3] == (0, 3, 1)
    assert choose_checkpoints([1, 2], [math.nan] * 2, seed=0, run="a")[:3] == (1, 1, 1)


def test_the_random_rule_is_uniform_over_runs_and_repeatable():
    def picks():
        return [choose_checkpoints([1] * 4, [1] * 4, seed=0, run=str(run)).random for run in range(400)]

    assert picks() == picks()
    assert np.bincount(picks()) == pytest.approx([100] * 4, abs=30)
