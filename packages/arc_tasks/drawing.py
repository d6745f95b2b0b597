"""A picture of a task and the attempts at it, in ARC's colours. Lengths are in inches, from the top left."""

import os
import sys
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from arc_tasks.checks import Grid, any_list
from arc_tasks.errors import InputError, printable, shorten
from arc_tasks.markup import PALETTE
from arc_tasks.submission import parse_attempts
from arc_tasks.task import Attempts, Task

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_SLOT = 2.4  # the longest side of any grid
_GAP = 0.45
_MARGIN = 0.3
_LABEL = 0.28
_CAPTION = 0.2
_LARGEST_CELL = 0.4


@dataclass(frozen=True)
class _Panel:
    grid: Grid
    label: str
    caption: str = ""

    @property
    def side(self) -> int:
        return max(len(self.grid), len(self.grid[0]))


def new_figure(**options: Any) -> "Figure":
    """A matplotlib `Figure` that is unknown to pyplot. Making and saving it needs no back end."""
    if "matplotlib" not in sys.modules and (backend := os.environ.pop("MPLBACKEND", None)):
        # The import fails if the variable names a back end that isn't installed, as a notebook's may.
        try:
            import matplotlib
        finally:
            os.environ["MPLBACKEND"] = backend
        with suppress(ValueError):  # one that is installed still serves the user's own pyplot
            matplotlib.rcParams["backend"] = backend
    from matplotlib.figure import Figure

    return Figure(**options)


def draw(
    task: Task,
    attempts: Sequence[Attempts] | None = None,
    *,
    captions: Sequence[tuple[str, str]] | None = None,
) -> "Figure":
    """Draw the demonstrations, each test input and, if given, both attempts at it.

    `captions` has a short text for each attempt of each test. Save the result with `.savefig(path)`;
    it is unknown to pyplot, so it needs no closing.
    """
    attempts = None if attempts is None else parse_attempts(attempts)
    demonstrations = [
        [_Panel(example.input, f"Demonstration {n}"), _Panel(example.output, "Output")]
        for n, example in enumerate(task.demonstrations, 1)
    ]
    tests = _test_groups(task, attempts, captions)
    columns = 4 if len(demonstrations) + len(tests) <= 9 else 8
    longest = max(panel.side for group in demonstrations + tests for panel in group)
    shared_cell = min(_LARGEST_CELL, _SLOT / longest)
    pitch = max(1.9, shared_cell * longest) + _GAP
    width = 2 * _MARGIN + columns * pitch - _GAP

    figure = new_figure(facecolor="white")
    # One set of axes for all the grids: a set for each would take most of the time.
    axes = figure.add_axes((0, 0, 1, 1), frameon=False, xticks=[], yticks=[])
    _write(axes, _MARGIN, _MARGIN + 0.2, shorten(task.id, 45), size=14, weight="bold")
    top = _MARGIN + 0.4
    for groups, span in ((demonstrations, 2), (tests, 4)):
        if groups is tests:
            axes.plot([_MARGIN, width - _MARGIN], [top, top], color="#CCCCCC", linewidth=0.8)
            top += 0.15
        per_row = columns // span
        for start in range(0, len(groups), per_row):
            top = 0.22 + max(
                _draw_group(axes, group, _MARGIN + i * span * pitch, top + _LABEL, pitch, shared_cell)
                for i, group in enumerate(groups[start : start + per_row])
            )
    figure.set_size_inches(width, top + 0.1)
    axes.set(xlim=(0, width), ylim=(top + 0.1, 0))
    return figure


def _test_groups(
    task: Task, attempts: Sequence[Attempts] | None, captions: Sequence[tuple[str, str]] | None
) -> list[list[_Panel]]:
    groups = [[_Panel(grid, f"Test {n}")] for n, grid in enumerate(task.test_inputs, 1)]
    for name, given in (("attempts", attempts), ("captions", captions)):
        if given is not None and [len(any_list(pair, name, "pairs")) for pair in given] != [2] * len(groups):
            raise InputError(f"{name} must hold one pair for each of the task's {len(groups)} test inputs")
    for t, pair in enumerate(attempts or ()):
        texts = ("", "") if captions is None else captions[t]
        groups[t] += [_Panel(pair[a], f"Attempt {a + 1}", str(texts[a])) for a in (0, 1) if pair[a]]
    return groups


def _draw_group(
    axes: "Axes", group: list[_Panel], left: float, top: float, pitch: float, cell: float
) -> float:
    """Draw an input and what follows from it side by side, and return where they end below."""
    heights = []
    for i, panel in enumerate(group):
        x = left + i * pitch
        # Grids share a scale, so that sizes compare, unless one would be too small to read.
        size = max(cell, min(_LARGEST_CELL, 0.3 * _SLOT / panel.side))
        _draw_grid(axes, panel.grid, x, top, size)
        _write(axes, x, top - 0.08, f"{panel.label}  ({len(panel.grid)}×{len(panel.grid[0])})", size=9)
        heights.append(size * len(panel.grid))
        if panel.caption:
            _write(axes, x, top + heights[-1] + _CAPTION, shorten(panel.caption, 32), size=9)
    if len(group) > 1:
        middle = top + min(heights[:2]) / 2
        _write(axes, left + pitch - _GAP / 2, middle, "→", size=15, ha="center", va="center")
    return top + max(heights) + _CAPTION * any(panel.caption for panel in group)


def _draw_grid(axes: "Axes", grid: Grid, left: float, top: float, cell: float) -> None:
    import numpy as np
    from matplotlib.collections import LineCollection, QuadMesh
    from matplotlib.colors import to_rgba_array

    xs, ys = left + cell * np.arange(len(grid[0]) + 1), top + cell * np.arange(len(grid) + 1)
    colours = to_rgba_array(PALETTE)[np.ravel(grid)]
    corners = np.stack(np.meshgrid(xs, ys), axis=-1)
    axes.add_collection(QuadMesh(corners, facecolors=colours, antialiased=False), autolim=False)
    if cell >= 0.06:  # between smaller cells, lines would hide the colours
        lines = [[(x, ys[0]), (x, ys[-1])] for x in xs] + [[(xs[0], y), (xs[-1], y)] for y in ys]
        borders = LineCollection(lines, colors="#555555", linewidths=min(0.7, 5 * cell))
        axes.add_collection(borders, autolim=False)


def _write(axes: "Axes", x: float, y: float, text: str, **style: Any) -> None:
    from matplotlib.font_manager import FontProperties, findfont, get_font

    # A character that the font lacks would be an empty box and a warning; its escape can be read.
    font = get_font(findfont(FontProperties(family="DejaVu Sans", weight=style.get("weight", "normal"))))
    legible = "".join(c if font.get_char_index(ord(c)) else ascii(c)[1:-1] for c in printable(text))
    axes.text(x, y, legible, family="DejaVu Sans", color="#222222", parse_math=False, usetex=False, **style)
