"""Views: ways to rewrite a task's grids, so that examples which look different come to look alike.

A view is chosen from the input alone. A program works in the view, and its result is turned back.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from program_search.arrays import TURNS, colour_counts
from program_search.primitives.objects import dividers
from program_search.primitives.selection import colours_by_count
from program_search.values import COLOURS, Plane

Change = Callable[[Plane], Plane | None]
Pair = tuple[Change, Change]
"""Into the view, and back."""


@dataclass(frozen=True)
class View:
    name: str
    text: str
    bits: int
    changes: Callable[[Plane], Pair | None]
    """For this input."""


def _recolouring(order: Sequence[int]) -> Pair:
    """The n-th colour of `order` becomes colour n."""
    back = np.array(order, np.int8)
    return back.argsort().astype(np.int8).take, back.take


def _background(colour: int | None, plane: Plane) -> Pair:
    order, colour = list(range(10)), int(colour_counts(plane).argmax()) if colour is None else colour
    order[0], order[colour] = colour, 0
    return _recolouring(order)


def _ranks(plane: Plane) -> Pair:
    return _recolouring(list(dict.fromkeys([0, *colours_by_count(plane), *range(10)])))


def _turning(name: str) -> Pair:
    return TURNS[name], TURNS[{"clockwise": "anticlockwise", "anticlockwise": "clockwise"}.get(name, name)]


def _wide(plane: Plane) -> Pair:
    return _turning("diagonal" if plane.shape[0] > plane.shape[1] else "same")


def _grain(plane: Plane) -> Pair:
    down, across = np.count_nonzero(plane[1:] != plane[:-1]), np.count_nonzero(plane[:, 1:] != plane[:, :-1])
    return _turning("diagonal" if across > down else "same")


def _downwards(colour: int | None, plane: Plane) -> Pair | None:
    cells = np.argwhere(plane if colour is None else plane == colour)
    if not len(cells):
        return None
    others = np.argwhere((plane != 0) & (plane != colour)) if colour else cells[:0]
    if not len(others):
        others = np.array([[0, 0], np.array(plane.shape) - 1])
    down, right = cells.sum(0) * len(others) - others.sum(0) * len(cells)
    rows, columns = np.ptp(cells, axis=0) + 1 == plane.shape
    if rows if rows != columns else abs(right) > abs(down):
        return _turning("diagonal" if right > 0 else "anticlockwise")
    return _turning("same" if down >= 0 else "up-down")


def _panels(plane: Plane) -> Pair | None:
    if not (lines := dividers(plane)):
        return None
    starts = [~each & np.append(True, each[:-1]) for each in lines]

    def into(grid: Plane) -> Plane | None:
        return grid[starts[0]][:, starts[1]] if grid.shape == plane.shape else None

    def back(grid: Plane) -> Plane | None:
        if grid.shape != (starts[0].sum(), starts[1].sum()):
            return None
        return np.where(
            lines[0][:, None] | lines[1], plane, grid[starts[0].cumsum() - 1][:, starts[1].cumsum() - 1]
        )

    return into, back


def background_view(colour: int | None) -> View:
    """For None, the background is each input's commonest colour."""
    name = "the commonest colour" if colour is None else COLOURS[colour]
    return View("background_view", f"swap {name} with black", 1, partial(_background, colour))


PANELS = View("panel_view", "shrink each panel to a cell", 1, _panels)
VIEWS = (
    PANELS,
    View("wide_view", "turn the grid so that it is wide", 3, _wide),
    View("grain_view", "turn the grid so that its lines run across", 4, _grain),
    *(
        View(
            "downward_view", f"turn the grid so that {name} is at the bottom", 6, partial(_downwards, colour)
        )
        for colour, name in [(None, "its weight"), *enumerate(COLOURS)]
        if colour != 0
    ),
    View("rank_view", "recolour by rank: the commonest colour is blue, the next red, and so on", 5, _ranks),
)
