"""The look that the figures share."""

from collections.abc import Mapping, Sequence
from typing import Any

from arc_tasks.drawing import new_figure
from pipelines.report.sections import figures_of

# Okabe and Ito's palette, which readers with any common colour blindness can tell apart.
BLUE, ORANGE, GREEN, RED, PURPLE, SKY = "#0072B2", "#E69F00", "#009E73", "#D55E00", "#CC79A7", "#56B4E9"
COLOURS = (BLUE, ORANGE, GREEN, RED, PURPLE, SKY, "black")
GREY = "#8C8C8C"
MARKERS = "os^Dv<>"

WIDTH = 9
"""Of every figure, in inches."""


def panels(count: int, *, height: float = 4.4, **options: Any) -> tuple[Any, list[Any]]:
    figure = new_figure(figsize=(WIDTH, height), layout="constrained", facecolor="white")
    row = list(figure.subplots(1, count, squeeze=False, **options)[0])
    for axes in row:
        axes.spines[["top", "right"]].set_visible(False)
    return figure, row


def label(
    axes: Any, title: str, x: str = "", y: str = "", *, percent: str = "", legend_columns: int = 2
) -> None:
    """`percent` names the axes that show shares. The legend goes below, where it can't hide data."""
    from matplotlib.transforms import ScaledTranslation  # after `new_figure`, which copes with MPLBACKEND

    axes.set_title(title, loc="left", fontsize=10)
    axes.set(xlabel=x, ylabel=y)
    for name in percent:
        getattr(axes, f"{name}axis").set_major_formatter("{x:.0%}")
    if axes.get_legend_handles_labels()[0]:
        below = axes.transAxes + ScaledTranslation(0, -0.65, axes.figure.dpi_scale_trans)
        place = {"loc": "upper center", "bbox_to_anchor": (0.5, 0), "bbox_transform": below}
        axes.legend(**place, ncols=legend_columns, fontsize=8, columnspacing=1)
    if not axes.has_data():
        axes.text(0.5, 0.5, "no such runs", ha="center", color=GREY, transform=axes.transAxes)


def estimates(axes: Any, claim: str, names: Mapping[str, str], *, scale: float = 1) -> None:
    """A claim's figures as dots on their intervals. `names` maps each row's label to its figure."""
    figures = figures_of(claim)
    rows = {row: (figures.get(name), figures.get(f"{name}.interval", ())) for row, name in names.items()}
    dots(axes, rows, scale=scale)


def dots(axes: Any, rows: Mapping[str, tuple[Any, Sequence[float]]], *, scale: float = 1) -> None:
    """A labelled row for each value, on its interval."""
    for place, (value, ends) in enumerate(rows.values()):
        if value is not None:
            axes.plot([scale * end for end in ends], [place] * len(ends), color=BLUE)
            axes.plot(scale * value, place, "o", color=BLUE)
    axes.set_yticks(range(len(rows)), list(rows))
    axes.set_ylim(len(rows) - 0.5, -0.5)
