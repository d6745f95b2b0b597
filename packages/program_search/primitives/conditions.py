"""Conditions. One about planes holds cell by cell, and one about single values is simply true or false."""

from typing import Any

import numpy as np

from program_search.language import phrase
from program_search.values import Colour, Count, Mask, Numbers, Plane, Truth

Anything = Plane | Numbers | Count | Colour | Mask
Amount = Numbers | Count
Condition = Mask | Truth


def _comparison(words: str) -> Any:
    return phrase(f"{{}} {words} {{}}", bits=0, tightness=4)


@phrase("{} or {}", bits=4, tightness=1)
def either(first: Condition, second: Condition) -> Condition:
    """At least one holds."""
    return first | second


@phrase("{} and {}", bits=2, tightness=2)
def both(first: Condition, second: Condition) -> Condition:
    """Both hold."""
    return first & second


@phrase("not {}", bits=0, tightness=3)
def opposite(condition: Condition) -> Condition:
    """It doesn't hold."""
    return np.logical_not(condition)


@_comparison("is")
def equal(subject: Anything, other: Anything) -> Condition:
    """They are the same."""
    return np.equal(subject, other)


@_comparison("is not")
def unequal(subject: Anything, other: Anything) -> Condition:
    """They differ."""
    return np.not_equal(subject, other)


@_comparison("is at least")
def at_least(subject: Amount, bound: Amount) -> Condition:
    """It is equal or greater. A cell with no number counts as -1."""
    return np.greater_equal(subject, bound)


@_comparison("is below")
def below(subject: Amount, bound: Amount) -> Condition:
    """It is less."""
    return np.less(subject, bound)


def _has_remainder(subject: Any, step: int, remainder: int, wanted: bool) -> Any:
    return np.equal(subject % step == remainder, wanted) if step > 0 else None


@_comparison("is a multiple of")
def multiple(subject: Amount, step: Count) -> Condition | None:
    """Dividing it leaves nothing."""
    return _has_remainder(subject, step, 0, True)


@_comparison("is no multiple of")
def no_multiple(subject: Amount, step: Count) -> Condition | None:
    """Dividing it leaves something."""
    return _has_remainder(subject, step, 0, False)


@_comparison("is just after a multiple of")
def after_multiple(subject: Amount, step: Count) -> Condition | None:
    """Dividing it leaves 1."""
    return _has_remainder(subject, step, 1, True)


@_comparison("is not just after a multiple of")
def not_after_multiple(subject: Amount, step: Count) -> Condition | None:
    """Dividing it doesn't leave 1."""
    return _has_remainder(subject, step, 1, False)
