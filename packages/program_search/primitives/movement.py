"""Moving cells and objects."""

from typing import Literal

import numpy as np

from program_search.arrays import draw, moved, sight
from program_search.language import primitive
from program_search.regions import Objects, Piece
from program_search.values import STEPS, Colour, Direction, Plane, Side, Step


@primitive(bits=2, work=5)
def shift(plane: Plane, towards: Direction) -> Plane:
    """Moved by one cell."""
    return moved(plane, STEPS[towards])


@primitive(bits=5, work=5)
def jump(plane: Plane, side: Side, cells: Literal[2, 3]) -> Plane:
    """Moved by several cells."""
    return moved(plane, (STEPS[side][0] * cells, STEPS[side][1] * cells))


@primitive(bits=4, work=15)
def fall(plane: Plane, side: Side) -> Plane:
    """Every coloured cell falls as far as it can."""
    axis, last = int(side in ("left", "right")), side in ("down", "right")
    return np.take_along_axis(plane, np.argsort((plane != 0) == last, axis, kind="stable"), axis)


def _slide(scene: Plane, piece: Piece, step: Step) -> None:
    """Moves an object of the scene, in place, until it meets a coloured cell or the edge."""
    scene[piece.box] *= ~piece.mask
    room = int(sight(scene, step)[1][piece.box][piece.mask].min()) - 1
    draw(scene, piece.picture, piece.top + room * step[0], piece.left + room * step[1])


@primitive(bits=4, work=120)
def slide(objects: Objects, side: Side) -> Plane:
    """Every object slides as far as it can."""
    scene, step = objects.plane.copy(), STEPS[side]
    for index in np.argsort(-(objects.corners[sum(step) > 0] @ step), kind="stable"):
        _slide(scene, objects.pieces[index], step)
    return scene


@primitive(bits=4, work=150)
def attract(objects: Objects, colour: Colour) -> Plane | None:
    """Every object of another colour slides towards the nearest object of this colour that it faces."""
    (first, last), fixed = objects.corners, objects.colours == colour
    if not colour or fixed.all() or not fixed.any() or objects.count > 60:
        return None
    ahead = np.maximum(first[fixed] - last[:, None], 0) - np.maximum(first[:, None] - last[fixed], 0)
    apart = abs(ahead).sum(2) + 1000 * (ahead.all(2) & (abs(ahead[..., 0]) != abs(ahead[..., 1])))
    scene = objects.plane.copy()
    for index in np.argsort(apart.min(1), kind="stable"):
        if 0 < apart[index].min() < 1000:
            down, right = np.sign(ahead[index, apart[index].argmin()]).tolist()
            _slide(scene, objects.pieces[index], (down, right))
    return scene


@primitive(bits=5, work=40)
def hop(objects: Objects, side: Side, mirrored: Literal["plain", "mirrored"]) -> Plane:
    """Every object moves by its own length, or is mirrored in this side of its box."""
    result, (down, right) = np.zeros_like(objects.plane), STEPS[side]
    for piece in objects.pieces:
        picture = np.flip(piece.picture, int(right != 0)) if mirrored == "mirrored" else piece.picture
        draw(result, picture, piece.top + down * len(picture), piece.left + right * picture.shape[1])
    return result


@primitive(bits=4, work=40)
def align(objects: Objects, colour: Colour, axis: Literal["rows", "columns"]) -> Plane | None:
    """Every object moves to the rows, or the columns, of the object of this colour."""
    if len(leaders := np.flatnonzero(objects.colours == colour)) != 1:
        return None
    result, leader = np.zeros_like(objects.plane), objects.pieces[leaders[0]]
    for piece in objects.pieces:
        draw(
            result, piece.picture, *((leader.top, piece.left) if axis == "rows" else (piece.top, leader.left))
        )
    return result
