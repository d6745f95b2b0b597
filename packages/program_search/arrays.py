"""Moving, turning and cutting two-dimensional arrays."""

from collections.abc import Callable
from functools import lru_cache

import numpy as np

from program_search.values import Mask, Plane, Step

Box = tuple[slice, slice]

TURNS: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "same": lambda array: array,
    "left-right": lambda array: array[:, ::-1],
    "up-down": lambda array: array[::-1],
    "half": lambda array: array[::-1, ::-1],
    "clockwise": lambda array: array.T[:, ::-1],
    "anticlockwise": lambda array: array.T[::-1],
    "diagonal": lambda array: array.T,
    "antidiagonal": lambda array: array.T[::-1, ::-1],
}


def placed(array: np.ndarray, top: int, left: int, shape: tuple[int, ...], fill: int = 0) -> np.ndarray:
    """A new array of `shape`, with the corner of `array` at (top, left). What falls outside is lost."""
    result = np.full(shape, fill, array.dtype) if fill else np.zeros(shape, array.dtype)
    first_row, last_row = max(top, 0), min(top + array.shape[0], shape[0])
    first, last = max(left, 0), min(left + array.shape[1], shape[1])
    if first_row < last_row and first < last:
        part = array[first_row - top : last_row - top, first - left : last - left]
        result[first_row:last_row, first:last] = part
    return result


def moved(array: np.ndarray, step: Step, fill: int = 0) -> np.ndarray:
    return placed(array, *step, array.shape, fill)


def over(top: Plane, bottom: Plane) -> Plane:
    """`bottom` shows only where `top` is black."""
    return np.where(top, top, bottom)


def draw(canvas: Plane, picture: Plane, top: int, left: int) -> None:
    """Draws the coloured cells of `picture` on `canvas`, in place."""
    part = picture[max(-top, 0) : max(len(canvas) - top, 0), max(-left, 0) : max(canvas.shape[1] - left, 0)]
    top, left = max(top, 0), max(left, 0)
    np.copyto(canvas[top : top + len(part), left : left + part.shape[1]], part, where=part != 0)


def box_of(cells: Mask | Plane) -> Box | None:
    """The smallest box around the cells that are true or coloured."""
    rows, columns = cells.nonzero()
    if not len(rows):
        return None
    return slice(int(rows[0]), int(rows[-1]) + 1), slice(int(columns.min()), int(columns.max()) + 1)


def enlarged(array: np.ndarray, rows: int, columns: int) -> np.ndarray:
    return array.repeat(rows, 0).repeat(columns, 1)


def colour_counts(plane: Plane) -> np.ndarray:
    return np.bincount(plane.ravel(), minlength=10)


def grouped_counts(groups: np.ndarray, plane: Plane, count: int) -> np.ndarray:
    """How many cells of each colour (second axis) each of `count` groups has (first axis)."""
    return np.bincount((groups * 10 + plane).ravel(), minlength=count * 10).reshape(count, 10)


def window_sums(array: np.ndarray, rows: int, columns: int) -> np.ndarray:
    """The sum of every window of this size, at the window's top left corner."""
    sums = np.zeros((array.shape[0] + 1, array.shape[1] + 1), np.int32)
    sums[1:, 1:] = array.cumsum(0).cumsum(1)
    return sums[rows:, columns:] - sums[:-rows, columns:] - sums[rows:, :-columns] + sums[:-rows, :-columns]


@lru_cache(maxsize=256)
def coordinates(shape: tuple[int, ...]) -> tuple[np.ndarray, np.ndarray]:
    """The row and the column of every cell."""
    both = np.indices(shape, np.int32)
    both.flags.writeable = False
    return both[0], both[1]


def seen(array: np.ndarray, step: Step) -> np.ndarray:
    """The first value other than 0 that each cell sees, looking along `step`, or else 0."""
    cells, last, _ = _look(array, step)
    return np.maximum(cells.take(last), 0)


def sight(plane: Plane, step: Step) -> tuple[Plane, np.ndarray]:
    """The colour that each cell sees, and how far away it is. Just beyond the edge it sees black."""
    cells, last, places = _look(plane, step)
    return np.maximum(cells.take(last), 0), places - last


def _look(array: np.ndarray, step: Step) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    lines, places = _lines(array.shape, step)
    cells = np.concatenate((array.ravel(), _BEYOND)).take(lines)
    last = np.maximum.accumulate((cells != 0) * np.arange(len(lines), dtype=np.int32)).take(places - 1)
    return cells, last, places


_BEYOND = np.array([-1], np.int8)


@lru_cache(maxsize=256)
def _lines(shape: tuple[int, ...], step: Step) -> tuple[np.ndarray, np.ndarray]:
    """The cells line after line against `step`, with a -1 before each line; and each cell's place in that."""
    rows, columns = (array.ravel() for array in coordinates(shape))
    line = rows * step[1] - columns * step[0]
    order = np.lexsort((-rows * step[0] - columns * step[1], line))
    places = np.empty(len(order), np.int32)
    places[order] = np.arange(len(order)) + line[order] - line.min() + 1
    lines = np.full(places.max() + 1, -1)
    lines[places] = np.arange(len(order))
    return lines, places.reshape(shape)


def period_of(plane: Plane) -> int:
    """The least number of rows after which the rows repeat."""
    rows = [row.tobytes() for row in plane]
    return next(step for step in range(1, len(rows) + 1) if rows[step:] == rows[:-step])
