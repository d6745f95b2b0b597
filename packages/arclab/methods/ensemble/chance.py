"""One logistic model, from a candidate's evidence to its chance of being right.

A test input's candidates compete with each other and with "none of these", so their chances sum to under 1.
"""

import json
import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from arc_tasks import Prediction

FIT = Path(__file__).with_name("weights.json")
"""A copy of the study's `results/ensemble_fit/weights.json`."""

_PENALTY = 0.1
"""On the squared weights, which keeps them finite where a rare kind of evidence was always right."""
_LEAST_VOTE = 1e-3

Weights = Mapping[str, float]
Column = Sequence[Mapping[str, Any]]
"""The evidence of each candidate for one test input."""


def features(evidence: Mapping[str, Any]) -> dict[str, float]:
    """Each is 0 where its solver didn't give the candidate."""
    searched, exact = "search_vote" in evidence, bool(evidence.get("exact"))
    vote, right = evidence.get("network_vote", 0.0), evidence.get("demonstrations_right", 0.0)
    return {
        "constant": 1.0,
        "habits broken": math.sqrt(evidence["habits_broken"]),
        "searched": searched,
        "search vote": _log_vote(evidence.get("search_vote", 0.0)),
        "exact": exact,
        "length if exact": exact and math.log((evidence["bits"] + 10) / 40),
        "programs": math.log(evidence.get("programs", 1)),
        "wrong cells": math.log1p(evidence.get("wrong_cells", 0)),
        "network vote": _log_vote(vote),
        "network vote with demonstrations right": vote * right,
        "demonstrations right": right,
        "runs led": math.log1p(evidence.get("runs_led", 0)),
        "both solvers": searched and _log_vote(vote),
    }


def _rows(column: Column) -> Iterable[Weights]:
    return map(features, column)


def chances(
    column: Column, weights: Weights, rows_of: Callable[[Column], Iterable[Weights]] = _rows
) -> np.ndarray:
    return _shares(_matrix(rows_of(column), weights) @ np.array(list(weights.values())))


def ranked(prediction: Prediction) -> Prediction:
    """Weighs each candidate by its chance, and adds the chance that the attempts solve the whole task."""
    if not prediction.support:
        return prediction
    columns = []
    for column in prediction.candidates:
        found = chances([each.evidence for each in column], fitted()).round(6).tolist()
        weighed = (replace(each, weight=chance) for each, chance in zip(column, found, strict=True))
        columns.append(tuple(sorted(weighed, key=lambda each: -each.weight)))
    solved = math.prod(sum(each.weight for each in column[:2]) for column in columns)
    return replace(prediction, candidates=tuple(columns), evidence={**prediction.evidence, "chance": solved})


def fit(
    columns: Sequence[Column], rows_of: Callable[[Column], Iterable[Weights]] = _rows
) -> dict[str, float]:
    """The likeliest weights, from evidence that also says whether each candidate is `right`."""
    from scipy.optimize import minimize

    names = list(next(iter(rows_of(columns[0]))))
    cases = [
        (_matrix(rows_of(column), names), np.array([each["right"] for each in column])) for column in columns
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


def _log_vote(vote: float) -> float:
    """From 0 for no vote to 1 for all of it."""
    return math.log1p(vote / _LEAST_VOTE) / math.log1p(1 / _LEAST_VOTE)


def _matrix(rows: Iterable[Weights], names: Weights | Sequence[str]) -> np.ndarray:
    return np.array([[row[name] for name in names] for row in rows], float)


def _shares(scores: np.ndarray) -> np.ndarray:
    return np.exp(scores - np.logaddexp.reduce([0, *scores]))


@cache
def fitted() -> Weights:
    return json.loads(FIT.read_bytes())
