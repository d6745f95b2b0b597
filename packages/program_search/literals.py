"""How each kind of constant is written and read. Values are hashable, so a picture is a tuple of rows."""

import json
import re
from collections.abc import Callable
from fractions import Fraction
from string import ascii_lowercase
from typing import Any, NamedTuple

from program_search import prices
from program_search.arrays import TURNS
from program_search.limits import LARGEST_NUMBER
from program_search.values import COLOURS, MAX_SIDE, STEPS, Picture, Step

_CELLS = ".123456789*"
"""In a stamp, * is the colour of the cell that is stamped."""


class Literal(NamedTuple):
    write: Callable[[Any], str]
    read: Callable[[str], Any]
    """Raises ValueError for a text that is no such constant."""
    example: str


def _rows(text: str, split: Callable[[str], Any], known: Any) -> tuple[tuple[Any, ...], ...]:
    rows = tuple(tuple(split(row)) for row in text[1:-1].split("/"))
    is_rectangle = len({*map(len, rows)}) == 1 and rows[0] and max(len(rows), len(rows[0])) <= MAX_SIDE
    if not (text.startswith("[") and is_rectangle and all(cell in known for row in rows for cell in row)):
        raise ValueError(text)
    return rows


def _read_picture(text: str, cells: str = _CELLS[:-1]) -> Picture:
    rows = _rows(text.replace("0", "."), str.strip, cells)
    return tuple(tuple(map(cells.index, row)) for row in rows)


def _write_picture(picture: Picture) -> str:
    return f"[{'/'.join(''.join(_CELLS[cell] for cell in row) for row in picture)}]"


def _read_count(text: str) -> int:
    if abs(count := int(text)) > LARGEST_NUMBER:
        raise ValueError(text)
    return count


def _read_fraction(text: str) -> Fraction:
    top, bottom = map(_read_count, text.split("/"))
    if not bottom:
        raise ValueError(text)
    return Fraction(top, bottom)


def _read_colour(text: str) -> int:
    return int(text) if re.fullmatch("[0-9]", text) else COLOURS.index(text)


def _write_offset(offset: Step) -> str:
    names = {step: name for name, step in STEPS.items()}
    return names.get(offset) or f"[{_write_move(offset)}]"


def _read_offset(text: str) -> Step:
    return STEPS.get(text) or _read_move(text[1:-1] if text.startswith("[") else "")


def _write_move(offset: Step) -> str:
    sides = zip(offset, ("down", "right"), ("up", "left"), strict=True)
    return " ".join(f"{abs(n)} {forth if n > 0 else back}" for n, forth, back in sides if n) or "0 down"


def _read_move(text: str) -> Step:
    if not re.fullmatch(r"\s*([0-9]{1,3}\s+(up|down|left|right)\s*){1,2}", text):
        raise ValueError(text)
    parts = [(int(n), STEPS[side]) for n, side in re.findall(r"([0-9]+)\s+([a-z]+)", text)]
    return sum(n * step[0] for n, step in parts), sum(n * step[1] for n, step in parts)


_PLACES: dict[str, Any] = {name: colour for colour, name in enumerate((".", *COLOURS[1:]))} | {
    f"{letter}{row + 1}": (row, column) for column, letter in enumerate(ascii_lowercase) for row in range(26)
}


def _write_places(places: tuple[tuple[Any, ...], ...]) -> str:
    names = {value: name for name, value in _PLACES.items()}
    return f"[{' / '.join(' '.join(map(names.__getitem__, row)) for row in places)}]"


def _read_places(text: str) -> tuple[tuple[Any, ...], ...]:
    return tuple(tuple(map(_PLACES.__getitem__, row)) for row in _rows(text, str.split, _PLACES))


def _table(keys: Literal, values: Literal, example: str) -> Literal:
    def write(table: tuple[Any, ...]) -> str:
        return f"{{{', '.join(f'{keys.write(key)}: {values.write(value)}' for key, value in table)}}}"

    def read(text: str) -> tuple[Any, ...]:
        pairs = [entry.split(":") for entry in text[1:-1].split(",")]
        table = {keys.read(key.strip()): values.read(value.strip()) for key, value in pairs}
        if not text.startswith("{") or len(table) < len(pairs):
            raise ValueError(text)
        return tuple(table.items())

    return Literal(write, read, example)


def _write_key(key: Any) -> str:
    return _write_picture(key) if isinstance(key, tuple) else str(key)


def _read_key(text: str) -> Any:
    return (
        _read_picture(text)
        if text.startswith("[")
        else COLOURS.index(text)
        if text in COLOURS
        else _read_count(text)
    )


def _write_choice(value: Any) -> str:
    return text if re.fullmatch(r"[^\W\d]\w*(-[^\W\d]\w*)*|-?\d+", text := str(value)) else json.dumps(text)


_COUNT, _COLOUR = Literal(str, _read_count, "3"), Literal(COLOURS.__getitem__, _read_colour, "red")
_PICTURE = Literal(_write_picture, _read_picture, "[12./.12]")
_NAMED, _MOVE = _COLOUR._replace(read=COLOURS.index), Literal(_write_move, _read_move, "")
LITERALS = {
    "Count": _COUNT,
    "Colour": _COLOUR,
    "Fraction": Literal(str, _read_fraction, "1/2"),
    "Plane": _PICTURE,
    "Stamp": Literal(_write_picture, lambda text: _read_picture(text, _CELLS), "[.1./1*1/.1.]"),
    "Turns": Literal(
        lambda turns: f"[{' / '.join(map(' '.join, turns))}]",
        lambda text: _rows(text, str.split, [*TURNS, "black"]),
        "[same left-right / up-down black]",
    ),
    "Places": Literal(_write_places, _read_places, "[b1 a1 / red .]"),
    "Offset": Literal(_write_offset, _read_offset, "[2 down 1 left]"),
    "MovesByColour": _table(_NAMED, _MOVE, "{red: 2 down, blue: 1 up 1 left}"),
    "MovesByCount": _table(_COUNT, _MOVE, "{1: 2 down, 4: 1 up 1 left}"),
    "Recolouring": _table(_NAMED, _COLOUR, "{red: blue, grey: red}"),
    "Table": _table(_COUNT, _COLOUR, "{1: blue, 4: red}"),
    "Outputs": _table(Literal(_write_key, _read_key, ""), _PICTURE, "{1: [11/11], 2: [2./.2]}"),
    "Choice": Literal(_write_choice, str, ""),
}


def price_of(kind: str, value: Any) -> int:
    """Of a constant that has no price of its own, as colours, counts and choices have."""
    match kind:
        case "Fraction":
            return prices.ODD_FACTOR if min(value.as_integer_ratio()) > 1 else prices.FACTOR
        case "Offset":
            return (
                prices.WAY
                + all(value)
                + prices.FURTHER * (max(map(abs, value)) > 1)
                + (len({0, *map(abs, value)}) > 2)
            )
        case "MovesByColour" | "MovesByCount":
            return sum(prices.MOVE_ENTRY + price_of("Offset", offset) for _, offset in value)
        case "Places":
            return prices.PLACES
        case "Turns":
            return prices.MOSAIC + min(len(value) * len(value[0]), prices.MOST_FOR_COPIES)
        case "Plane" | "Stamp":
            is_symmetric = value == tuple(row[::-1] for row in value[::-1])
            return (
                prices.STAMP
                + len(value) // 2
                + (2 - is_symmetric) * sum(cell > 0 for row in value for cell in row)
            )
    return len(value) * (prices.OUTPUT_ENTRY if kind == "Outputs" else prices.TABLE_ENTRY)
