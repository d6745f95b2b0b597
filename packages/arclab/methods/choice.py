"""A logistic model of which candidate is right.

A test input's candidates compete with each other and with "none of these", so their chances sum to under 1.
"""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import numpy as np

_PENALTY = 0.1
"""On the squared weights, which keeps them finite where a rare kind of evidence was always right."""
_LEAST_VOTE = 1e-3

Weights = Mapping[str, float]
Column = Sequence[Mapping[str, Any]]
"""The evidence of each candidate for one test input."""
Features = Callable[[Column], Iterable[Weights]]


def chances(column: Column, weights: Weights, features: Features) -> np.ndarray:
    return _shares(_matrix(features(column), weights) @ np.array(list(weights.values())))


def fit(columns: Sequence[Column], features: Features) -> dict[str, float]:
    """The likeliest weights, from evidence that also says whether each candidate is `right`."""
    from scipy.optimize import minimize

    names = list(next(iter(features(columns[0]))))
    cases = [
        (_matrix(features(column), names), np.array([each["right"] for each in column])) for column in columns
    ]

    def loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
        total, gradient = _PENALTY * weights @ weights / 2, _PENALTY * weights
        for matrix, right in cases:
            scores = matrix @ weights
            total += np.logaddexp.reduce([0, *scores]) - scores @ right
            gradient += (_shares(scores) - right) @ matrix
        return total, gradient

    best = minimize(loss, np.zeros(len(names)), jac=True, method="BFGS")
    return dict(zip(names, (best.x.round(2) + 0.0).tolist(), strict=True))


def log_vote(vote: float) -> float:
    """From 0 for no vote to 1 for all of it."""
    return math.log1p(vote / _LEAST_VOTE) / math.log1p(1 / _LEAST_VOTE)


def attempt_chances(columns: Iterable[Sequence[float]]) -> dict[str, float]:
    """A run's evidence, from the chances of each test input's candidates in order.

    >>> attempt_chances([[0.5, 0.25, 0.125], [0.5]])
    {'attempt 1 chance': 0.25, 'attempt 2 chance': 0.0, 'chance': 0.375}
    """
    pairs = np.array([[*column, 0][:2] for column in columns])
    first, second = pairs.prod(0).tolist()
    return {"attempt 1 chance": first, "attempt 2 chance": second, "chance": float(pairs.sum(1).prod())}


def _matrix(rows: Iterable[Weights], names: Weights | Sequence[str]) -> np.ndarray:
    return np.array([[row[name] for name in names] for row in rows], float)


def _shares(scores: np.ndarray) -> np.ndarray:
    return np.exp(scores - np.logaddexp.reduce([0, *scores]))
