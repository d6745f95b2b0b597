"""The steps of a program, which change its canvas."""

from dataclasses import replace

import numpy as np

from program_search.language import phrase
from program_search.values import Colour, Mask, Plane, State, Steps, Truth


@phrase("start with {}", bits=0)
def start_with(state: State, plane: Plane) -> State:
    """The canvas, and `grid`, become this plane. Until then both are the input."""
    return State(state.input, plane, plane)


@phrase("look again", bits=4)
def look_again(state: State) -> State:
    """Starts a new pass: `grid` becomes the canvas as it is now."""
    return State(state.input, state.canvas, state.canvas)


@phrase("paint {} where {}", bits=4)
def paint_where(state: State, source: Colour | Plane, condition: Mask | Truth) -> State | None:
    """The cells that meet the condition take this colour, or this plane's."""
    if not {np.shape(source), np.shape(condition)} <= {(), state.canvas.shape}:
        return None
    return replace(state, canvas=np.where(condition, np.int8(source), state.canvas))


@phrase("paint {}", bits=2)
def paint(state: State, source: Colour | Plane) -> State | None:
    """Every cell takes this colour, or this plane's."""
    return paint_where(state, source, True)


@phrase("draw {} where {}", bits=4)
def draw_where(state: State, source: Plane, condition: Mask | Truth) -> State | None:
    """As `paint`, but the plane's black cells leave the canvas as it is."""
    return paint_where(state, source, condition & (source != 0))


@phrase("draw {}", bits=2)
def draw(state: State, source: Plane) -> State | None:
    """The plane's coloured cells go on the canvas."""
    return draw_where(state, source, True)


@phrase("in all four directions, {}", bits=2, tightness=-1)
def in_all_directions(state: State, step: Steps) -> State:
    """The step also applies to the grids turned by one, two and three quarters."""
    for _ in range(4):
        state = step(state)
        state = State(*map(np.rot90, (state.input, state.grid, state.canvas)))
    return state


@phrase("repeat until nothing changes:", bits=4)
def repeat(state: State, steps: Steps) -> State | None:
    """Each round looks again, so `grid` is the canvas after the round before. It must not go in circles."""
    seen = set()
    while (now := (state.canvas.shape, state.canvas.tobytes())) not in seen:
        seen.add(now)
        before, state = state.canvas, steps(look_again(state))
        if np.array_equal(before, state.canvas):
            return state
    return None
