"""Checks of settings, whose errors name the setting and its value."""

import math
from typing import Any


def check_count(name: str, value: Any, low: int, high: int | None = None) -> None:
    if isinstance(value, bool) or not isinstance(value, int) or not low <= value <= (high or value):
        limits = f"of at least {low}" if high is None else f"from {low} to {high}"
        raise ValueError(f"{name} must be a whole number {limits}, got {value!r}")


def check_positive(name: str, value: int | float) -> None:
    if not 0 < value < math.inf:
        raise ValueError(f"{name} must be positive and finite, got {value!r}")


def check_dimension(size: int, dimension: int) -> None:
    check_count("dimension", dimension, 1)
    if dimension > size:
        raise ValueError(f"dimension must be at most the number of parameters, {size}, got {dimension}")
