"""A run's way through training, as the slider shows it: the steps that it stops at, and each curve's line."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby

import numpy as np

from arc_tasks import Answer, Grid, markup
from arclab.execution.details import Details

WIDTH, HEIGHT = 200, 60
_STOPS = 40
"""Evenly spread ones."""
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
    ticks: list[str]
    """The values at the top, the middle and the bottom."""
    curves: list[Curve]


def first_right(answers: Mapping[int, Answer], truth: Answer | None) -> int | None:
    return min((step for step, answer in answers.items() if answer == truth), default=None)


def stops_of(details: Details, truth: Answer | None) -> list[int]:
    """Some evenly spread steps, each change of the first attempt, and each answer's first right step."""
    curves = (len(curve) for curves in details.charts.values() for curve in curves.values())
    steps = sorted({n for answers in details.answers.values() for n in answers}) or range(
        1, max(curves, default=0) + 1
    )
    stops = {steps[round(n)] for n in np.linspace(0, len(steps) - 1, _STOPS + 1)} if steps else set()
    for answers in list(details.answers.values())[-1:]:
        stops |= {next(some) for _, some in groupby(sorted(answers), answers.__getitem__)}
    return sorted(stops | set(filter(None, (first_right(each, truth) for each in details.answers.values()))))


def changes(answers: Mapping[int, Answer], test: int, stops: Sequence[int]) -> list[tuple[int, Grid]]:
    """Each grid for this test input, with the stop from which it stands."""
    known = (n for n in stops if n in answers)
    return [(next(steps), grid) for grid, steps in groupby(known, lambda n: answers[n][test])]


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
    ticks = [
        markup.text(each) for each in (high, (low * high) ** 0.5 if logarithmic else (low + high) / 2, low)
    ]
    return Chart(title, f"{kind} scale from {ticks[2]} to {ticks[0]}", ticks, drawn)
