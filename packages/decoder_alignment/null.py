"""How far displacements from one start agree, against a null that keeps their scales."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import torch
from jaxtyping import Float
from torch import Tensor

from arc_optim import generator
from arc_optim.settings import as_whole
from arc_optim.vectors import Numbers
from decoder_alignment.angles import as_rows, mean_cosine, pair_mean, unit_rows


@dataclass(frozen=True)
class Alignment:
    """Every field is NaN if a displacement is zero or not finite."""

    mean_cosine: float
    chance: float
    """The root mean square of one pair's cosine under the null."""
    threshold: float
    """The asked percentile of the mean cosine under the null."""
    p_value: float
    shared_part: float
    """With displacements s + noise: how far s carries one along its own way, |s|² / |displacement|²."""
    shared_length: float
    """|s| / |displacement|, the square root of `shared_part`."""


def align(
    displacements: Numbers,
    *,
    seed: int,
    parts: Iterable[int] | None = None,
    draws: int = 999,
    percentile: int | float = 99,
) -> Alignment:
    """Measure the agreement of the rows, each a trained vector less the start that they share.

    Under the null every coordinate of every row keeps its size and gets a random sign. Given the lengths of
    consecutive `parts` (a model's tensors, say), each part gets one sign, which keeps its structure too.

    >>> noise = torch.randn(5, 2000, generator=generator(0, "example"))
    >>> found = align(noise + 0.5, seed=0, draws=99)
    >>> found.mean_cosine > found.threshold, round(found.shared_part, 1)
    (True, 0.2)
    """
    if as_whole("draws", draws) < 1:
        raise ValueError(f"draws must be at least 1, got {draws}")
    if not 0 <= percentile <= 100:
        raise ValueError(f"percentile must be from 0 to 100, got {percentile}")
    rows = as_rows(displacements)
    terms = _cosine_terms(unit_rows(rows), None if parts is None else [as_whole("a part", n) for n in parts])
    observed = mean_cosine(rows)
    if math.isnan(observed):
        return Alignment(*[math.nan] * 6)
    null = _null_means(terms, len(rows), draws, seed)
    # Rounding must not decide whether a draw that changes nothing counts as a tie.
    null[(null - observed).abs() < 1e-12] = observed
    products = rows @ rows.T
    shared_part = max(pair_mean(products), 0.0) / products.diagonal().mean().item()
    return Alignment(
        mean_cosine=observed,
        chance=terms.square().sum(1).mean().sqrt().item(),
        threshold=null.quantile(percentile / 100, interpolation="higher").item(),
        p_value=(1 + int((null >= observed).sum())) / (1 + draws),
        shared_part=shared_part,
        shared_length=math.sqrt(shared_part),
    )


def _cosine_terms(
    units: Float[Tensor, "count size"], parts: Sequence[int] | None
) -> Float[Tensor, "pairs parts"]:
    """What each part adds to each pair's cosine."""
    first, second = torch.triu_indices(len(units), len(units), offset=1)
    if parts is None:
        return units[first] * units[second]
    if min(parts, default=0) < 1 or sum(parts) != units.shape[1]:
        raise ValueError(f"parts must be positive and add up to {units.shape[1]}, got a sum of {sum(parts)}")
    return torch.stack([(part @ part.T)[first, second] for part in units.split(list(parts), dim=1)], dim=1)


def _null_means(
    terms: Float[Tensor, "pairs parts"], count: int, draws: int, seed: int
) -> Float[Tensor, " draws"]:
    # The pairs of row i with the rows after it lie together.
    later = terms.split(list(range(count - 1, 0, -1)))
    signs = terms.new_empty(count, terms.shape[1])
    sums = terms.new_zeros(draws)
    for draw in range(draws):
        signs.random_(2, generator=generator(seed, "null signs", draw)).mul_(2).sub_(1)
        for row, pairs in enumerate(later):
            sums[draw] += ((pairs * signs[row + 1 :]) @ signs[row]).sum()
    return sums / len(terms)
