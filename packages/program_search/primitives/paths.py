"""Drawing from an object: trails, copies, bridges and paths."""

from typing import Literal

import numpy as np

from program_search.arrays import placed
from program_search.language import primitive
from program_search.pieces import Found, Object, Own, Piece, Way
from program_search.primitives.placing import free_steps, room, stepped, towards
from program_search.primitives.shaping import rectangle, tip
from program_search.values import MAX_SIDE, NONE, Offset, Step


def _joined(pieces: list[Piece]) -> Piece | None:
    """As much of them as lies on the grid, the first on top."""
    if not pieces:
        return None
    model = pieces[0]
    if len(model.sprite.colours) == 1 and not model.sprite.counts[0]:
        cells = 0
        for each in pieces:
            cells |= each.cells
        return model.over(cells)
    grid = np.full(model.grid.cells.shape, NONE, np.int8)
    for each in pieces:
        grid = np.where(grid == NONE, placed(each.sprite.cells, each.top, each.left, grid.shape, NONE), grid)
    return model.redrawn(grid)


@primitive(bits=3, work=15)
def halo(piece: Object) -> Object | None:
    """The cells around it, in its colour."""
    return piece.over(piece.grid.grown(cells := piece.cells, corners=True) & ~cells)


@primitive(bits=3, work=25)
def flood(piece: Own) -> Object | None:
    """The black cells that can be reached from it, in its colour."""
    cells = piece.cells
    while cells != (cells := cells | piece.grid.grown(cells) & ~piece.grid.coloured):
        pass
    return piece.over(cells & ~piece.grid.coloured)


@primitive(bits=2, work=25)
def trail(piece: Object, way: Way) -> Object | None:
    """The cells that it passes over as it slides, in its colour."""
    cells, passed = piece.cells, 0
    for _ in range(free_steps(piece, way)):
        passed |= (cells := stepped(cells, way, piece.grid[1]))
    return piece.over(passed & ~piece.cells)


@primitive(bits=2, work=60)
def repeated(piece: Object, by: Offset) -> Object | None:
    """Its copies at each multiple of the offset, up to the edge."""
    overhang = min((-(-side // abs(n)) for side, n in zip(piece.sprite[:2], by, strict=True) if n), default=0)
    return _joined([piece.moved(by, n + 1) for n in range(room(piece, by) + overhang)])


@primitive(bits=3, work=60)
def dragged(piece: Object, by: Offset) -> Object | None:
    """It and the cells that it passes over in moving by this offset."""
    if not 0 < (length := max(map(abs, by))) <= MAX_SIDE:
        return None
    return _joined([piece.moved((by[0] * n // length, by[1] * n // length)) for n in range(length + 1)])


@primitive(bits=2, work=20)
def bridge(piece: Own, other: Found) -> Object | None:
    """The cells that lie straight between the two, or on a diagonal between their corners."""
    (rows, columns), (far_rows, far_columns), way = piece.box, other.box, towards(piece, other)
    top, bottom = sorted((max(rows.start, far_rows.start), min(rows.stop, far_rows.stop)))
    left, right = sorted((max(columns.start, far_columns.start), min(columns.stop, far_columns.stop)))
    if not way or not (box := rectangle(piece, top, left, bottom, right)):
        return None
    if not all(way):
        return box
    line = np.where(np.eye(box.height)[:: way[0] * way[1]], piece.colour, NONE)
    return piece.redrawn(line, top, left) if box.height == box.width else None


@primitive(bits=3, work=20)
def elbow(piece: Own, other: Found, first: Literal["rows", "columns"]) -> Object | None:
    """A line from its middle along its row, or its column, that turns once to reach the other's middle."""
    start, end = ((each.top + each.height // 2, each.left + each.width // 2) for each in (piece, other))
    bend, cells = (start[0], end[1]) if first == "rows" else (end[0], start[1]), 0
    for point in (start, end):
        (top, bottom), (left, right) = map(sorted, zip(point, bend, strict=True))
        cells |= line.cells if (line := rectangle(piece, top, left, bottom + 1, right + 1)) else 0
    return piece.over(cells & ~piece.cells & ~other.cells)


@primitive(bits=3, work=60)
def shortest_path(piece: Own, other: Found, moves: Literal["straight", "all"]) -> Object | None:
    """The black cells on the shortest ways to the other, in its colour."""
    grid, rings, seen, path = piece.grid, [piece.cells], piece.cells, 0
    goal = grid.grown(other.cells, moves == "all")
    while rings[-1] and not rings[-1] & goal:
        rings.append(grid.grown(rings[-1], moves == "all") & ~grid.coloured & ~seen)
        seen |= rings[-1]
    for ring in reversed(rings[1:]):
        path |= ring & goal
        goal = grid.grown(ring & goal, moves == "all")
    return piece.over(path)


Manner = Literal[
    "bounces", "bounces-off-edges", "turns-anticlockwise", "turns-clockwise", "turns-aside", "flows-around"
]


@primitive(bits=2, work=90)
def path(piece: Own, way: Way, how: Manner) -> Object | None:
    """The black cells that a walker passes, from the object's tip. `how` is what it does at other colours."""
    grid, (rows, columns) = piece.grid.cells.tolist(), piece.grid[:2]
    if not (start := tip(piece, way)) or max(map(abs, way)) != 1:
        return None

    def is_wall(row: int, column: int) -> bool:
        inside = 0 <= row < rows and 0 <= column < columns
        return grid[row][column] not in (0, piece.colour) if inside else how == "bounces-off-edges"

    def choices(row: int, column: int, down: int, right: int) -> list[tuple[int, int, int, int]]:
        """The next cells, each with the step that it is left by."""
        if how == "flows-around" and not is_wall(row + way[0], column + way[1]):
            down, right = way
        ways: list[Step] = [(down, right)]
        if how.startswith("bounces"):
            sides = is_wall(row + down, column), is_wall(row, column + right)
            if is_wall(row + down, column + right) or all(sides):
                ways = [
                    (down * (1 - 2 * sides[0]), right * (1 - 2 * sides[1])) if any(sides) else (-down, -right)
                ]
        elif is_wall(row + down, column + right) and (how != "flows-around" or (down, right) == way):
            ways = [(-right, down)] * (how != "turns-clockwise") + [(right, -down)] * (
                how != "turns-anticlockwise"
            )
        return [(row + a, column + b, a, b) for a, b in ways if not is_wall(row + a, column + b)]

    walkers = [
        (start.top + row, start.left + column, *way) for row, column in np.argwhere(start.mask).tolist()
    ]
    seen, cells = set(walkers), 0
    for walker in walkers:
        for ahead in choices(*walker):
            if 0 <= ahead[0] < rows and 0 <= ahead[1] < columns and ahead not in seen:
                seen.add(ahead)
                walkers.append(ahead)
                cells |= 1 << ahead[0] * columns + ahead[1]
    return piece.over(cells & ~piece.grid.coloured)
