"""Reads the arguments of the fitted primitives from the demonstrations."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from program_search import limits
from program_search.arrays import TURNS, placed
from program_search.expressions import Constant, Expression, call
from program_search.language import Primitive
from program_search.limits import REACH
from program_search.literals import price_of
from program_search.nodes import Node, Nodes, Shapes
from program_search.overlaps import hiding, overlaps
from program_search.primitives.fitted import OWN, hashable, look_up, mosaic, move, output_for, roll, stamp
from program_search.values import NONE, Plane, Step

_SQUARES = ((np.indices((2 * REACH + 1,) * 2) - REACH) ** 2).sum(0).ravel()
_RINGS = [np.flatnonzero(square == _SQUARES) for square in np.unique(_SQUARES)]


def whole_outputs(nodes: Nodes, outputs: Sequence[Plane], most: int) -> list[Node]:
    """Up to so many mosaics, and tables of whole outputs."""
    planes = nodes.of_kind("Plane").with_shapes(lambda shapes: bool(_copies(shapes, outputs)))
    fitted = [each for node in planes[: most + 1] for each in fit_mosaic(node, outputs)]
    if len(set(map(hashable, outputs))) < len(outputs):
        for node in (
            nodes.of_kind("Count") + nodes.of_kind("Colour") + nodes.of_kind("Mask")[: limits.MASK_KEYS]
        ):
            fitted += fit_outputs(node, outputs)
    return fitted


def changes(nodes: Nodes, canvas: Node, outputs: Sequence[Plane], budget: int) -> tuple[list[Node], int]:
    """Stamps, moves and tables of colours that say how the canvas changes; and the work."""
    count = limits.LEAST_SEEDS + budget // (limits.MOSAIC_FIT + 3 * canvas.load)
    alike = nodes.with_shapes(canvas.shapes.__eq__)
    planes, numbers, target = (
        alike.of_kind("Plane"),
        alike.of_kind("Numbers")[:count],
        np.concatenate(outputs, None),
    )
    chosen = np.flatnonzero((planes.rows["discount"] > 0) | (planes.rows["bits"] == 0))[: count // 2]
    selections, seeds = (
        planes[chosen],
        planes[np.append(chosen, np.setdiff1d(np.arange(len(planes)), chosen))[:count]],
    )
    work = (len(seeds) + len(selections) + len(planes[:count]) + len(numbers)) * (
        limits.SEED + canvas.load // 2
    )

    cells = np.count_nonzero(seeds.cells(len(target), np.int8), axis=1)
    stamped = seeds[(cells >= 2) & (cells <= limits.MOST_STAMPS * len(outputs))]
    fitted = [each for node in stamped for each in fit_stamp(node, canvas.values, outputs)]
    fitted += [each for node in selections for each in fit_move(node, canvas.values, outputs)]
    fitted += fit_rolls(canvas, outputs)
    changed = (target != canvas.row[: len(target)]) & (target != 0)
    if len(np.unique(target[changed])) > 2:
        for keys, dtype in ((planes[:count], np.int8), (numbers, np.int32)):
            for n, row in enumerate(keys.cells(len(target), dtype)[:, changed]):
                fitted += fit_table(keys, n, row, target[changed])
    return fitted, work


def _applied(operation: Primitive, node: Node, argument: Expression, value: Any) -> Iterator[Node]:
    values = [operation(each, value) for each in node.values]
    if all(each is not None for each in values):
        yield Node(call(operation, node.expression, argument), values)


def _with_constant(operation: Primitive, node: Node, kind: str, value: Any) -> Iterator[Node]:
    return _applied(operation, node, Constant(kind, price_of(kind, value), value), value)


def _copies(shapes: Shapes, outputs: Sequence[Plane]) -> tuple[int, ...]:
    """How many copies of planes of these shapes the outputs are high and wide, if they all are."""
    counts = {
        divmod(o.shape[0], h) + divmod(o.shape[1], w) for (h, w), o in zip(shapes, outputs, strict=False)
    }
    rows, spare_rows, columns, spare_columns = next(iter(counts), (0, 0, 0, 0))
    is_tiled = (
        len(counts) == 1 and not spare_rows + spare_columns and 1 < rows * columns <= limits.MOST_COPIES
    )
    return (rows, columns) if is_tiled else ()


def fit_mosaic(node: Node, outputs: Sequence[Plane]) -> Iterator[Node]:
    """The turn that fits each copy best."""
    pairs, (rows, columns) = zip(node.values, outputs, strict=False), _copies(node.shapes, outputs)
    names = [*list(TURNS)[: 8 if all(height == width for height, width in node.shapes) else 4], "black"]
    errors = np.zeros((len(names), rows, columns), int)
    for plane, output in pairs:
        copies = np.array([*(TURNS[name](plane) for name in names[:-1]), 0 * plane])
        errors += (copies[:, None, :, None] != output.reshape(rows, len(plane), columns, -1)).sum((2, 4))
    turns = tuple(tuple(names[index] for index in row) for row in errors.argmin(0))
    yield from _with_constant(mosaic, node, "Turns", turns)


def fit_stamp(node: Node, canvas: Sequence[Plane], outputs: Sequence[Plane]) -> Iterator[Node]:
    """What the outputs always have around the plane's coloured cells, where that isn't on the canvas."""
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
    if not fits.any():
        return
    # Nearest first, an offset is kept only if it explains a cell that the nearer ones don't.
    pattern, explained = np.zeros(side * side, np.int8), set[int]()
    for offsets in (ring[fits[ring] > 0] for ring in _RINGS):
        if new_cells := set(cells[:, offsets][changed[:, offsets]].tolist()) - explained:
            pattern[offsets] = fits[offsets]
            explained |= new_cells
    if explained:
        reach = int(abs(np.argwhere(pattern.reshape(side, side)) - REACH).max())
        pattern = placed(pattern.reshape(side, side), reach - REACH, reach - REACH, (2 * reach + 1,) * 2)
        yield from _with_constant(stamp, node, "Stamp", hashable(pattern))


def fit_outputs(node: Node, outputs: Sequence[Plane]) -> Iterator[Node]:
    """If the node's value tells which of a few outputs it is, the table of them."""
    table: dict[Any, Plane] = {}
    for key, output in zip(node.values, outputs, strict=False):
        if not np.array_equal(table.setdefault(hashable(key), output), output):
            return
    if len(table) < len(outputs):
        yield from _with_constant(
            output_for, node, "Outputs", tuple((key, hashable(each)) for key, each in table.items())
        )


def fit_table(nodes: Nodes, place: int, keys: np.ndarray, colours: np.ndarray) -> Iterator[Node]:
    """If a node's keys tell what colour each cell changes to, the table of three colours or more."""
    pairs = [divmod(pair, 10) for pair in np.unique(keys.astype(int) * 10 + colours).tolist()]
    table = {key: colour for key, colour in pairs if key != NONE}
    if (
        len(table) == sum(key != NONE for key, _ in pairs)
        and len(set(table.values())) > 2
        and max(table) <= limits.LARGEST_NUMBER
    ):
        kind = "Recolouring" if keys.dtype == np.int8 else "Table"
        yield from _with_constant(look_up, nodes.node(place), kind, tuple(table.items()))


def fit_move(node: Node, canvas: Sequence[Plane], outputs: Sequence[Plane]) -> Iterator[Node]:
    """The step that lays most of the plane's coloured cells on cells that change to their colours."""
    if max(map(np.count_nonzero, node.values)) > limits.MOST_MOVED:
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
        yield from _by_offset(move, node, (down, right))


def fit_rolls(canvas: Node, outputs: Sequence[Plane]) -> Iterator[Node]:
    """The few offsets that, with wrapping, bring their new colours to most of the cells that change."""
    sources = []
    for old, new in zip(canvas.values, outputs, strict=False):
        rows, columns = (old != new).nonzero()
        down, right = (np.arange(-REACH, REACH + 1)[:, None] - places for places in (rows, columns))
        sources.append(
            (
                old[-down[:, None] % len(old), -right % old.shape[1]] == new[rows, columns],
                new[rows, columns] > 0,
            )
        )
    hits, left = (np.concatenate(each, -1) for each in zip(*sources, strict=True))
    hits, least = hits.reshape(len(_SQUARES), -1), max(left.sum() // limits.ROLLS, 2 * len(outputs))
    for _ in range(limits.ROLLS):
        counts = np.count_nonzero(hits & left, 1)
        if counts[best := int(np.lexsort((_SQUARES, -counts))[0])] < least:
            break
        left = left & ~hits[best]
        down, right = divmod(best, 2 * REACH + 1)
        yield from _by_offset(roll, canvas, (down - REACH, right - REACH))


def _by_offset(operation: Primitive, node: Node, by: Step) -> Iterator[Node]:
    return _applied(operation, node, Constant("Offset", price_of("Offset", by), by), by)
