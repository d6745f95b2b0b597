"""From the evidence of both solvers to each candidate's chance of being right."""

import json
import math
from collections.abc import Mapping
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

from arc_tasks import Prediction
from arclab.methods.choice import Column, Weights, attempt_chances, chances, log_vote

FIT = Path(__file__).with_name("weights.json")
"""A copy of the study's `results/ensemble_fit/weights.json`."""


def features(column: Column) -> list[dict[str, float]]:
    return list(map(_features, column))


def _features(evidence: Mapping[str, Any]) -> dict[str, float]:
    """Each is 0 where its solver didn't give the candidate."""
    searched, exact = "search_vote" in evidence, bool(evidence.get("exact"))
    vote, right = evidence.get("network_vote", 0.0), evidence.get("demonstrations_right", 0.0)
    return {
        "constant": 1.0,
        "habits broken": math.sqrt(evidence["habits_broken"]),
        "searched": searched,
        "search vote": log_vote(evidence.get("search_vote", 0.0)),
        "exact": exact,
        "length if exact": exact and math.log((evidence["bits"] + 10) / 40),
        "programs": math.log(evidence.get("programs", 1)),
        "wrong cells": math.log1p(evidence.get("wrong_cells", 0)),
        "network vote": log_vote(vote),
        "network vote with demonstrations right": vote * right,
        "demonstrations right": right,
        "runs led": math.log1p(evidence.get("runs_led", 0)),
        "both solvers": searched and log_vote(vote),
    }


def ranked(prediction: Prediction) -> Prediction:
    """Weighs each candidate by its chance, and adds the chance that the attempts solve the whole task."""
    if not prediction.support:
        return prediction
    columns = []
    for column in prediction.candidates:
        found = chances([each.evidence for each in column], fitted(), features).round(6).tolist()
        weighed = (replace(each, weight=chance) for each, chance in zip(column, found, strict=True))
        columns.append(tuple(sorted(weighed, key=lambda each: -each.weight)))
    solved = attempt_chances([each.weight for each in column] for column in columns)["chance"]
    return replace(prediction, candidates=tuple(columns), evidence={**prediction.evidence, "chance": solved})


@cache
def fitted() -> Weights:
    return json.loads(FIT.read_bytes())
