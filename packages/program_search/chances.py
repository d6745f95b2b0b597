"""An answer's chance of being right. Answers compete with each other and with "none of these"."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from program_search import prices


def features(column: Sequence[Mapping[str, Any]]) -> list[dict[str, float]]:
    """`column` has the evidence of each answer to one test input."""
    shortest = min(each["bits"] for each in column)
    return [
        {
            "constant": 1.0,
            "length": math.log((each["bits"] + 10) / 40),
            "longer than the shortest": min(each["bits"] - shortest, 40) / 10,
            "programs": math.log(max(each["programs"], 1)),
            "habits broken": math.sqrt(each["habits_broken"]),
        }
        for each in column
    ]


def log_odds(column: Sequence[Mapping[str, Any]], cells: int) -> np.ndarray:
    """Against none being right. The demonstrations' outputs have so many cells.

    A program that is no shorter than those outputs themselves would fit noise as well.
    """
    spare = max(min(each["bits"] for each in column) - math.log2(10) * cells, 0)
    scores = [sum(prices.ODDS[name] * value for name, value in row.items()) for row in features(column)]
    return np.array(scores) - math.log(2) * min(spare / prices.HALVING, 20)
