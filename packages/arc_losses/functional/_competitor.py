"""Find the class that competes with the true one, outside autograd."""

import math
from typing import Literal

import torch
from jaxtyping import Bool, Float, Int64
from torch import Tensor
from torch.nn.functional import threshold_

from arc_losses.functional._positions import class_dim

Competitor = Literal["largest_other", "largest_below"]

_CACHED_ELEMENTS = 2**19


def find_competitor(
    logits: Float[Tensor, "*logits"], labels: Int64[Tensor, "*positions"], rule: str
) -> tuple[Int64[Tensor, "*positions"], Bool[Tensor, "*positions"]]:
    """Each position's competitor, the first of equals, and whether it has one at all.

    Logits are compared, since rounding makes ties among probabilities that the logits don't have.
    """
    if rule not in ("largest_other", "largest_below"):
        raise ValueError(f"competitor must be 'largest_other' or 'largest_below', not {rule!r}")
    logits = logits.detach()
    if torch.compiler.is_compiling() or not logits.is_cpu or logits.ndim == 1:
        return _search(logits, labels, rule)
    # On a CPU, touching fresh memory for a masked copy of all the logits costs three times the search.
    rows = max(1, _CACHED_ELEMENTS // max(1, math.prod(logits.shape[1:])))
    parts = [_search(*part, rule) for part in zip(logits.split(rows), labels.split(rows), strict=True)]
    return torch.cat([rival for rival, _ in parts]), torch.cat([exists for _, exists in parts])


def _search(
    logits: Float[Tensor, "*logits"], labels: Int64[Tensor, "*positions"], rule: str
) -> tuple[Int64[Tensor, "*positions"], Bool[Tensor, "*positions"]]:
    dim = class_dim(logits)
    index = labels.unsqueeze(dim)
    if rule == "largest_other":
        candidates = logits.scatter(dim, index, -math.inf)
    else:
        # Adds 0 below the true logit and −inf elsewhere: unlike `where`, these are vectorised on a CPU.
        candidates = threshold_(logits.gather(dim, index) - logits, 0, -math.inf).clamp_(max=0).add_(logits)
    best, rival = candidates.max(dim)
    return rival, best > -math.inf
