"""The conventions of ``cross_entropy`` that every loss shares: shapes, ignored positions, reductions."""

import math
from numbers import Real
from typing import Any, Literal

import torch
from jaxtyping import Bool, Float, Int64, Shaped
from torch import Tensor

Reduction = Literal["mean", "sum", "none"]


def check_tensor(name: str, value: Any) -> None:
    if not isinstance(value, Tensor):
        raise ValueError(f"{name} must be a tensor, not a {type(value).__name__}; use torch.as_tensor")


def class_dim(logits: Any) -> int:
    """Where the classes are: second, or first in a single position's logits."""
    check_tensor("logits", logits)
    if not logits.is_floating_point():
        raise ValueError(f"logits must be floating point, not {logits.dtype}")
    if logits.ndim == 0:
        raise ValueError("logits must have shape (N, classes, ...) or (classes,), not ()")
    return min(1, logits.ndim - 1)


def at_least_float32(dtype: torch.dtype) -> torch.dtype:
    return torch.float64 if dtype == torch.float64 else torch.float32


def check_shapes(logits: Any, target: Any) -> None:
    check_tensor("target", target)
    dim = class_dim(logits)
    expected = (*logits.shape[:dim], *logits.shape[dim + 1 :])
    if tuple(target.shape) != expected:
        raise ValueError(
            f"logits of shape {tuple(logits.shape)}, with classes in dimension {dim}, "
            f"need a target of shape {expected}, not {tuple(target.shape)}"
        )


def check_non_negative(name: str, value: Any) -> None:
    is_number = isinstance(value, (Real, Tensor))
    if not is_number or not 0 <= value < math.inf:
        raise ValueError(f"{name} must be finite and at least 0, not {value!r}")


def read_target(
    target: Shaped[Tensor, "*positions"], count: int, ignore_index: int
) -> tuple[Int64[Tensor, "*positions"], Bool[Tensor, "*positions"]]:
    """The labels, with 0 standing in at ignored positions, and which positions count."""
    check_tensor("target", target)
    if target.is_floating_point() or target.is_complex():
        raise ValueError(f"target must hold integer labels, not {target.dtype}")
    # Compared as uint8, an ignore_index of -100 would match the label 156.
    labels = target.long()
    valid = labels != ignore_index
    labels = labels.where(valid, 0)
    if not torch.compiler.is_compiling():
        outside = (labels < 0) | (labels >= count)
        if outside.any():
            raise ValueError(
                f"target {int(labels[outside][0])} is outside [0, {count - 1}] "
                f"and is not ignore_index ({ignore_index})"
            )
    return labels, valid


def read_weight(
    weight: Any, labels: Int64[Tensor, "*positions"], count: int
) -> Shaped[Tensor, "*positions"] | None:
    """The weight of each position's label."""
    if weight is None:
        return None
    check_tensor("weight", weight)
    if weight.shape != (count,):
        raise ValueError(
            f"weight must have shape ({count},), one for each value of the target, not {tuple(weight.shape)}"
        )
    return weight.to(labels.device)[labels]


def blank_ignored(
    logits: Float[Tensor, "*logits"], valid: Bool[Tensor, "*positions"]
) -> Float[Tensor, "*logits"]:
    """Zeros at ignored positions, since a NaN there would survive multiplication by a zero gradient."""
    return logits.where(valid.unsqueeze(class_dim(logits)), 0)


def reduce(
    losses: Float[Tensor, "*positions"],
    valid: Bool[Tensor, "*positions"],
    reduction: str,
    weights: Shaped[Tensor, "*positions"] | None = None,
) -> Float[Tensor, "..."]:
    if weights is not None:
        weights = weights.to(losses.dtype).where(valid, 0)
        losses = losses * weights
    losses = losses.where(valid, 0)
    if reduction == "none":
        return losses
    if reduction == "sum":
        return losses.sum()
    if reduction == "mean":
        total = (valid if weights is None else weights).sum()
        return losses.sum() / total.where(total != 0, 1)
    raise ValueError(f"reduction must be 'mean', 'sum' or 'none', not {reduction!r}")
