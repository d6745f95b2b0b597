"""The look that the figures share."""

import textwrap
from collections.abc import Mapping, Sequence
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter
from matplotlib.transforms import ScaledTranslation

# Okabe and Ito's palette, which readers with any common colour blindness can tell apart.
BLUE, ORANGE, GREEN, RED, PURPLE, SKY = "#0072B2", "#E69F00", "#009E73", "#D55E00", "#CC79A7", "#56B4E9"
COLOURS = (BLUE, ORANGE, GREEN, RED, PURPLE, SKY, "black")
GREY = "#8C8C8C"
MARKERS = "os^Dv<>"

WIDTH = 9
"""Of every figure, in inches."""


def panels(count: int, *, height: float = 4.4, **options: Any) -> tuple[Figure, list[Axes]]:
    figure = Figure((WIDTH, height), layout="constrained", facecolor="white")
    row = list(figure.subplots(1, count, squeeze=False, **options)[0])
    for axes in row:
        axes.spines[["top", "right"]].set_visible(False)
    return figure, row


def set_headline(figure: Figure, headline: str) -> None:
    figure.suptitle(
        textwrap.fill(headline, 92, break_on_hyphens=False), x=0.01, ha="left", fontsize=11, fontweight="bold"
    )


def percent() -> PercentFormatter:
    return PercentFormatter(1, decimals=0)


def label(axes: Axes, title: str, x: str = "", y: str = "", *, legend_columns: int = 2) -> None:
    """Titles a panel and its axes. The legend goes under the panel, where it can't hide data."""
    axes.set_title(title, loc="left", fontsize=10)
    axes.set(xlabel=x, ylabel=y)
    if axes.get_legend_handles_labels()[0]:
        below = axes.transAxes + ScaledTranslation(0, -0.65, axes.figure.dpi_scale_trans)
        axes.legend(
            loc="upper center",
            bbox_to_anchor=(0.5, 0),
            bbox_transform=below,
            ncols=legend_columns,
            fontsize=8,
            columnspacing=1,
        )
    if not axes.has_data():
        axes.text(0.5, 0.5, "no such runs", ha="center", color=GREY, transform=axes.transAxes)


def estimates(axes: Axes, claim: Mapping[str, Any], names: Mapping[str, str], *, scale: float = 1) -> None:
    """A claim's figures as dots on their intervals. `names` maps each row's label to its figure."""
    for place, name in enumerate(names.values()):
        if (value := (claim["measured"] or {}).get(name)) is not None:
            ends: Sequence[float] = (claim["interval"] or {}).get(name, ())
            axes.plot([scale * end for end in ends], [place] * len(ends), color=BLUE)
            axes.plot(scale * value, place, "o", color=BLUE)
    axes.set_yticks(range(len(names)), list(names))
    axes.set_ylim(len(names) - 0.5, -0.5)
