"""Loops over objects, and the steps that put one on the canvas. A list may be written as any `Objects`."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from typing import Annotated

import numpy as np

from program_search.arrays import placed
from program_search.language import phrase, primitive
from program_search.pieces import List, Object, Piece
from program_search.regions import Objects
from program_search.values import (
    Colour,
    Count,
    Mask,
    NotFound,
    Offset,
    Plane,
    Recolouring,
    State,
    Table,
    Truth,
)

Test = Callable[[Object], Truth]
Body = Callable[[State, Object], State]
Moves = tuple[tuple[int, Offset], ...]


@phrase("for each {name} in {}:", bits=2)
def for_each(state: State, objects: List, steps: Body) -> State:
    """Runs the steps for each object in order. It skips one for which they ask for what isn't there."""
    return for_each_where(state, objects, lambda _: True, steps)


@phrase("for each {name} in {} where {}:", bits=4)
def for_each_where(state: State, objects: List, condition: Test, steps: Body) -> State:
    """The same, for the objects that meet the condition."""
    for piece in objects:
        with suppress(NotFound):
            state = steps(state, piece) if condition(piece) else state
    return state


@phrase("let {name} be {}:", bits=1)
def let(state: State, piece: Object, steps: Body) -> State:
    """Gives an object a name, for these steps."""
    return steps(state, piece)


@phrase("put {}", bits=1)
def put(state: State, piece: Object) -> State:
    """The object goes on the canvas, at its place."""
    cells = placed(piece.sprite.cells, piece.top, piece.left, state.canvas.shape, -1)
    return replace(state, canvas=np.where(cells < 0, state.canvas, cells), kept=(cells >= 0) | state.kept)


@phrase("erase {}", bits=1)
def erase(state: State, piece: Object) -> State:
    """The canvas turns black under the object, but not where this pass has put one."""
    return replace(state, canvas=state.canvas * (~cells_under(piece, state.canvas) | state.kept))


@phrase("{} is among {}", bits=0, tightness=4)
def is_among(piece: Object, objects: List) -> Truth:
    """The object is in the list."""
    return piece in objects


@primitive(bits=3, work=20)
def single_cells(plane: Plane) -> Objects:
    """Each coloured cell by itself."""
    labels = (plane != 0).cumsum(dtype=np.int32).reshape(plane.shape)
    return Objects(plane, labels * (plane != 0), int(labels[-1, -1]))


@primitive(bits=2, work=30)
def areas(plane: Plane) -> Objects:
    """Cells of one colour that share a side, black ones too."""
    return Objects.connected(plane, plane + 1, corners=False)


@primitive(bits=2)
def those(objects: List, condition: Test) -> List:
    """The objects that meet the condition."""
    return tuple(filter(condition, objects))


@primitive(bits=1)
def picture_of(piece: Object) -> Plane:
    """The object, cut out along its box."""
    return piece.picture


@primitive(bits=2)
def cells_under(piece: Object, plane: Plane) -> Mask:
    """The cells of the plane that the object covers."""
    return placed(piece.mask, piece.top, piece.left, plane.shape)


@primitive(bits=3)
def with_picture(piece: Object, picture: Plane) -> Object | None:
    """An object of the picture's coloured cells, centred where this one is."""
    rows, columns = (piece.height - len(picture)) // 2, (piece.width - picture.shape[1]) // 2
    return piece.redrawn(np.where(picture, picture, -1), piece.top + rows, piece.left + columns)


@primitive(bits=1, work=3)
def recoloured(piece: Object, colour: Colour) -> Object:
    """All in this colour."""
    return Piece(piece.top, piece.left, piece.sprite.in_colour(colour), piece.grid)


@primitive(bits=2, work=25)
def behind(piece: Object) -> Object | None:
    """Only its cells that lie on black cells of its grid."""
    covered = placed(piece.grid.cells, -piece.top, -piece.left, piece.mask.shape, -1)
    return piece.redrawn(np.where(covered, -1, piece.sprite.cells), piece.top, piece.left)


@primitive(bits=1)
def colour_for(key: Colour | Count, colours: Recolouring | Table) -> Colour | None:
    """The colour that the table gives for this key."""
    return dict(colours).get(key)


@primitive(bits=1)
def offset_for(
    key: Colour | Count, offsets: Annotated[Moves, "MovesByColour"] | Annotated[Moves, "MovesByCount"]
) -> Offset | None:
    """The offset that the table gives for this key."""
    return dict(offsets).get(key)
