"""What pretraining and adaptation do alike at each update."""

import math
from typing import Literal

import torch

CLIP = 1.0
_WARM_UP = 0.05


def set_learning_rate(optimizer: torch.optim.Optimizer, peak: int | float, *, step: int, steps: int) -> None:
    """A short warm-up, then a straight fall to zero. It has no state, so there is none to resume."""
    share = min((step + 1) / math.ceil(_WARM_UP * steps), (1 - step / steps) / (1 - _WARM_UP), 1.0)
    for group in optimizer.param_groups:
        group["lr"] = peak * share


def precision_for(accelerator: str) -> Literal["32-true", "bf16-mixed", "16-mixed"]:
    if accelerator != "cuda":
        return "32-true"
    return "bf16-mixed" if torch.cuda.is_bf16_supported(including_emulation=False) else "16-mixed"
