"""The look that the figures share."""

from collections.abc import Mapping, Sequence
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure

# Okabe and Ito's, which readers with any common colour blindness can tell apart.
BLUE, ORANGE, GREEN, RED, PURPLE, SKY = "#0072B2", "#E69F00", "#009E73", "#D55E00", "#CC79A7", "#56B4E9"
COLOURS = (BLUE, ORANGE, GREEN, RED, PURPLE, SKY, "black")
GREY = "#8C8C8C"


def panels(count: int, *, height: float = 3.6, **options: Any) -> tuple[Figure, list[Axes]]:
    figure = Figure((9 if count > 1 else 6, height), layout="constrained", facecolor="white")
    row = list(figure.subplots(1, count, squeeze=False, **options)[0])
    for axes in row:
        axes.spines[["top", "right"]].set_visible(False)
    return figure, row


def label(axes: Axes, title: str, x: str = "", y: str = "") -> None:
    axes.set_title(title, loc="left", fontsize=10, fontweight="bold")
    axes.set(xlabel=x, ylabel=y)
    if axes.get_legend_handles_labels()[0]:
        axes.legend(fontsize=8, framealpha=0.9)  # framed, so that its dots aren't taken for data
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
