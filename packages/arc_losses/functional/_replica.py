"""Replica losses: each colour owns a block of classes, so class ``r`` belongs to colour ``r // replicas``."""

import math

import torch
from jaxtyping import Bool, Float, Int64, Integer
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
    reduce,
)


def circular_replica_loss(
    logits: Float[Tensor, "*logits"],
    target: Integer[Tensor, "*positions"],
    *,
    replicas: int = 10,
    spillover: float = 0.03,
    entropy_weight: float = 0.01,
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
    mass = _rows(_circular_table(colours, replicas, spillover, log_p.dtype, log_p.device), labels, valid)
    # 0 · log 0 is 0, in the gradient too.
    cross_entropy = -(mass * log_p.where(mass > 0, 0)).sum(dim)
    entropy = -(log_p.exp() * log_p.where(log_p > -math.inf, 0)).sum(dim)
    return reduce(cross_entropy - entropy_weight * entropy, valid, reduction)


def dense_ordinal_replica_loss(
    logits: Float[Tensor, "*logits"],
    target: Integer[Tensor, "*positions"],
    *,
    replicas: int = 10,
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
    distance = _rows(_ordinal_table(colours, replicas, p.dtype, p.device), labels, valid)
    return reduce((p * distance).sum(dim), valid, reduction)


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
    _check_blocks(colours, replicas)
    table = _circular_table(colours, replicas, spillover, at_least_float32(dtype), target.device)
    return _rows(table.to(dtype), *read_target(target, colours, ignore_index))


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
    _check_blocks(colours, replicas)
    table = _ordinal_table(colours, replicas, dtype, target.device)
    return _rows(table, *read_target(target, colours, ignore_index))


def decode_colours(logits: Float[Tensor, "*logits"], *, replicas: int = 10) -> Int64[Tensor, "*positions"]:
    """The colour whose block holds the most probability, which need not own the likeliest class.

    >>> decode_colours(torch.tensor([[0.4, 0.0, 0.3, 0.3]]).log(), replicas=2)
    tensor([1])
    """
    dim, colours = class_dim(logits), _count_colours(logits, replicas)
    blocks = logits.detach().to(at_least_float32(logits.dtype)).unflatten(dim, (colours, replicas))
    return blocks.logsumexp(dim + 1).argmax(dim)


def _count_colours(logits: Float[Tensor, "..."], replicas: int) -> int:
    classes = logits.shape[class_dim(logits)]
    if replicas < 1 or classes % replicas or classes < 2 * replicas:
        raise ValueError(
            f"{classes} classes don't make two or more colours of {replicas} replicas each: "
            "the logits need colours × replicas classes"
        )
    return classes // replicas


def _check_blocks(colours: int, replicas: int) -> None:
    if colours < 2 or replicas < 1:
        raise ValueError(f"colours must be at least 2 and replicas at least 1, not {colours} and {replicas}")


def _circular_table(
    colours: int, replicas: int, spillover: float, dtype: torch.dtype, device: torch.device
) -> Float[Tensor, "colours classes"]:
    if not 0 <= spillover <= 1:
        raise ValueError(f"spillover must be in [0, 1], not {spillover}")
    colour = torch.arange(colours, dtype=dtype, device=device)
    gap = (colour[:, None] - colour).abs()
    nearness = torch.minimum(gap, colours - gap).reciprocal().where(gap > 0, 0)
    mass = (spillover * nearness / nearness.sum(1, keepdim=True)).where(gap > 0, 1 - spillover)
    return mass.repeat_interleave(replicas, dim=1) / replicas


def _ordinal_table(
    colours: int, replicas: int, dtype: torch.dtype, device: torch.device
) -> Float[Tensor, "colours classes"]:
    colour = torch.arange(colours, device=device)[:, None]
    classes = torch.arange(colours * replicas, device=device)
    from_middle = (classes - (colour * replicas + replicas // 2)).abs()
    return from_middle.where(classes // replicas == colour, replicas).to(dtype)


def _rows(
    table: Float[Tensor, "colours classes"],
    labels: Int64[Tensor, "*positions"],
    valid: Bool[Tensor, "*positions"],
) -> Float[Tensor, "*logits"]:
    return (embedding(labels, table) * valid.unsqueeze(-1)).movedim(-1, min(1, labels.ndim))
