"""An answer's calibrated chance of being right, for runs like those that the study fitted it on."""

import json
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

from arclab.compressing.records import Plan
from compressarc import Settings

FIT = Path(__file__).with_name("calibration.json")
"""A copy of the study's `results/calibration/fit.json`."""


def chance_of(plan: Plan, *, confidence: float, distinct: int) -> float | None:
    """That one of the two attempts is right. None unless the run is the published method, on any seed."""
    fit, settings = _fit(FIT), replace(plan.spec.settings, seed=0)
    if (settings, plan.steps, plan.bits) != (Settings(), fit["steps"], None):
        return None
    from arc_diagnostics import Calibration  # SciPy would slow the command's start

    return float(Calibration(**fit["coefficients"]).chance([confidence], [distinct])[0])


def percent(chance: float) -> str:
    """Never rounded to a certainty.

    >>> [percent(chance) for chance in (0.002, 0.75, 0.998)]
    ['<1%', '75%', '>99%']
    """
    return "<1%" if chance < 0.01 else ">99%" if chance > 0.99 else f"{chance:.0%}"


@cache
def _fit(path: Path) -> Any:
    return json.loads(path.read_bytes())
