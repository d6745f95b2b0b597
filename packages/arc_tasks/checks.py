"""Grids, lists and keys out of parsed JSON, or an error that names the place."""

from collections.abc import Sequence
from typing import Any

from arc_tasks.errors import InputError, counted, describe

Grid = tuple[tuple[int, ...], ...]

MAX_SIDE = 128


def member(data: object, key: str, place: str) -> Any:
    if not isinstance(data, dict):
        raise InputError(f'{place} is {describe(data)}, not an object with the key "{key}"')
    if key not in data:
        raise InputError(f'{place} is missing the key "{key}"')
    return data[key]


def filled_list(data: object, place: str, of: str) -> Sequence[Any]:
    if not isinstance(data, list | tuple):
        raise InputError(f"{place} is {describe(data)}, not a list of {of}")
    if not data:
        raise InputError(f"{place} is empty: it has no {of}")
    return data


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
    for c, cell in enumerate(cells):
        # 3.0 is how an array of floats saves the colour 3; true equals 1 but is no colour.
        if type(cell) not in (int, float) or cell not in range(10):
            raise InputError(f"{place} column {c} is {describe(cell)}, not a colour from 0 to 9")
    return tuple(map(int, cells))
