"""Replica losses: each colour owns a block of classes, so class ``r`` belongs to colour ``r // replicas``."""

import math
from collections.abc import Callable
from functools import partial
from numbers import Integral
from typing import Any

import torch
from jaxtyping import Bool, Float, Int64, Integer, Real
from torch import Tensor
from torch.nn.functional import embedding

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


def circular_replica_loss(
    logits: Float[Tensor, "*logits"],
    target: Integer[Tensor, "*positions"],
    *,
    replicas: int = 10,
    spillover: float = 0.03,
    entropy_weight: float = 0.01,
    weight: Real[Tensor, "..."] | None = None,
    ignore_index: int = -100,
    reduction: Reduction = "mean",
) -> Float[Tensor, "..."]:
    """Cross-entropy against :func:`circular_targets`, less ``entropy_weight`` times the entropy.

    >>> logits = torch.zeros(1, 100)
    >>> logits[:, :10] = 6.0
    >>> circular_replica_loss(logits, torch.tensor([0])), circular_replica_loss(logits, torch.tensor([1]))
    (tensor(2.4801), tensor(8.2589))
    """
    check_shapes(logits, target)
    check_non_negative("entropy_weight", entropy_weight)
    dim, colours = class_dim(logits), _count_colours(logits, replicas)
    labels, valid = read_target(target, colours, ignore_index)
    log_p = blank_ignored(logits, valid).log_softmax(dim, dtype=at_least_float32(logits.dtype))
    rows = partial(_circular_rows, colours=colours, replicas=replicas, spillover=spillover, dtype=log_p.dtype)
    mass = _at_positions(rows, colours, labels, valid)
    # 0 · log 0 is 0, in the gradient too.
    cross_entropy = -(mass * log_p.where(mass > 0, 0)).sum(dim)
    entropy = -(log_p.exp() * log_p.where(log_p > -math.inf, 0)).sum(dim)
    return reduce(
        cross_entropy - entropy_weight * entropy, valid, reduction, read_weight(weight, labels, colours)
    )


def dense_ordinal_replica_loss(
    logits: Float[Tensor, "*logits"],
    target: Integer[Tensor, "*positions"],
    *,
    replicas: int = 10,
    weight: Real[Tensor, "..."] | None = None,
    ignore_index: int = -100,
    reduction: Reduction = "mean",
) -> Float[Tensor, "..."]:
    """The expectation of :func:`ordinal_distances` under the predicted probabilities.

    >>> dense_ordinal_replica_loss(torch.zeros(1, 100), torch.tensor([3]))
    tensor(9.2500)
    """
    check_shapes(logits, target)
    dim, colours = class_dim(logits), _count_colours(logits, replicas)
    labels, valid = read_target(target, colours, ignore_index)
    p = blank_ignored(logits, valid).softmax(dim, dtype=at_least_float32(logits.dtype))
    rows = partial(_ordinal_rows, colours=colours, replicas=replicas, dtype=p.dtype)
    distance = _at_positions(rows, colours, labels, valid)
    return reduce((p * distance).sum(dim), valid, reduction, read_weight(weight, labels, colours))


def circular_targets(
    target: Integer[Tensor, "*positions"],
    *,
    colours: int = 10,
    replicas: int = 10,
    spillover: float = 0.03,
    ignore_index: int = -100,
    dtype: torch.dtype = torch.float32,
) -> Float[Tensor, "*logits"]:
    """Soft targets, shaped like logits and zero at ignored positions.

    The true colour has mass ``1 − spillover``, and the others share the rest in inverse proportion to their
    distance from it round a ring. A colour's mass is spread evenly over its block.

    >>> circular_targets(torch.tensor(0), colours=4, replicas=1, spillover=0.1)
    tensor([0.9000, 0.0400, 0.0200, 0.0400])
    """
    _check_blocks(colours, replicas, dtype)
    rows = partial(_circular_rows, colours=colours, replicas=replicas, spillover=spillover, dtype=dtype)
    return _at_positions(rows, colours, *read_target(target, colours, ignore_index))


def ordinal_distances(
    target: Integer[Tensor, "*positions"],
    *,
    colours: int = 10,
    replicas: int = 10,
    ignore_index: int = -100,
    dtype: torch.dtype = torch.float32,
) -> Float[Tensor, "*logits"]:
    """Each class's cost, shaped like logits and zero at ignored positions.

    It is the distance to the middle of the true colour's block inside that block, and ``replicas`` elsewhere.

    >>> ordinal_distances(torch.tensor(1), colours=3, replicas=3)
    tensor([3., 3., 3., 1., 0., 1., 3., 3., 3.])
    """
    _check_blocks(colours, replicas, dtype)
    rows = partial(_ordinal_rows, colours=colours, replicas=replicas, dtype=dtype)
    return _at_positions(rows, colours, *read_target(target, colours, ignore_index))


def decode_colours(logits: Float[Tensor, "*logits"], *, replicas: int = 10) -> Int64[Tensor, "*positions"]:
    """The colour whose block holds the most probability, which need not own the likeliest class.

    >>> decode_colours(torch.tensor([[0.4, 0.0, 0.3, 0.3]]).log(), replicas=2)
    tensor([1])
    """
    dim, colours = class_dim(logits), _count_colours(logits, replicas)
    blocks = logits.detach().to(at_least_float32(logits.dtype)).unflatten(dim, (colours, replicas))
    return blocks.logsumexp(dim + 1).argmax(dim)


def _count_colours(logits: Float[Tensor, "..."], replicas: Any) -> int:
    classes = logits.shape[class_dim(logits)]
    whole = isinstance(replicas, Integral)
    if not whole or replicas < 1 or classes % replicas or classes < 2 * replicas:
        raise ValueError(
            f"{classes} classes don't make two or more colours of {replicas!r} replicas each: "
            "the logits need colours × replicas classes"
        )
    return classes // int(replicas)


def _check_blocks(colours: Any, replicas: Any, dtype: torch.dtype) -> None:
    whole = isinstance(colours, Integral) and isinstance(replicas, Integral)
    if not whole or colours < 2 or replicas < 1:
        raise ValueError(
            f"colours must be at least 2 and replicas at least 1, both whole, not {colours} and {replicas}"
        )
    if not dtype.is_floating_point:
        raise ValueError(f"dtype must be floating point, not {dtype}")


def _circular_rows(
    true: Int64[Tensor, " rows"], *, colours: int, replicas: int, spillover: float, dtype: torch.dtype
) -> Float[Tensor, "rows classes"]:
    if not 0 <= spillover <= 1:
        raise ValueError(f"spillover must be in [0, 1], not {spillover}")
    gap = (true[:, None] - torch.arange(colours, device=true.device)).abs().to(at_least_float32(dtype))
    nearness = torch.minimum(gap, colours - gap).reciprocal().where(gap > 0, 0)
    mass = (spillover * nearness / nearness.sum(1, keepdim=True)).where(gap > 0, 1 - spillover)
    return (mass / replicas).to(dtype).repeat_interleave(replicas, dim=1)


def _ordinal_rows(
    true: Int64[Tensor, " rows"], *, colours: int, replicas: int, dtype: torch.dtype
) -> Float[Tensor, "rows classes"]:
    classes = torch.arange(colours * replicas, device=true.device)
    from_middle = (classes - (true[:, None] * replicas + replicas // 2)).abs()
    return from_middle.where(classes // replicas == true[:, None], replicas).to(dtype)


def _at_positions(
    rows: Callable[[Tensor], Tensor],
    colours: int,
    labels: Int64[Tensor, "*positions"],
    valid: Bool[Tensor, "*positions"],
) -> Float[Tensor, "*logits"]:
    """Computes a row for each colour or for each position, whichever are fewer, so that memory is linear."""
    if colours <= labels.numel():
        found = embedding(labels, rows(torch.arange(colours, device=labels.device)))
    else:
        found = rows(labels.flatten())
        found = found.view(*labels.shape, found.shape[1])
    return (found * valid.unsqueeze(-1)).movedim(-1, min(1, labels.ndim))
