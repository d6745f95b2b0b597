import math

import numpy as np
import pytest
import scipy.stats
import torch
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from torchmetrics.functional.classification import binary_auroc

from arc_diagnostics import (
    Estimate,
    auc,
    bootstrap_by_task,
    competing,
    permutation_p_value,
    rank_correlation,
    wilson,
    within_task_auc,
    within_task_rank_correlation,
)

quick = settings(derandomize=True, deadline=None, max_examples=50, database=None)
SCORES = st.sampled_from([0.0, 1.0, 180.0, 195.0, 1e4, math.nan, math.inf, -math.inf])


def worst_last(scores):
    return np.nan_to_num(scores, nan=1e9, posinf=1e9, neginf=1e9)


def mean(_, values):
    return values.mean()


@quick
@given(st.lists(st.tuples(SCORES, st.booleans()), min_size=2))
def test_auc_agrees_with_torchmetrics(runs):
    scores, solved = zip(*runs, strict=True)
    assume(len(set(solved)) == 2)
    # As probabilities: torchmetrics would squash large scores into ties with a sigmoid.
    expected = binary_auroc(torch.tensor(1 / (1 + worst_last(scores))), torch.tensor(solved))
    assert auc(scores, solved) == pytest.approx(expected.item(), abs=1e-6)


@quick
@given(st.lists(st.tuples(SCORES, st.integers(0, 3)), min_size=2))
def test_rank_correlation_agrees_with_scipy(runs):
    scores, accuracies = zip(*runs, strict=True)
    assume(len(set(worst_last(scores))) > 1 and len(set(accuracies)) > 1)
    expected = scipy.stats.spearmanr(worst_last(scores), accuracies).statistic
    assert rank_correlation(scores, accuracies) == pytest.approx(expected)


def test_within_task_statistics_compare_only_runs_of_one_task():
    tasks, scores, solved = list("ababacc"), [1, 20, 2, 10, 3, 0, 5], [1, 1, 0, 0, 0, 0, 0]
    assert within_task_auc(tasks, scores, solved) == 2 / 3
    assert within_task_rank_correlation(tasks, scores, solved) == pytest.approx((1 - math.sqrt(3) / 2) / 2)


def test_what_the_data_cannot_define_is_nan():
    undefined = [
        auc([], []),
        auc([1, 2], [True, True]),
        within_task_auc(["a", "b"], [1, 2], [True, False]),
        within_task_auc([], [], []),
        rank_correlation([1, 1], [1, 2]),
        rank_correlation([1], [1]),
        within_task_rank_correlation([], [], []),
        permutation_p_value(auc, [1, 2], [True, True], seed=0),
        wilson([]).low,
        bootstrap_by_task(mean, [], [], seed=0).value,
    ]
    assert np.isnan(undefined).all()
    assert auc([7, 7], [True, False]) == 0.5
    assert rank_correlation([1, 2], [0.1, math.nan]) == -1


def test_diverged_runs_never_compete():
    scores = [-math.inf, 10, 15, 16, math.nan]
    assert competing(list("aaaab"), scores).tolist() == [False, True, True, False, False]


def test_wilson_matches_its_formula_when_nothing_succeeds():
    found = wilson([False] * 10)
    assert (found.value, found.low, found.n) == (0, 0, 10)
    assert found.high == pytest.approx(1.96**2 / (10 + 1.96**2), rel=1e-4)


@pytest.mark.parametrize(
    ("low", "high", "side"),
    [(0.1, 0.2, True), (-0.2, -0.1, False), (0.0, 0.2, None), (-0.1, 0.0, None), (math.nan, math.nan, None)],
)
def test_an_interval_that_touches_the_threshold_decides_nothing(low, high, side):
    assert Estimate(low, low, high, 5).above(0) is side


def test_bootstrap_agrees_with_scipy_and_repeated_runs_do_not_narrow_it():
    values = np.random.default_rng(0).normal(size=40)
    single = bootstrap_by_task(mean, np.arange(40), values, seed=0)
    expected = scipy.stats.bootstrap((values,), np.mean, method="percentile", rng=0).confidence_interval
    assert (single.low, single.high) == pytest.approx(expected, abs=0.02)
    repeated = bootstrap_by_task(mean, np.tile(np.arange(40), 5), np.tile(values, 5), seed=0)
    assert (repeated.low, repeated.high, repeated.n) == pytest.approx((single.low, single.high, 40))
    assert bootstrap_by_task(mean, np.arange(40), values, seed=1) != single


def test_a_task_drawn_twice_counts_as_two():
    found = bootstrap_by_task(lambda tasks: float(len(set(tasks))), list("aabc"), seed=0, resamples=50)
    assert found == Estimate(3.0, 3.0, 3.0, 3)


def test_an_interval_needs_two_informative_tasks_and_survives_undefined_resamples():
    tasks, scores = list("aabbcc"), [1, 2] * 3
    one = bootstrap_by_task(within_task_auc, tasks, scores, [1, 0, 0, 0, 0, 0], seed=0)
    assert (one.value, one.above(0.5)) == (1, None)
    two = bootstrap_by_task(within_task_auc, tasks, scores, [1, 0, 0, 1, 0, 0], seed=0, resamples=200)
    assert two == Estimate(0.5, 0.0, 1.0, 3)
    assert math.isnan(bootstrap_by_task(mean, ["a", "a"], [1, 2], seed=0).low)


def test_an_infinite_statistic_gives_an_infinite_bound():
    found = bootstrap_by_task(mean, list("abc"), [1, 1, math.inf], seed=0, resamples=200)
    assert (found.low, found.high) == (1, math.inf)


def test_shuffling_agrees_with_the_exact_rank_test():
    scores, solved = np.random.default_rng(1).normal(size=24), np.arange(24) < 9
    scores[solved] -= 0.5
    exact = scipy.stats.mannwhitneyu(
        scores[solved], scores[~solved], alternative="less", method="exact"
    ).pvalue
    found = permutation_p_value(auc, scores, solved, seed=0, resamples=1999)
    assert found == pytest.approx(exact, abs=3 * math.sqrt(exact * (1 - exact) / 1999))


def test_shuffling_within_tasks_gives_no_credit_for_easy_tasks():
    tasks, scores = list("ababab"), [1, 11, 2, 12, 3, 13]
    assert permutation_p_value(auc, scores, [1, 0] * 3, seed=0) == 1 / 20
    assert permutation_p_value(auc, scores, [1, 0] * 3, seed=0, within=tasks) == 1
    assert permutation_p_value(auc, scores, [1, 1, 0, 0, 0, 0], seed=0, within=tasks) == 1 / 9


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: auc([1, 2], [True]), "one length"),
        (lambda: auc([1, 2], [1, math.nan]), "solved.*got nan"),
        (lambda: wilson(["False"]), "successes.*got 'False'"),
        (lambda: wilson([True], confidence=95.0), "confidence.*got 95"),
        (lambda: bootstrap_by_task(mean, ["a"], [1], seed=0, resamples=0), "resamples.*got 0"),
        (lambda: competing(["a"], [-1]), "negative"),
        (lambda: competing(["a"], [1], factor=0.5), "factor.*got 0.5"),
    ],
)
def test_bad_input_is_refused_by_name(call, message):
    with pytest.raises(ValueError, match=message):
        call()
