"""Checks of settings, whose errors name the setting and its value."""

import math
import operator
from numbers import Real
from typing import Any


def check_count(name: str, value: Any, low: int, high: int | None = None) -> None:
    most = math.inf if high is None else high
    if isinstance(value, bool) or not isinstance(value, int) or not low <= value <= most:
        limits = f"of at least {low}" if high is None else f"from {low} to {high}"
        raise ValueError(f"{name} must be a whole number {limits}, got {value!r}")


def as_whole(name: str, value: Any) -> int:
    try:
        return operator.index(value)
    except TypeError:
        raise ValueError(f"{name} must be a whole number, got {value!r}") from None


def check_positive(name: str, value: Any) -> None:
    if not isinstance(value, Real) or not 0 < float(value) < math.inf:
        raise ValueError(f"{name} must be positive and finite, got {value!r}")


def check_dimension(size: int, dimension: int) -> None:
    check_count("dimension", dimension, 1)
    if dimension > size:
        raise ValueError(f"dimension must be at most the number of parameters, {size}, got {dimension}")
