"""Reads the arguments of the fitted primitives from the demonstrations."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from program_search.arrays import TURNS, placed
from program_search.enumeration import Node
from program_search.expressions import Constant, call
from program_search.fitted import OWN, displace, hashable, look_up, mosaic, recall, stamp
from program_search.language import Primitive
from program_search.overlaps import hiding, overlaps
from program_search.values import COLOURS, NONE, Plane

REACH = 4
"""How far a stamp extends from its middle."""
_SQUARES = ((np.indices((2 * REACH + 1,) * 2) - REACH) ** 2).sum(0).ravel()
_RINGS = [np.flatnonzero(square == _SQUARES) for square in np.unique(_SQUARES)]


def _text(pattern: Plane) -> str:
    return "/".join("".join(".123456789*"[colour] for colour in row) for row in pattern.astype(int).tolist())


def _applied(function: Primitive, node: Node, constant: Constant) -> Iterator[Node]:
    values = [function(value, constant.value) for value in node.values]
    if all(value is not None for value in values):
        yield Node.of_arrays(call(function, node.expression, constant), values)


def fit_mosaic(node: Node, outputs: Sequence[Plane]) -> Iterator[Node]:
    """If the outputs are some copies of the plane high and wide, the turn that fits each copy best."""
    pairs = list(zip(node.values, outputs, strict=False))
    rows, columns = len(outputs[0]) // node.shapes[0][0], outputs[0].shape[1] // node.shapes[0][1]
    if not 1 < rows * columns <= 25 or any(
        o.shape != (rows * len(p), columns * p.shape[1]) for p, o in pairs
    ):
        return
    names = [*list(TURNS)[: 8 if all(height == width for height, width in node.shapes) else 4], "black"]
    errors = np.zeros((len(names), rows, columns), int)
    for plane, output in pairs:
        copies = np.array([*(TURNS[name](plane) for name in names[:-1]), 0 * plane])
        errors += (copies[:, None, :, None] != output.reshape(rows, len(plane), columns, -1)).sum((2, 4))
    turns = tuple(tuple(names[index] for index in row) for row in errors.argmin(0))
    text = " / ".join(" ".join(row) for row in turns)
    yield from _applied(mosaic, node, Constant(turns, 2 + min(rows * columns, 8), f"[{text}]"))


def fit_stamp(node: Node, canvas: Sequence[Plane], outputs: Sequence[Plane]) -> Iterator[Node]:
    """What the outputs always have around the plane's coloured cells, where that isn't on the canvas."""
    if not 2 <= sum(np.count_nonzero(plane) for plane in node.values[: len(outputs)]) <= 12 * len(outputs):
        return
    side, windows, own, first = 2 * REACH + 1, [], [], 0
    for plane, old, new in zip(node.values, canvas, outputs, strict=False):
        layers = np.full((3, plane.shape[0] + 2 * REACH, plane.shape[1] + 2 * REACH), NONE, np.int32)
        layers[:, REACH:-REACH, REACH:-REACH] = (
            old,
            new,
            np.arange(first, first := first + old.size).reshape(old.shape),
        )
        for row, column in np.argwhere(plane).tolist():
            windows.append(layers[:, row : row + side, column : column + side])
            own.append(plane[row, column])
    before, after, cells = np.array(windows).reshape(len(own), 3, -1).swapaxes(0, 1)
    changed = before != after
    free, colour = (after < 0) | (~changed & (after > 0)), (after * changed).max(0)
    fits = np.where((free | (after == np.array(own)[:, None])).all(0), OWN, 0)
    fits = np.where((free | (after == colour)).all(0), colour, fits) * (changed.sum(0) > 1)
    # Nearest first, an offset is kept only if it explains a cell that the nearer ones don't.
    pattern, explained = np.zeros(side * side, np.int8), set[int]()
    for offsets in (ring[fits[ring] > 0] for ring in _RINGS):
        if new_cells := set(cells[:, offsets][changed[:, offsets]].tolist()) - explained:
            pattern[offsets] = fits[offsets]
            explained |= new_cells
    if explained:
        reach = int(abs(np.argwhere(pattern.reshape(side, side)) - REACH).max())
        pattern = placed(pattern.reshape(side, side), reach - REACH, reach - REACH, (2 * reach + 1,) * 2)
        symmetric = (pattern == pattern[::-1, ::-1]).all()
        bits = 5 + reach + (1 if symmetric else 2) * int(np.count_nonzero(pattern))
        yield from _applied(stamp, node, Constant(pattern, bits, f"[{_text(pattern)}]"))


def fit_recall(node: Node, outputs: Sequence[Plane]) -> Iterator[Node]:
    """If the node's value tells which of a few outputs it is, the table of them."""
    table: dict[Any, Plane] = {}
    for key, output in zip(node.values, outputs, strict=False):
        if not np.array_equal(table.setdefault(hashable(key), output), output):
            return
    if len(table) < len(outputs):
        keys = {hashable(key): _text(key) if isinstance(key, np.ndarray) else key for key in node.values}
        text = ", ".join(f"{keys[key]}: {_text(output)}" for key, output in table.items())
        yield from _applied(recall, node, Constant(table, 7 * len(table), f"{{{text}}}"))


def fit_look_up(node: Node, canvas: Sequence[Plane], outputs: Sequence[Plane]) -> Iterator[Node]:
    """If the node's value tells what colour each cell changes to, the table of three colours or more."""
    new = np.concatenate(outputs, None)
    changed = (new != np.concatenate(canvas[: len(outputs)], None)) & (new != 0)
    keys = np.concatenate(node.values[: len(outputs)], None)
    pairs = [divmod(pair, 10) for pair in np.unique(keys[changed].astype(int) * 10 + new[changed]).tolist()]
    table = {key: colour for key, colour in pairs if key != NONE}
    if len(table) == sum(key != NONE for key, _ in pairs) and len(set(table.values())) > 2:
        names = COLOURS if keys.dtype == np.int8 else range(max(table) + 1)
        text = ", ".join(f"{names[key]}: {COLOURS[colour]}" for key, colour in table.items())
        yield from _applied(look_up, node, Constant(table, 4 * len(table), f"{{{text}}}"))


def fit_displace(node: Node, canvas: Sequence[Plane], outputs: Sequence[Plane]) -> Iterator[Node]:
    """The step that lays most of the plane's coloured cells on cells that change to their colours."""
    if max(map(np.count_nonzero, node.values)) > 300:
        return
    reach = 2 * REACH
    merit = np.zeros((2 * reach + 1, 2 * reach + 1), int)
    for plane, old, new in zip(node.values, canvas, outputs, strict=False):
        agree, differ = overlaps(np.where((new == old) & (new != 0), NONE, new), hiding(plane, 0))
        merit += placed(
            agree - 4 * differ, reach + 1 - plane.shape[0], reach + 1 - plane.shape[1], merit.shape
        )
    down, right = (int(index) - reach for index in np.unravel_index(merit.argmax(), merit.shape))
    if merit.max() > len(outputs) and max(abs(down), abs(right)) > 1:
        yield from _applied(displace, node, Constant((down, right), 7 if down and right else 5))
