"""Moving cells and objects."""

import numpy as np

from program_search.arrays import moved
from program_search.language import primitive
from program_search.regions import Objects, Piece
from program_search.values import STEPS, Colour, Direction, Plane, Side, Step


@primitive(bits=2, work=5)
def shift(plane: Plane, towards: Direction) -> Plane:
    """Moved by one cell."""
    return moved(plane, STEPS[towards])


@primitive(bits=4, work=15)
def fall(plane: Plane, side: Side) -> Plane:
    """Every coloured cell falls as far as it can."""
    axis, last = int(side in ("left", "right")), side in ("down", "right")
    return np.take_along_axis(plane, np.argsort((plane != 0) == last, axis, kind="stable"), axis)


def _slide(scene: Plane, piece: Piece, step: Step) -> None:
    """Moves an object of the scene, in place, until it meets a coloured cell or the edge."""
    scene[piece.box] *= ~piece.mask
    (height, width), (rows, columns) = scene.shape, piece.mask.shape
    top, left = piece.top, piece.left
    while 0 <= (row := top + step[0]) <= height - rows and 0 <= (column := left + step[1]) <= width - columns:
        if np.count_nonzero(scene[row : row + rows, column : column + columns][piece.mask]):
            break
        top, left = row, column
    np.copyto(scene[top : top + rows, left : left + columns], piece.picture, where=piece.mask)


def _attracted(objects: Objects, pulls: np.ndarray) -> Plane | None:
    """Each object slides towards the nearest that it faces, among those that pull it: a row of `pulls`."""
    first, last = objects.corners
    ahead = np.maximum(first - last[:, None], 0) - np.maximum(first[:, None] - last, 0)
    facing = ahead.any(2) & (~ahead.all(2) | (abs(ahead[..., 0]) == abs(ahead[..., 1])))
    if not (pulls := pulls & facing).any():
        return None
    apart, scene = np.where(pulls, abs(ahead).sum(2), 1 << 20), objects.plane.copy()
    for index in np.argsort(apart.min(1), kind="stable")[: pulls.any(1).sum()]:
        down, right = np.sign(ahead[index, apart[index].argmin()]).tolist()
        _slide(scene, objects.pieces[index], (down, right))
    return scene


@primitive(bits=4, work=100)
def slide_towards(objects: Objects, colour: Colour) -> Plane | None:
    """Every object of another colour slides towards an object of this colour."""
    fixed = objects.colours == colour
    return _attracted(objects, fixed & ~fixed[:, None]) if fixed.any() and objects.count <= 60 else None
