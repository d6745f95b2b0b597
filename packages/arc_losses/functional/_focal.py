"""Focal loss (Lin et al., arXiv 1708.02002), dual focal loss (Tao, Dong and Xu, arXiv 2305.13665), and
the wrong-token mixture of "Adaptive Wrong-Token Weighting for Dual Focal Loss in Few-Shot Grid Reasoning".
"""

import math
from typing import Literal

import torch
from jaxtyping import Bool, Float, Int64, Integer, Real
from torch import Tensor

from arc_losses.functional._competitor import Competitor, find_competitor
from arc_losses.functional._positions import (
    Reduction,
    at_least_float32,
    blank_ignored,
    check_non_negative,
    check_shapes,
    class_dim,
    read_target,
    read_weight,
    reduce,
)

Schedule = Literal["one_cycle", "ramp"]


def focal_loss(
    logits: Float[Tensor, "*logits"],
    target: Integer[Tensor, "*positions"],
    *,
    gamma: float = 2.0,
    weight: Real[Tensor, "..."] | None = None,
    ignore_index: int = -100,
    reduction: Reduction = "mean",
) -> Float[Tensor, "..."]:
    """``(1 − p_t)^γ · (−log p_t)``, where ``p_t`` is the true class's probability.

    >>> focal_loss(torch.tensor([[0.5, 0.3, 0.2]]).log(), torch.tensor([0]))  # 0.5² · log 2
    tensor(0.1733)
    """
    check_shapes(logits, target)
    labels, valid = read_target(target, logits.shape[class_dim(logits)], ignore_index)
    weights = read_weight(weight, labels, logits.shape[class_dim(logits)])
    (log_true,) = _log_probabilities(logits, valid, [labels])
    return reduce(_modulate(log_true, -log_true.expm1(), gamma), valid, reduction, weights)


def dual_focal_loss(
    logits: Float[Tensor, "*logits"],
    target: Integer[Tensor, "*positions"],
    *,
    gamma: float = 2.0,
    competitor: Competitor = "largest_other",
    weight: Real[Tensor, "..."] | None = None,
    ignore_index: int = -100,
    reduction: Reduction = "mean",
) -> Float[Tensor, "..."]:
    """``(1 − p_t + p_m)^γ · (−log p_t)``.

    ``p_m`` is the largest probability of another class or, with ``competitor="largest_below"`` (Tao, Dong
    and Xu's rule), the largest strictly below ``p_t``. It is 0 where there is none.

    >>> logits, target = torch.tensor([[0.5, 0.3, 0.2]]).log(), torch.tensor([1])
    >>> dual_focal_loss(logits, target), dual_focal_loss(logits, target, competitor="largest_below")
    (tensor(1.7337), tensor(0.9752))
    """
    check_shapes(logits, target)
    labels, valid = read_target(target, logits.shape[class_dim(logits)], ignore_index)
    weights = read_weight(weight, labels, logits.shape[class_dim(logits)])
    rival, exists = find_competitor(logits, labels, competitor)
    return reduce(_dual_focal(logits, labels, valid, rival, exists, gamma), valid, reduction, weights)


def wrong_token_loss(
    logits: Float[Tensor, "*logits"],
    target: Integer[Tensor, "*positions"],
    *,
    progress: float | int | Real[Tensor, ""],
    gamma: float = 2.0,
    schedule: Schedule = "one_cycle",
    weight: Real[Tensor, "..."] | None = None,
    ignore_index: int = -100,
) -> Float[Tensor, ""]:
    """``(1 − α) · mean dual focal loss + α · its mean over the positions whose arg max is wrong``.

    As ``progress`` goes from 0 to 1, ``α`` rises from 0 to 0.5 and falls again (``"one_cycle"``) or only
    rises (``"ramp"``). Equal logits are settled as ``argmax`` settles them, in favour of the first.

    >>> logits, target = torch.tensor([[0.5, 0.3, 0.2]] * 2).log(), torch.tensor([0, 1])
    >>> wrong_token_loss(logits, target, progress=0.0), wrong_token_loss(logits, target, progress=0.5)
    (tensor(1.0887), tensor(1.4112))
    """
    check_shapes(logits, target)
    dim = class_dim(logits)
    labels, valid = read_target(target, logits.shape[dim], ignore_index)
    rival, exists = find_competitor(logits, labels, "largest_other")
    losses = _dual_focal(logits, labels, valid, rival, exists, gamma)

    # The arg max is the label or its rival, which saves another pass over the vocabulary.
    true_logit, rival_logit = logits.detach().gather(dim, torch.stack([labels, rival], dim)).unbind(dim)
    beaten = torch.where(rival < labels, rival_logit >= true_logit, rival_logit > true_logit)
    weights = read_weight(weight, labels, logits.shape[dim])
    counted = valid.to(losses.dtype) if weights is None else weights.to(losses.dtype).where(valid, 0)
    wrong, total = counted * beaten, counted.sum()

    alpha = _wrong_token_share(progress, schedule, losses.new_ones(()))
    shares = (1 - alpha) / total.where(total != 0, 1) * counted + alpha * wrong / (wrong.sum() + 1e-8)
    return reduce(shares * losses, valid, "sum")


def _wrong_token_share(
    progress: float | int | Real[Tensor, ""], schedule: str, one: Float[Tensor, ""]
) -> Float[Tensor, ""]:
    if schedule not in ("one_cycle", "ramp"):
        raise ValueError(f"schedule must be 'one_cycle' or 'ramp', not {schedule!r}")
    if not torch.compiler.is_compiling() and not 0 <= progress <= 1:
        raise ValueError(f"progress must be in [0, 1], not {progress}")
    # A float stays symbolic under torch.compile in a product, where as_tensor or math.cos would fix it.
    angle = one * progress * (2 * math.pi if schedule == "one_cycle" else math.pi)
    return (1 - angle.cos()) / 4


def _dual_focal(
    logits: Float[Tensor, "*logits"],
    labels: Int64[Tensor, "*positions"],
    valid: Bool[Tensor, "*positions"],
    rival: Int64[Tensor, "*positions"],
    exists: Bool[Tensor, "*positions"],
    gamma: float,
) -> Float[Tensor, "*positions"]:
    log_true, log_rival = _log_probabilities(logits, valid, [labels, rival])
    return _modulate(log_true, log_rival.exp().where(exists, 0) - log_true.expm1(), gamma)


def _log_probabilities(
    logits: Float[Tensor, "*logits"],
    valid: Bool[Tensor, "*positions"],
    classes: list[Int64[Tensor, "*positions"]],
) -> tuple[Float[Tensor, "*positions"], ...]:
    """Read in one operation, so that backward holds no more logit-sized tensors than cross_entropy's."""
    dim, wide = class_dim(logits), at_least_float32(logits.dtype)
    # Outside autocast the softmax keeps the logits' precision: widening it would double the memory.
    dtype = wide if torch.is_autocast_enabled(logits.device.type) else logits.dtype
    # Indexing, not gather, whose backward on a CPU makes another logit-sized tensor in half precision.
    index = tuple(
        torch.stack(classes, dim)
        if axis == dim
        else torch.arange(size, device=logits.device).view(size, *[1] * (logits.ndim - axis - 1))
        for axis, size in enumerate(logits.shape)
    )
    # Blanking is fused away when compiled. In eager mode it is a copy each way, made only when needed.
    if torch.compiler.is_compiling() or (picked := logits.log_softmax(dim, dtype=dtype)[index]).isnan().any():
        picked = blank_ignored(logits, valid).log_softmax(dim, dtype=dtype)[index]
    return picked.to(wide).unbind(dim)


def _modulate(
    log_true: Float[Tensor, "*positions"], base: Float[Tensor, "*positions"], gamma: float
) -> Float[Tensor, "*positions"]:
    """``base^γ · (−log p_t)``, with finite gradients where ``p_t`` is exactly 1 or exactly 0."""
    check_non_negative("gamma", gamma)
    # For γ < 1 the power's slope at 0 is infinite, though that of the whole product tends to 0.
    factor = base.clamp(min=torch.finfo(base.dtype).tiny) ** gamma
    return -log_true * factor.where(log_true > -math.inf, 1)
