"""An answer's calibrated chance of being right, for runs like those that the study fitted it on."""

import json
from dataclasses import replace
from pathlib import Path
from typing import Any

from arc_tasks import Task
from compressarc import History, Settings, Solution

FIT = Path(__file__).with_name("calibration.json")
"""The `coefficients` and `steps` of the study's `results/calibration/fit.json`."""


def chance_of(method: Any, task: Task, history: History, distinct: int) -> float | None:
    """That one of the two attempts is right. None unless the run is the published method, on any seed."""
    fit, settings = json.loads(FIT.read_bytes()), replace(method.model_settings, seed=0)
    if (settings, method.steps, method.name(), method.edits()) != (
        Settings(),
        fit["steps"],
        "compressarc",
        {},
    ):
        return None
    from arc_diagnostics import Calibration  # SciPy would slow the command's start

    confidence = Solution.from_ballots(task, history.ballots()).confidence
    return float(Calibration(**fit["coefficients"]).chance([confidence], [distinct])[0])
