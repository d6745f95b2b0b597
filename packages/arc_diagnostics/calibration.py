"""From a run's evidence, which needs no answer key, to its chance of being right."""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, log_expit, logit

from arc_diagnostics.columns import Column, as_columns, as_flags

_SUREST = 1e-3
"""A share of the vote is taken as no nearer than this to 0 or 1."""
_PRIOR_SD = 3.0
"""Of each coefficient. It keeps a fit finite when the evidence happens to separate the runs perfectly."""


@dataclass(frozen=True)
class Calibration:
    """A logistic model on the log-odds of the first attempt's share, and the log of the distinct count.

    >>> fitted = Calibration.fit([0.9, 0.8, 0.3, 0.2], [1, 4, 60, 100], [True, True, False, False])
    >>> fitted.chance([0.9, 0.2], [1, 100]).round(1).tolist()
    [1.0, 0.0]
    """

    intercept: float
    confidence: float
    distinct: float

    @classmethod
    def fit(cls, confidence: Column, distinct: Column, solved: Column) -> "Calibration":
        *evidence, solved = as_columns(confidence, distinct, solved)
        signed = _features(*evidence) * np.where(as_flags("solved", solved), 1, -1)[:, None]

        def cost(weights: np.ndarray) -> tuple[float, np.ndarray]:
            margins, pull = signed @ weights, weights / _PRIOR_SD**2
            return float(weights @ pull / 2 - log_expit(margins).sum()), pull - expit(-margins) @ signed

        return cls(*minimize(cost, np.zeros(3), jac=True, tol=1e-10).x.tolist())

    def chance(self, confidence: Column, distinct: Column) -> np.ndarray:
        weights = np.array([self.intercept, self.confidence, self.distinct])
        return expit(_features(*as_columns(confidence, distinct)) @ weights)


def _features(confidence: np.ndarray, distinct: np.ndarray) -> np.ndarray:
    if not (np.all((confidence >= 0) & (confidence <= 1)) and np.all(distinct >= 1)):
        raise ValueError("confidence must be from 0 to 1, and distinct at least 1")
    odds = logit(confidence.astype(float).clip(_SUREST, 1 - _SUREST))
    return np.column_stack([np.ones(len(odds)), odds, np.log(distinct.astype(float))])
