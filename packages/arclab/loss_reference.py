"""Hold ``arc_losses`` to a reference file, whose figures were computed one position at a time in float64."""

import math
import zlib
from collections.abc import Iterator
from typing import Any

import numpy as np
import torch
from torch import Tensor

from arc_losses import functional

__all__ = ["BOUND", "errors"]

BOUND = 1e-9

_CONFIDENT_LOGIT = 6.0

_Comparison = tuple[str, Tensor, Any]


def errors(document: dict[str, Any]) -> dict[str, float]:
    """The relative error of every figure in a parsed reference file, by names like ``focal/mixed/ramp[2]``.

    Where the reference is 0 the error is absolute. A NaN on either side is an infinite error.
    """
    comparisons = [*_printed_figures(document)]
    for family, compare in (("replica", _replica_case), ("focal", _focal_case)):
        for case in document[family]:
            prefix = f"{family}/{case['name']}"
            comparisons += [(f"{prefix}/{key}", ours, case[key]) for key, ours in compare(case).items()]

    found: dict[str, float] = {}
    for name, ours, reference in comparisons:
        try:
            expected = torch.tensor(reference, dtype=torch.float64)
        except (TypeError, ValueError):
            raise ValueError(f"{name} must hold numbers only") from None
        if expected.shape != ours.shape:
            raise ValueError(f"{name} has shape {tuple(expected.shape)}, and should have {tuple(ours.shape)}")
        error = (ours - expected).abs() / expected.abs().where(expected != 0, 1)
        for index, value in enumerate(error.nan_to_num(math.inf, math.inf).flatten().tolist()):
            key = f"{name}[{index}]" if error.ndim else name
            found[key] = max(value, found.get(key, 0.0))
    return found


def _printed_figures(document: dict[str, Any]) -> Iterator[_Comparison]:
    mass = functional.circular_targets(torch.tensor(0), dtype=torch.float64).view(10, 10).sum(1)
    yield "circular_mass_for_colour_0", mass, document["circular_mass_for_colour_0"]
    confident = _CONFIDENT_LOGIT * torch.eye(10, dtype=torch.float64).repeat_interleave(10, dim=1)
    costs = functional.circular_replica_loss(confident, torch.zeros(10, dtype=torch.long), reduction="none")
    yield "circular_cost_of_confident_colour", costs, document["circular_cost_of_confident_colour"]


def _replica_case(case: dict[str, Any]) -> dict[str, Tensor]:
    logits, target = _inputs(case)
    return {
        "circular": functional.circular_replica_loss(
            logits,
            target,
            replicas=case["replicas"],
            spillover=float(case["spillover"]),
            entropy_weight=float(case["entropy_weight"]),
        ),
        "dense_ordinal": functional.dense_ordinal_replica_loss(logits, target, replicas=case["replicas"]),
    }


def _focal_case(case: dict[str, Any]) -> dict[str, Tensor]:
    logits, target = _inputs(case)
    gamma = float(case["gamma"])
    figures = {
        "wrong_tokens": ((logits.argmax(1) != target) & (target != -100)).sum(),
        "cross_entropy": functional.focal_loss(logits, target, gamma=0.0),
        "focal": functional.focal_loss(logits, target, gamma=gamma),
        "dual_focal": functional.dual_focal_loss(logits, target, gamma=gamma),
    }
    for schedule in ("one_cycle", "ramp"):
        figures[schedule] = torch.stack(
            [
                functional.wrong_token_loss(logits, target, progress=progress, gamma=gamma, schedule=schedule)
                for progress in case["progress"]
            ]
        )
    return figures


def _inputs(case: dict[str, Any]) -> tuple[Tensor, Tensor]:
    random = np.random.RandomState(zlib.crc32(f"losses/{case['name']}".encode()))
    return torch.from_numpy(2 * random.standard_normal(case["logits_shape"])), torch.tensor(case["target"])
