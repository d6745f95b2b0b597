"""Views: ways to rewrite a task's grids, so that examples which look different come to look alike.

A view is chosen from the input alone. Its steps work on the rewritten grids, and their result is turned back.
"""

from collections.abc import Callable, Sequence

import numpy as np

from program_search.arrays import TURNS, colour_counts
from program_search.language import phrase, primitive
from program_search.primitives import objects, selection
from program_search.values import Colour, Plane, Recolouring, State, Steps, Turn

Change = Callable[[Plane], Plane | None]
Pair = tuple[Change, Change]
"""Into the view, and back."""


def _within(changes: Pair | None, state: State, steps: Steps) -> State | None:
    seen = [changes[0](plane) for plane in (state.input, state.grid, state.canvas)] if changes else []
    if not changes or len(planes := [plane for plane in seen if plane is not None]) < len(seen):
        return None
    canvas = changes[1](steps(State(*planes)).canvas)
    return None if canvas is None else State(state.input, canvas, canvas)


def _recolouring(order: Sequence[int]) -> Pair:
    """The n-th colour of `order` becomes colour n."""
    back = np.array(order, np.int8)
    return back.argsort().astype(np.int8).take, back.take


def _turning(name: str) -> Pair:
    return TURNS[name], TURNS[{"clockwise": "anticlockwise", "anticlockwise": "clockwise"}.get(name, name)]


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
    if not (lines := objects.dividers(plane)):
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


@primitive(bits=1)
def background(plane: Plane) -> Colour:
    """The commonest colour, which may be black."""
    return int(colour_counts(plane).argmax())


@phrase("swap {} with black:", bits=1)
def background_view(state: State, colour: Colour, steps: Steps) -> State | None:
    """Inside, this colour is called black, and black has its name."""
    order = list(range(10))
    order[0], order[colour] = colour, 0
    return _within(_recolouring(order), state, steps)


@phrase("shrink each panel to a cell:", bits=1)
def panel_view(state: State, steps: Steps) -> State | None:
    """Inside, each panel between dividing lines is one cell, of the colour of its corner."""
    return _within(_panels(state.input), state, steps)


@phrase("turn the grid {}:", bits=1)
def turned_view(state: State, how: Turn, steps: Steps) -> State | None:
    """Inside, the grids are rotated or mirrored."""
    return _within(_turning(how), state, steps)


@phrase("rename the colours {}:", bits=1)
def renamed_view(state: State, names: Recolouring, steps: Steps) -> State | None:
    """Inside, each of these colours has its new name. No two may come to share one."""
    table = [dict(names).get(colour, colour) for colour in range(10)]
    return _within(_recolouring(np.argsort(table).tolist()) if len(set(table)) == 10 else None, state, steps)


@phrase("turn the grid so that it is wide:", bits=3)
def wide_view(state: State, steps: Steps) -> State | None:
    """A tall grid is mirrored in its diagonal."""
    return _within(_turning("diagonal" if len(state.input) > state.input.shape[1] else "same"), state, steps)


@phrase("turn the grid so that its lines run across:", bits=4)
def grain_view(state: State, steps: Steps) -> State | None:
    """A grid whose colours change more along its rows than down its columns is mirrored in its diagonal."""
    down, across = (np.count_nonzero(np.diff(state.input, axis=axis)) for axis in (0, 1))
    return _within(_turning("diagonal" if across > down else "same"), state, steps)


@phrase("turn the grid so that its weight is at the bottom:", bits=6)
def weight_view(state: State, steps: Steps) -> State | None:
    """The side that the coloured cells lean to becomes the bottom."""
    return _within(_downwards(None, state.input), state, steps)


@phrase("turn the grid so that {} is at the bottom:", bits=6)
def downward_view(state: State, colour: Colour, steps: Steps) -> State | None:
    """The side that this colour leans to becomes the bottom."""
    return _within(_downwards(colour, state.input), state, steps)


@phrase("recolour by rank:", bits=5)
def rank_view(state: State, steps: Steps) -> State | None:
    """Inside, the commonest colour other than black is called blue, the next red, and so on."""
    order = dict.fromkeys([0, *selection.colours_by_count(state.input), *range(10)])
    return _within(_recolouring(list(order)), state, steps)
