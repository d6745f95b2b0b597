"""Grids, lists and keys out of parsed JSON or Python's own values, or an error that names the place."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from arc_tasks.errors import InputError, counted, describe, shorten

Grid = tuple[tuple[int, ...], ...]

MAX_SIDE = 128
MAX_EXAMPLES = 32


def plain(data: Any) -> Any:
    """An array, a tensor or one of their numbers as Python's lists and numbers. Anything else stays."""
    return data.tolist() if hasattr(data, "tolist") else data


def by_id(data: object, place: str, of: str) -> Iterator[tuple[str, Any, str]]:
    """Each task id, its value, and how an error names it."""
    if not isinstance(data, Mapping):
        raise InputError(f"{place} is {describe(data)}, not an object of {of} by task id")
    for id, value in data.items():
        if not isinstance(plain(id), str | int):
            raise InputError(f"{place} has the key {describe(id)}, which is no task id")
        yield str(plain(id)), value, f"task {shorten(str(id))}"


def member(data: object, key: str, place: str) -> Any:
    if not isinstance(data, dict):
        raise InputError(f'{place} is {describe(data)}, not an object with the key "{key}"')
    if key not in data:
        raise InputError(f'{place} is missing the key "{key}"')
    return data[key]


def any_list(data: object, place: str, of: str) -> Sequence[Any]:
    if not isinstance(data := plain(data), list | tuple):
        raise InputError(f"{place} is {describe(data)}, not a list of {of}")
    return data


def filled_list(data: object, place: str, of: str) -> Sequence[Any]:
    if not (items := any_list(data, place, of)):
        raise InputError(f"{place} is empty: it has no {of}")
    return items


def parse_answer(data: object) -> tuple[Grid, ...]:
    """A grid for each test input."""
    grids = filled_list(data, "the answer", "grids")
    if len(grids) >= MAX_EXAMPLES:
        raise InputError(f"{len(grids):,} answers, but the limit is {MAX_EXAMPLES} examples a task")
    return tuple(parse_grid(grid, f"answer[{i}]") for i, grid in enumerate(grids))


def parse_grid(data: object, place: str) -> Grid:
    """A rectangle of colours. Rows and columns are counted from 0, as the lists around them are."""
    rows = filled_list(data, place, "rows")
    if len(rows) > MAX_SIDE:
        raise InputError(f"{place} has {len(rows):,} rows, the limit is {MAX_SIDE}")
    grid = tuple(_parse_row(row, f"{place} row {r}") for r, row in enumerate(rows))
    widths = [len(row) for row in grid]
    if len(set(widths)) > 1:
        usual = max(widths, key=widths.count)
        odd = next(r for r, width in enumerate(widths) if width != usual)
        others = "the others have" if widths.count(usual) == len(widths) - 1 else "others have"
        raise InputError(f"{place} row {odd} has {counted(widths[odd], 'cell')}, {others} {usual}")
    return grid


def _parse_row(data: object, place: str) -> tuple[int, ...]:
    cells = filled_list(data, place, "cells")
    if len(cells) > MAX_SIDE:
        raise InputError(f"{place} has {len(cells):,} cells, the limit is {MAX_SIDE}")
    if set(map(type, cells)) == {int} and min(cells) >= 0 and max(cells) <= 9:
        return tuple(cells)
    for c, cell in enumerate(map(plain, cells)):
        # 3.0 is how an array of floats saves the colour 3; true equals 1 but is no colour.
        if type(cell) not in (int, float) or cell not in range(10):
            raise InputError(f"{place} column {c} is {describe(cell)}, not a colour from 0 to 9")
    return tuple(map(int, cells))
