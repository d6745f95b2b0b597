"""Directions, and moving an object."""

from functools import lru_cache
from typing import Literal

import numpy as np

from program_search.arrays import TURNS, placed
from program_search.language import primitive
from program_search.overlaps import corner_at, overlaps
from program_search.pieces import Found, List, Object, Order, Own, Piece, Sprite, Way
from program_search.primitives.lines import pointing
from program_search.primitives.relations import gap
from program_search.values import MAX_SIDE, NONE, Count, Offset, Side, Step, both_ways


def _signs(down: int, right: int) -> Step | None:
    return ((down > 0) - (down < 0), (right > 0) - (right < 0)) if down or right else None


def _between_middles(piece: Piece, other: Piece) -> Step:
    """In half cells."""
    return (
        2 * (other.top - piece.top) + other.sprite[0] - piece.sprite[0],
        2 * (other.left - piece.left) + other.sprite[1] - piece.sprite[1],
    )


def room(piece: Piece, step: Step) -> int:
    """How many steps it can take without leaving its grid."""
    margins = piece.margins
    steps = (margins[2 * axis + (length > 0)] // abs(length) for axis, length in enumerate(step) if length)
    return min(steps, default=0) * (min(margins) >= 0)


def stepped(cells: int, step: Step, width: int) -> int:
    """None of the cells may leave the grid."""
    by = step[0] * width + step[1]
    return cells << by if by > 0 else cells >> -by


@primitive(bits=1, work=4)
def towards(piece: Own, other: Found) -> Way | None:
    """One step towards the other. If their boxes overlap: to the one side that touches, or to its middle."""
    if way := _signs(*gap(piece, other)):
        return way
    beyond = other.cells & ~piece.cells
    sides = [step for step in both_ways("straight") if piece.moved(step).cells & beyond]
    return sides[0] if len(sides) == 1 else _signs(*_between_middles(piece, other))


@primitive(bits=2, work=4)
def away_from(piece: Own, other: Found) -> Way | None:
    """One step away from the other."""
    return towards(other, piece)


@primitive(bits=3, work=3)
def to_nearest_edge(piece: Found) -> Way | None:
    """One step towards the nearest edge of its grid, or towards the corner if two are as near."""
    up, down, left, right = (margin == min(piece.margins) for margin in piece.margins)
    return _signs(down - up, right - left)


@primitive(bits=3, work=60)
def way_it_points(piece: Found) -> Way | None:
    """One step towards its odd cells, or towards its thin end."""
    return _signs(*pointing(piece.picture, piece.mask))


@primitive(bits=3, work=10)
def lengthwise(piece: Own) -> Way | None:
    """One step along a straight or slanted line, away from the end that is nearer to an edge."""
    cells = piece.mask
    if cells.size == 1 or cells.sum() != max(cells.shape) or 1 < min(cells.shape) < max(cells.shape):
        return None
    down, right = int(piece.height > 1), (piece.width > 1) * (1 if cells[0, 0] else -1)
    return (down, right) if room(piece, (down, right)) >= room(piece, (-down, -right)) else (-down, -right)


@primitive(bits=1, work=1)
def backwards(way: Way) -> Way:
    """The opposite step."""
    return -way[0], -way[1]


@primitive(bits=1, work=1)
def steps(way: Way, count: Count) -> Offset | None:
    """So many of these steps."""
    return (way[0] * count, way[1] * count) if max(map(abs, way)) * abs(count) <= MAX_SIDE else None


@primitive(bits=2, work=2)
def own_length(piece: Own, way: Way, space: Literal[0, 1]) -> Offset:
    """The offset that puts a copy beside the object, with so many cells between them."""
    down, right = _signs(*way) or way
    return down * (piece.height + space), right * (piece.width + space)


@primitive(bits=3, work=2)
def offset_from(other: Found, piece: Own) -> Offset:
    """From the middle of the first object to that of the second."""
    down, right = _between_middles(other, piece)
    return down // 2, right // 2


@primitive(bits=1, work=2)
def shifted(piece: Object, by: Offset) -> Object:
    """Moved by this offset."""
    return piece.moved(by)


@primitive(bits=3, work=30)
def rolled(piece: Object, by: Offset) -> Object | None:
    """Moved by this offset. What leaves the grid comes in at the other side."""
    if (moved := piece.moved(by)).is_on_grid:
        return moved
    cells = placed(piece.sprite.cells, piece.top, piece.left, piece.grid.cells.shape, NONE)
    return piece.redrawn(np.roll(cells, by, (0, 1)))


def free_steps(piece: Piece, way: Step) -> int:
    """How many it can take before it meets another coloured cell, or the edge."""
    cells = piece.cells
    others, most = piece.grid.coloured & ~cells, room(piece, way)
    return next((n for n in range(most) if (cells := stepped(cells, way, piece.grid[1])) & others), most)


@primitive(bits=1, work=8)
def slid(piece: Object, way: Way) -> Object:
    """Moved step after step, until it meets another coloured cell of its grid, or the edge."""
    return piece.moved(way, free_steps(piece, way))


@primitive(bits=2, work=4)
def at_edge(piece: Object, way: Way) -> Object:
    """Moved to this side or corner of its grid, whatever is in the way."""
    return aligned(piece, Piece(0, 0, piece.grid, piece.grid), way)


@primitive(bits=2, work=8)
def fallen(piece: Own, way: Way, objects: List) -> Object:
    """Where it comes to rest, if it and these objects all slide at once."""
    falling = objects if piece in objects else tuple(sorted((piece, *objects)))
    return piece.moved(way, _falls(piece.grid, falling, way)[piece])


@lru_cache(1 << 12)
def _falls(grid: Sprite, objects: List, way: Step) -> dict[Piece, int]:
    moving = {each: (each.cells, room(each, way) * (each.grid == grid)) for each in objects}
    still, falls = grid.coloured, dict[Piece, int]()
    for cells, _ in moving.values():
        still &= ~cells
    for n in range(MAX_SIDE):
        while stuck := [
            p for p, (cells, most) in moving.items() if n >= most or stepped(cells, way, grid[1]) & still
        ]:
            for each in stuck:
                falls[each], still = n, still | moving.pop(each)[0]
        if not (moving := {p: (stepped(cells, way, grid[1]), most) for p, (cells, most) in moving.items()}):
            break
    return falls


@primitive(bits=2, work=4)
def brought_to(piece: Object, other: Found) -> Object:
    """Moved the shortest way until their boxes are side by side, whatever is in the way."""
    down, right = (apart - (apart > 0) + (apart < 0) for apart in gap(piece, other))
    return piece.moved((down, right))


@primitive(bits=2, work=3)
def centred_on(piece: Object, other: Found) -> Object:
    """Moved to the middle of the other."""
    down, right = _between_middles(piece, other)
    return piece.moved((down // 2, right // 2))


@primitive(bits=1, work=3)
def aligned(piece: Object, other: Found, way: Way) -> Object:
    """Moved until this side or corner of its box is level with the other's."""
    top = other.top + (other.height - piece.height) * (way[0] > 0) if way[0] else piece.top
    return piece.at(top, other.left + (other.width - piece.width) * (way[1] > 0) if way[1] else piece.left)


@primitive(bits=2, work=6)
def reordered(piece: Own, objects: Order, start: Side) -> Object | None:
    """Moved so that the objects stand in the list's order, from this side of the grid. The spaces stay."""
    if piece not in objects:
        return None
    axis, is_backwards = int(start in ("left", "right")), start in ("down", "right")
    place, now = objects.index(piece), sorted(objects, key=lambda each: each.box[axis].start)
    if is_backwards:
        place, objects = len(objects) - 1 - place, objects[::-1]
    first = now[place].box[axis].start + sum(
        objects[n].sprite[axis] - now[n].sprite[axis] for n in range(place)
    )
    return piece.at(piece.top, first) if axis else piece.at(first, piece.left)


@primitive(bits=1, work=3)
def copy_of(other: Found, piece: Own) -> Object:
    """The first object, centred on the second."""
    return centred_on(other, piece)


def _turns(piece: Piece, how: str) -> list[Sprite]:
    turns = TURNS.values() if how == "turned" else [TURNS["same"]]
    return list(dict.fromkeys(Sprite.of(turn(piece.sprite.cells)) for turn in turns))


def _best(places: list[tuple[int, Piece]]) -> Piece | None:
    """The one of the highest merit, which must be above 0."""
    merit, piece = max(places, key=lambda each: each[0], default=(0, None))
    return piece if merit > 0 else None


@primitive(bits=2, work=60)
def matching_copy_of(other: Found, piece: Own, how: Literal["plain", "turned"]) -> Object | None:
    """The first object, laid on the second so that most of their colours agree, and none differs."""
    places = []
    for sprite in _turns(other, how) if other != piece else ():
        agree, differ = overlaps(piece.sprite.cells, sprite.cells)
        top, left = corner_at(best := int((merit := agree * (differ == 0)).argmax()), agree, sprite.cells)
        places.append((int(merit.flat[best]), Piece(piece.top + top, piece.left + left, sprite, piece.grid)))
    return _best(places)


@primitive(bits=3, work=120)
def fitted_into(piece: Own, other: Found, how: Literal["plain", "turned"]) -> Object | None:
    """Moved to the black cells where it shares most sides with the other object."""
    grid, places = piece.grid, []
    wall = placed(other.picture != 0, other.top, other.left, grid.cells.shape)
    sides = np.zeros((grid[0] + 2, grid[1] + 2), np.int64)
    for down, right in ((0, 1), (2, 1), (1, 0), (1, 2)):
        sides[down : down + grid[0], right : right + grid[1]] += wall
    free = (grid.cells == 0) | placed(piece.mask, piece.top, piece.left, wall.shape)
    merits = np.where(free, sides[1:-1, 1:-1], -4 * wall.size)
    for sprite in _turns(piece, how) if other != piece else ():
        if sprite[0] <= grid[0] and sprite[1] <= grid[1]:
            rows, columns = grid[0] - sprite[0] + 1, grid[1] - sprite[1] + 1
            cells = np.argwhere(sprite.cells != NONE).tolist()
            sums = np.sum([merits[row : row + rows, column : column + columns] for row, column in cells], 0)
            places.append((int(sums.max()), Piece(*divmod(int(sums.argmax()), columns), sprite, grid)))
    return _best(places)
