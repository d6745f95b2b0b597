"""Angles between flat vectors, given as the rows of a matrix."""

import math

import torch
from jaxtyping import Float
from torch import Tensor

from arc_optim.vectors import Numbers, as_floats


def cosines(vectors: Numbers) -> Float[Tensor, "count count"]:
    """The cosine of every pair of rows, in float64. A row that is zero or not finite gives NaN.

    >>> cosines(torch.tensor([[1.0, 0.0], [3.0, 4.0]]))[0].tolist()
    [1.0, 0.6]
    """
    units = unit_rows(vectors)
    return (units @ units.T).clamp(-1, 1)


def mean_cosine(vectors: Numbers, *, absolute: bool = False) -> float:
    """The mean, over pairs of different rows, of the cosine or of its absolute value."""
    matrix = cosines(vectors)
    return pair_mean(matrix.abs() if absolute else matrix)


def isotropic_chance(size: int) -> float:
    """1/√size: the root mean square cosine of two uniformly random directions."""
    if size < 1:
        raise ValueError(f"size must be at least 1, got {size}")
    return 1 / math.sqrt(size)


def as_rows(given: Numbers) -> Float[Tensor, "count size"]:
    vectors = as_floats("vectors", given, torch.float64)
    if vectors.ndim != 2 or len(vectors) < 2 or not vectors.shape[1]:
        raise ValueError(
            f"vectors must be the rows of a matrix, two or more, got shape {tuple(vectors.shape)}"
        )
    return vectors.detach().to("cpu", torch.float64)


def unit_rows(vectors: Numbers) -> Float[Tensor, "count size"]:
    rows = as_rows(vectors)
    return rows / rows.norm(dim=1, keepdim=True)


def pair_mean(matrix: Float[Tensor, "count count"]) -> float:
    first, second = torch.triu_indices(len(matrix), len(matrix), offset=1)
    return matrix[first, second].mean().item()
