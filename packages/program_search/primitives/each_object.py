"""Single objects, lists of them, and loops over those. A list may be written as any `Objects`."""

from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from typing import Annotated

import numpy as np

from program_search.arrays import TURNS, enlarged, placed
from program_search.language import phrase, primitive
from program_search.primitives.selection import commonest_non_black
from program_search.primitives.steps import paint_where
from program_search.regions import Piece
from program_search.values import MAX_SIDE, Colour, Count, Mask, Offset, Plane, Side, State, Truth, Turn

List = Annotated[list[Piece], "List"]
Key = Callable[[Piece], Count | Colour]
Test = Callable[[Piece], Truth]
Body = Callable[[State, Piece], State]


@phrase("for each {name} in {}:", bits=3)
def for_each(state: State, objects: List, steps: Body) -> State:
    """Runs the steps once for each object, in order."""
    for piece in objects:
        state = steps(state, piece)
    return state


@phrase("for each {name} in {} where {}:", bits=5)
def for_each_where(state: State, objects: List, condition: Test, steps: Body) -> State:
    """Runs the steps for each object that meets the condition."""
    return for_each(state, those(objects, condition), steps)


@phrase("let {name} be {}:", bits=1)
def let(state: State, piece: Piece, steps: Body) -> State:
    """Gives an object a name, for these steps."""
    return steps(state, piece)


@phrase("put {}", bits=2)
def put(state: State, piece: Piece) -> State | None:
    """The object goes on the canvas, at its place."""
    return paint_where(
        state,
        placed(piece.picture, piece.top, piece.left, state.canvas.shape),
        cells_under(piece, state.canvas),
    )


@phrase("erase {}", bits=2)
def erase(state: State, piece: Piece) -> State | None:
    """The canvas turns black under the object."""
    return paint_where(state, 0, cells_under(piece, state.canvas))


@primitive(bits=2)
def those(objects: List, condition: Test) -> List:
    """The objects that meet the condition."""
    return [piece for piece in objects if condition(piece)]


@primitive(bits=3)
def sorted_by(objects: List, key: Key) -> List:
    """From the lowest key to the highest."""
    return sorted(objects, key=key)


@primitive(bits=4)
def one_of_each(objects: List, key: Key) -> List:
    """The first object of each group that shares a key."""
    groups: dict[int, Piece] = {}
    for piece in objects:
        groups.setdefault(key(piece), piece)
    return list(groups.values())


@primitive(bits=2)
def first(objects: List) -> Piece | None:
    """The first object. `Objects` are in reading order."""
    return objects[0] if objects else None


@primitive(bits=2)
def last(objects: List) -> Piece | None:
    """The last object."""
    return objects[-1] if objects else None


@primitive(bits=3)
def odd_one_out(objects: List, key: Key) -> Piece | None:
    """The only object whose key no other has."""
    counts = Counter(map(key, objects))
    alone = [piece for piece in objects if counts[key(piece)] == 1]
    return alone[0] if len(alone) == 1 else None


@primitive(bits=3)
def nearest(piece: Piece, objects: List) -> Piece | None:
    """The other object whose box is closest."""
    others = (each for each in objects if each.box != piece.box)
    return min(others, key=lambda other: sum(map(abs, _gap(piece, other))), default=None)


@primitive(bits=3)
def how_many(objects: List) -> Count:
    """The length of the list."""
    return len(objects)


@primitive(bits=3, work=40, resizes=True)
def line_up(objects: List, along: Side) -> Plane | None:
    """The objects' pictures in a row or a column, which grows towards this side."""
    axis, pictures = int(along in ("left", "right")), [piece.picture for piece in objects]
    if not 0 < sum(each.shape[axis] for each in pictures) <= MAX_SIDE:
        return None
    across = max(each.shape[1 - axis] for each in pictures)
    padded = [
        placed(each, 0, 0, (across, each.shape[1]) if axis else (len(each), across)) for each in pictures
    ]
    return np.concatenate(padded[:: 1 if along in ("down", "right") else -1], axis)


@primitive(bits=1)
def picture_of(piece: Piece) -> Plane:
    """The object, cut out along its box. Operations on planes then give its height, holes and so on."""
    return piece.picture


@primitive(bits=2)
def colour_of(piece: Piece) -> Colour:
    """Its commonest colour other than black."""
    return commonest_non_black(piece.picture)


@primitive(bits=2)
def cell_count(piece: Piece) -> Count:
    """The number of its cells."""
    return int(piece.mask.sum())


@primitive(bits=3)
def shape_of(piece: Piece) -> Count:
    """A code that objects of one shape share."""
    return piece.shape_code


@primitive(bits=2)
def cells_under(piece: Piece, plane: Plane) -> Mask:
    """The cells of the plane that the object covers."""
    return placed(piece.mask, piece.top, piece.left, plane.shape)


@primitive(bits=2)
def recoloured(piece: Piece, colour: Colour) -> Piece:
    """All in this colour."""
    return replace(piece, picture=piece.mask * np.int8(colour))


@primitive(bits=3)
def with_picture(piece: Piece, picture: Plane) -> Piece:
    """An object of the picture's coloured cells, centred where this one is."""
    rows, columns = np.subtract(piece.mask.shape, picture.shape) // 2
    return Piece.at(piece.top + int(rows), piece.left + int(columns), picture != 0, picture)


@primitive(bits=3)
def turned(piece: Piece, how: Turn) -> Piece:
    """Rotated or mirrored about the middle of its box."""
    return replace(with_picture(piece, TURNS[how](piece.picture)), mask=TURNS[how](piece.mask))


@primitive(bits=3)
def scaled(piece: Piece, factor: Count) -> Piece | None:
    """Each cell becomes a square, and the top left corner stays."""
    if not 0 < factor * max(piece.mask.shape) <= MAX_SIDE:
        return None
    return Piece.at(
        piece.top, piece.left, *(enlarged(each, factor, factor) for each in (piece.mask, piece.picture))
    )


@primitive(bits=2)
def shifted(piece: Piece, by: Offset) -> Piece:
    """Moved by this offset."""
    return Piece.at(piece.top + by[0], piece.left + by[1], piece.mask, piece.picture)


@primitive(bits=3, work=100)
def slid(piece: Piece, step: Offset, scene: Plane) -> Piece | None:
    """Moved step after step, until it touches another coloured cell of the scene, or the edge."""
    others, cells = (scene != 0) & ~cells_under(piece, scene), cell_count(piece)
    if not any(step):
        return None
    while (cells_under(ahead := shifted(piece, step), scene) & ~others).sum() == cells > 0:
        piece = ahead
    return piece


@primitive(bits=3)
def towards(piece: Piece, other: Piece) -> Offset:
    """One step from the object towards the other."""
    down, right = np.sign(_gap(piece, other)).tolist()
    return down, right


@primitive(bits=3)
def offset_between(piece: Piece, other: Piece) -> Offset:
    """From the top left corner of the object's box to that of the other's."""
    return other.top - piece.top, other.left - piece.left


def _gap(piece: Piece, other: Piece) -> list[int]:
    pairs = zip(piece.box, other.box, strict=True)
    return [max(b.start - a.stop + 1, 0) - max(a.start - b.stop + 1, 0) for a, b in pairs]
