"""A run's way through training, as the slider shows it: the steps that it stops at, and each curve's line."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby

import numpy as np

from arc_tasks import Answer, Grid, markup
from arclab.execution.details import Details

WIDTH, HEIGHT = 200, 60
_STOPS = 40
"""Of a run that has curves and no answers along the way."""
_WIDE_RANGE = 100
"""Values with a greater ratio are drawn on a logarithmic scale."""
_FLOOR = 0.01


@dataclass(frozen=True)
class Curve:
    name: str
    points: str
    """Of an SVG polyline."""
    readings: list[str]
    """At each stop."""


@dataclass(frozen=True)
class Chart:
    title: str
    scale: str
    curves: list[Curve]


def stops_of(details: Details) -> list[int]:
    if steps := {n for answers in details.answers.values() for n in answers}:
        return sorted(steps)
    last = max((len(curve) for curves in details.charts.values() for curve in curves.values()), default=0)
    return np.unique(np.linspace(1, last, _STOPS).round().astype(int)).tolist() if last else []


def changes(answers: Mapping[int, Answer], test: int) -> list[tuple[int, Grid]]:
    """Each grid for this test input, with the step from which it stands."""
    return [(next(steps), grid) for grid, steps in groupby(sorted(answers), lambda n: answers[n][test])]


def chart(title: str, curves: Mapping[str, np.ndarray], stops: Sequence[int]) -> Chart:
    known = np.concatenate([curve[np.isfinite(curve)] for curve in curves.values()])
    low, high = (float(known.min()), float(known.max())) if len(known) else (0.0, 0.0)
    # A KL near zero may round to below it.
    logarithmic = low > -_FLOOR and high > _WIDE_RANGE * max(low, _FLOOR)
    low = max(low, _FLOOR) if logarithmic else low
    scaled = np.log if logarithmic else np.asarray
    drawn = []
    for name, curve in curves.items():
        steps = np.flatnonzero(np.isfinite(curve))
        heights = (scaled(curve[steps].clip(low)) - scaled(low)) / (scaled(high) - scaled(low) or 1)
        pieces = np.array_split(np.stack([(steps + 1) / stops[-1], heights], 1), min(len(steps), WIDTH) or 1)
        means = (piece.mean(0) for piece in pieces if len(piece))
        points = " ".join(f"{WIDTH * x:.0f},{HEIGHT * (1 - y):.1f}" for x, y in means)
        values = (float(curve[n - 1]) if 0 < n <= len(curve) else np.nan for n in stops)
        drawn.append(Curve(name, points, ["unknown" if np.isnan(v) else markup.text(v) for v in values]))
    kind = "logarithmic" if logarithmic else "linear"
    return Chart(title, f"{kind} scale from {markup.text(low)} to {markup.text(high)}", drawn)
