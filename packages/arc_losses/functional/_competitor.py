"""Find the class that competes with the true one, outside autograd."""

import math
from typing import Literal

import torch
from jaxtyping import Bool, Float, Int64
from torch import Tensor
from torch.nn.functional import threshold

from arc_losses.functional._positions import class_dim

Competitor = Literal["largest_other", "largest_below"]

_CACHED_ELEMENTS = 2**19
_BLOCK = 1024


def find_competitor(
    logits: Float[Tensor, "*logits"], labels: Int64[Tensor, "*positions"], rule: str
) -> tuple[Int64[Tensor, "*positions"], Bool[Tensor, "*positions"]]:
    """Each position's competitor, the first of equals, and whether it has one at all.

    Logits are compared, since rounding makes ties among probabilities that the logits don't have.
    """
    if rule not in ("largest_other", "largest_below"):
        raise ValueError(f"competitor must be 'largest_other' or 'largest_below', not {rule!r}")
    logits = logits.detach().movedim(class_dim(logits), -1)
    if not torch.compiler.is_compiling() and logits.is_cpu and logits.numel() > _CACHED_ELEMENTS:
        best, rival = _search_in_parts(logits, labels, rule)
    else:
        best, rival = _candidates(logits, labels, rule).max(-1)
    return rival, best > -math.inf


def _candidates(
    logits: Float[Tensor, "*positions classes"], labels: Int64[Tensor, "*positions"], rule: str
) -> Float[Tensor, "*positions classes"]:
    """A copy of the logits, with −inf for the classes that the rule bars."""
    index = labels.unsqueeze(-1)
    if rule == "largest_other":
        return logits.scatter(-1, index, -math.inf)
    # Adds 0 below the true logit and −inf elsewhere: unlike `where`, these are vectorised on a CPU.
    gap = logits.gather(-1, index) - logits
    return threshold(gap, 0, -math.inf, inplace=True).clamp_(max=0).add_(logits)


def _search_in_parts(
    logits: Float[Tensor, "*positions classes"], labels: Int64[Tensor, "*positions"], rule: str
) -> tuple[Float[Tensor, "*positions"], Int64[Tensor, "*positions"]]:
    """The same search, arranged for a CPU.

    A copy of a few rows stays in the cache, where a copy of them all would touch fresh memory. And `amax` is
    vectorised while `max`, which also finds the place, is not: so `max` sees only the best block.
    """
    classes = logits.shape[-1]
    rows, width = max(1, _CACHED_ELEMENTS // classes), min(classes, _BLOCK)
    bests, rivals = [], []
    for part in zip(logits.reshape(-1, classes).split(rows), labels.flatten().split(rows), strict=True):
        candidates = _candidates(*part, rule)
        whole, tail = candidates.unfold(1, width, width), candidates[:, -width:]
        block = torch.cat([whole.amax(2), tail.amax(1, keepdim=True)], 1).argmax(1)
        start = (block * width).clamp(max=classes - width)
        best, offset = candidates.gather(1, start[:, None] + torch.arange(width)).max(1)
        bests.append(best)
        rivals.append(start + offset)
    return torch.cat(bests).view(labels.shape), torch.cat(rivals).view(labels.shape)
