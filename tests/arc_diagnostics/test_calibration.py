import numpy as np
import pytest
from scipy.special import expit, logit

from arc_diagnostics import Calibration


def test_a_fit_recovers_the_model_that_made_the_outcomes():
    random = np.random.default_rng(0)
    confidence, distinct = random.uniform(0.01, 0.99, 20_000), random.integers(1, 101, 20_000)
    chance = expit(1.5 + 0.8 * logit(confidence) - 0.6 * np.log(distinct))
    fitted = Calibration.fit(confidence, distinct, random.random(20_000) < chance)
    assert (fitted.intercept, fitted.confidence, fitted.distinct) == pytest.approx((1.5, 0.8, -0.6), abs=0.1)
    np.testing.assert_allclose(fitted.chance(confidence, distinct), chance, atol=0.03)


@pytest.mark.parametrize("solved", [[True, False], [True, True], [False, False]])
def test_runs_that_separate_or_all_agree_still_leave_some_doubt(solved):
    chance = Calibration.fit([1.0, 0.0], [1, 100], solved).chance([1.0, 0.0], [1, 100])
    assert (chance > 0.5).tolist() == solved
    assert np.all((chance > 0) & (chance < 1))


@pytest.mark.parametrize(("confidence", "distinct"), [(1.5, 1), (np.nan, 1), (0.5, 0)])
def test_impossible_evidence_is_refused(confidence, distinct):
    with pytest.raises(ValueError, match="confidence must be from 0 to 1"):
        Calibration(0.0, 1.0, 1.0).chance([confidence], [distinct])
