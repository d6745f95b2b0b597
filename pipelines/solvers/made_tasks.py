"""Tasks of our own. Each kind draws an input together with its output, and owes nothing to the language."""

from collections.abc import Callable, Iterator, Sequence
from itertools import islice
from typing import Any

import numpy as np
from numpy.random import Generator

from arc_tasks import Task

Cells = np.ndarray
Pair = tuple[Cells, Cells]
KINDS: dict[str, Callable[[Generator], Pair]] = {}
GREY, AZURE = 5, 8


def examples(kind: str, seed: int) -> Iterator[dict[str, Any]]:
    random = np.random.default_rng([seed, *kind.encode()])
    while True:
        before, after = KINDS[kind](random)
        yield {"input": before.tolist(), "output": after.tolist()}


def made(kind: str, seed: int, fresh: int) -> tuple[Task, list[dict[str, Any]]]:
    """A task of three demonstrations and one test input; and that test, and so many fresh examples."""
    drawn = list(islice(examples(kind, seed), 4 + fresh))
    return Task.from_json(f"{kind}-{seed}", {"train": drawn[:3], "test": drawn[3:4]}), drawn[3:]


def _kind(draw: Callable[[Generator], Pair]) -> Callable[[Generator], Pair]:
    KINDS[draw.__name__] = draw
    return draw


def _colours(random: Generator, count: int) -> Cells:
    return random.permutation([1, 2, 3, 4, 6, 7, 9])[:count]


def _shapes(random: Generator, count: int) -> list[Cells]:
    """Of different sizes, each in one piece, within three cells each way."""
    shapes = []
    for size in random.permutation(6)[:count] + 2:
        cells = [(1, 1)]
        while len(cells) < size:
            cell = np.add(cells[random.integers(len(cells))], random.permutation([0, random.choice([-1, 1])]))
            cells = list({*cells, tuple(cell.clip(0, 2).tolist())})
            cells.sort()
        rows, columns = np.transpose(cells - np.min(cells, 0))
        shapes.append(shape := np.zeros((rows.max() + 1, columns.max() + 1), int))
        shape[rows, columns] = 1
    return shapes


def _pictures(random: Generator, count: int) -> list[Cells]:
    return list(map(np.multiply, _shapes(random, count), _colours(random, count)))


def _places(random: Generator, count: int, lots: int = 3, side: int = 5) -> Cells:
    """Corners for objects, each in its own lot of a square of lots."""
    chosen = random.permutation(lots * lots)[:count]
    return side * np.column_stack(divmod(chosen, lots)) + random.integers(0, 2, (count, 2))


def _drawn(pictures: Sequence[Cells], places: Sequence[Cells] | Cells, side: int = 15) -> Cells:
    grid = np.zeros((side, side), int)
    for picture, (top, left) in zip(pictures, places, strict=True):
        np.copyto(grid[top : top + len(picture), left : left + picture.shape[1]], picture, where=picture > 0)
    return grid


def _turned(random: Generator, *grids: Cells) -> Pair:
    before, after = (np.rot90(each, times) for times in [int(random.integers(4))] for each in grids)
    return before, after


@_kind
def slide_dots(random: Generator) -> Pair:
    """Each dot slides to the wall of its colour."""
    before, (left, right) = np.zeros(random.integers(9, 13, 2), int), _colours(random, 2)
    before[:, 0], before[:, -1] = left, right
    after = before.copy()
    for row in 2 * random.permutation(len(before) // 2)[:4]:
        colour = before[row, random.integers(2, len(before.T) - 2)] = random.choice([left, right])
        after[row, 1 if colour == left else -2] = colour
    return _turned(random, before, after)


@_kind
def legend_of_shapes(random: Generator) -> Pair:
    """Each grey object takes the colour that its shape has above the line."""
    key, chosen = _pictures(random, 3), random.integers(0, 3, 4)
    places = [*(np.array([0, 5 * n + 1]) for n in range(3)), *(_places(random, 4, lots=2) + np.array([5, 2]))]
    before, after = (
        _drawn(key + rest, places)
        for rest in ([GREY * (key[n] > 0) for n in chosen], [key[n] for n in chosen])
    )
    before[4] = after[4] = AZURE
    return before, after


@_kind
def legend_of_pairs(random: Generator) -> Pair:
    """Each object takes the colour that stands to the right of its own in the key."""
    key, shapes, chosen = _colours(random, 6).reshape(3, 2), _shapes(random, 4), random.integers(0, 3, 4)
    places = [np.zeros(2, int), *(_places(random, 4, lots=2) + 4)]
    before, after = (_drawn([key, *map(np.multiply, shapes, key[chosen, side])], places) for side in (0, 1))
    return before, after


@_kind
def count_objects(random: Generator) -> Pair:
    """A red cell for each object."""
    count = int(random.integers(1, 7))
    return _drawn(_pictures(random, count), _places(random, count)), np.full((1, count), 2)


@_kind
def count_dots(random: Generator) -> Pair:
    """The dots, gathered row by row."""
    cells = (np.arange(25) < random.integers(2, 12)) * _colours(random, 1)
    return random.permutation(cells).reshape(5, 5), cells.reshape(5, 5)


@_kind
def chart_colours(random: Generator) -> Pair:
    """A bar for each colour, as high as it has dots, the highest first."""
    counts, colours = np.sort(random.permutation(6)[:3] + 1)[::-1], _colours(random, 3)
    dots = np.pad(colours.repeat(counts), (0, 64 - counts.sum()))
    return random.permutation(dots).reshape(8, 8), (np.arange(counts[0])[::-1, None] < counts) * colours


@_kind
def sort_bars(random: Generator) -> Pair:
    """The bars change places, so that they rise to the right."""
    count = int(random.integers(3, 6))
    heights, colours = random.permutation(8)[:count] + 1, _colours(random, count)
    before, after = np.zeros((2, 9, 2 * count + 1), int)
    before[:, 1::2] = bars = (np.arange(9)[::-1, None] < heights) * colours
    after[:, 1::2] = bars[:, heights.argsort()]
    return before, after


@_kind
def line_up(random: Generator) -> Pair:
    """The objects side by side on the ground, the smallest first, with a cell between them."""
    pictures = _pictures(random, count := int(random.integers(3, 6)))
    row = [
        np.pad(each, ((max(map(len, pictures)) - len(each), 0), (1, 0)))
        for each in sorted(pictures, key=np.count_nonzero)
    ]
    return _drawn(pictures, _places(random, count)), np.hstack(row)[:, 1:]


@_kind
def second_largest(random: Generator) -> Pair:
    pictures = _pictures(random, count := int(random.integers(3, 6)))
    return _drawn(pictures, _places(random, count)), sorted(pictures, key=np.count_nonzero)[-2]


@_kind
def pass_colours_round(random: Generator) -> Pair:
    """Each of four objects takes the colour of the next one clockwise."""
    shapes, colours = _shapes(random, 4), _colours(random, 4)
    places = np.array([[0, 0], [0, 7], [7, 7], [7, 0]]) + random.integers(0, 2, (4, 2))
    before, after = (_drawn(list(map(np.multiply, shapes, np.roll(colours, -n))), places, 11) for n in (0, 1))
    return before, after


@_kind
def move_by_colour(random: Generator) -> Pair:
    """Blue goes up, red right and green down."""
    colours, places = np.append([1, 2, 3], random.integers(1, 4)), _places(random, 4) + 1
    pictures = list(map(np.multiply, _shapes(random, 4), colours))
    return _drawn(pictures, places, 16), _drawn(
        pictures, places + np.array([[-1, 0], [0, 1], [1, 0]])[colours - 1], 16
    )


@_kind
def fall_to_wall(random: Generator) -> Pair:
    """Bars fall on the grey wall, and on each other."""
    before, after, tops = *np.zeros((2, 12, 10), int), np.full(10, 11)
    before[-1] = after[-1] = GREY
    for row, colour in zip((8, 6, 3, 1), _colours(random, 4), strict=True):
        span = slice(left := random.integers(0, 7), left + random.integers(2, 5))
        tops[span] = top = tops[span].min() - 1
        before[row, span] = after[top, span] = colour
    return _turned(random, before, after)


@_kind
def mirror_in_line(random: Generator) -> Pair:
    """The objects go over to the other side of the grey line."""
    half = _drawn(_pictures(random, 3), _places(random, 3, lots=2), 10)
    line, empty = np.full((10, 1), GREY), np.zeros((10, random.integers(10, 13)), int)
    return _turned(
        random, np.hstack([half, line, empty]), np.hstack([0 * half, line, half[:, ::-1], empty[:, 10:]])
    )


@_kind
def into_frames(random: Generator) -> Pair:
    """Each square goes into the frame of its colour."""
    colours, places = _colours(random, 3), _places(random, 6, side=8)
    frames = [np.pad(np.zeros((4, 4), int), 1, constant_values=each) for each in colours]
    pictures = [*frames, *(np.full((2, 2), each) for each in colours)]
    return _drawn(pictures, places, 24), _drawn(pictures, [*places[:3], *(places[:3] + 2)], 24)


@_kind
def copy_onto_dots(random: Generator) -> Pair:
    """Each dot becomes the grey shape, in its own colour."""
    shape = random.integers(0, 2, (3, 3)) | [[0, 1, 0], [1, 1, 1], [0, 1, 0]]
    colours, places, dot = [GREY, *_colours(random, 3)], _places(random, 4), np.pad([[1]], 1)
    return _drawn([GREY * shape, *(each * dot for each in colours[1:])], places), _drawn(
        [each * shape for each in colours], places
    )


@_kind
def join_round_corner(random: Generator) -> Pair:
    """An azure line leaves the red dot along its row, and turns to reach the green one."""
    before, after = np.zeros((2, 10, 10), int)
    rows, columns = 2 * random.permutation(5)[:2], 2 * random.permutation(5)[:2]
    after[rows[0], columns.min() : columns.max() + 1] = after[rows.min() : rows.max() + 1, columns[1]] = AZURE
    before[rows, columns] = after[rows, columns] = 2, 3
    return before, after


@_kind
def bounce(random: Generator) -> Pair:
    """A ball goes up and to the right, between two grey walls."""
    rows, width = random.integers(9, 14), random.integers(4, 7)
    before, after = np.pad(np.zeros((2, rows, width), int), ((0, 0), (0, 0), (1, 1)), constant_values=GREY)
    columns = width - abs((np.arange(rows) + random.integers(0, 2)) % (2 * width - 2) - width + 1)
    before[-1, columns[0]] = after[np.arange(rows)[::-1], columns] = 2
    return before, after


@_kind
def flow_round(random: Generator) -> Pair:
    """Water falls, and runs round both ends of a shelf."""
    before, source, row = np.zeros((10, 13), int), random.integers(4, 9), random.integers(3, 7)
    left, right = source - random.integers(0, 3), source + random.integers(1, 4)
    before[0, source], before[row, left:right] = 1, GREY
    after = before.copy()
    after[:row, source] = after[row - 1, left - 1 : right + 1] = after[row:, [left - 1, right]] = 1
    return before, after


@_kind
def fill_notch(random: Generator) -> Pair:
    """The piece drops into the notch of its shape."""
    piece = (np.arange(3)[:, None] < random.permutation([1, 2, 3])) * _colours(random, 1)
    ground = np.pad(np.full((4, 12), GREY), ((8, 0), (0, 0)))
    filled = _drawn([piece], [np.array([8, random.integers(1, 8)])], 12)
    return ground * (filled == 0) + _drawn([piece], [random.integers(0, [3, 9])], 12), np.where(
        filled, filled, ground
    )


@_kind
def wrap_round(random: Generator) -> Pair:
    """Everything moves two down and one right, and what leaves comes in at the other side."""
    before = random.choice(_colours(random, 4), random.integers(5, 8, 2))
    return before, np.roll(before, (2, 1), (0, 1))


@_kind
def swap_columns(random: Generator) -> Pair:
    before = random.choice(_colours(random, 5), (5, 5))
    return before, before[:, [3, 0, 2, 4, 1]]
