"""Gathers all that a rule may test, and all that it may paint, as bit sets over the demonstrations' cells."""

from collections.abc import Iterator
from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property
from itertools import starmap
from typing import Any, NamedTuple

import numpy as np

from program_search import limits, native, prices
from program_search.expressions import number
from program_search.native import array_at
from program_search.nodes import Node, Nodes
from program_search.values import NONE

Test = IntEnum("Test", "COLOUR TRUE END NUMBER AT_LEAST COUNT MULTIPLE AFTER_MULTIPLE", start=0)
"""What a subject is compared with: one of the `colours`, nothing, its highest or lowest number, and so on."""
END_BITS = prices.EXTREME + prices.REUSE
MULTIPLES = {2: prices.EVEN, 3: prices.THIRD}


@dataclass(frozen=True)
class Request:
    subjects: Nodes
    """Shortest first. They are taken until the table is full."""
    colours: Nodes
    counts: Nodes
    lengths: list[int]
    """The cells of each example. A row has one example after another, and the tests come last."""
    target: np.ndarray
    erases: bool
    """Whether some cell must turn black. If not, a plane's black cells aren't worth painting."""

    @cached_property
    def capacity(self) -> int:
        return limits.TABLE_BYTES // (sum(self.lengths) // 4 + limits.CONDITION_BYTES)


class Gathered(NamedTuple):
    """Of conditions that agree everywhere, on the test inputs too, the shortest is kept."""

    masks: np.ndarray
    hits: np.ndarray
    misses: np.ndarray
    """For each source of colour, the cells that it would paint rightly, and wrongly."""
    conditions: np.ndarray
    """For each mask, its subject, test, operand and bits."""
    sources: np.ndarray
    """For each, twice its subject, and one more if its black cells are painted too."""
    subjects: int
    comparisons: int
    operands: int


def gather(request: Request) -> Gathered:
    if not (library := native.library()):
        return _plain_gather(request)
    parts = request.subjects, request.colours, request.counts
    arrays = [np.stack([each.rows[name] for name in ("kind", "bits", "address")], 1) for each in parts]
    arrays += [np.array(request.lengths, np.int64), _NUMBER_BITS, request.target]
    sizes = [*map(len, parts), len(request.lengths), len(request.target), request.erases, request.capacity]
    settings = [limits.VALUES, limits.LEAST_CODE, END_BITS, *MULTIPLES.values()]
    given, report = (
        native.numbers([*(each.ctypes.data for each in arrays), *sizes, *settings]),
        native.numbers([0] * 10),
    )
    if not (handle := library.gather_conditions(given, report)):
        raise MemoryError
    try:
        words, (conditions, sources) = -(-len(request.target) // 64), report[5:7]
        shapes = [(conditions, words), (sources, words), (sources, words), (conditions, 4), (sources,)]
        return Gathered._make([*starmap(array_at, zip(report, shapes, "QQQii", strict=False)), *report[7:]])
    finally:
        library.free_conditions(handle)


_NUMBER_BITS = np.array([number((1 << digits) - 1).bits for digits in range(33)], np.int64)


def pack(cells: np.ndarray) -> np.ndarray:
    """Booleans as bit sets of 64-bit words, along the last axis."""
    padded = np.zeros((*cells.shape[:-1], -(-cells.shape[-1] // 64) * 64), bool)
    padded[..., : cells.shape[-1]] = cells
    return np.packbits(padded, -1, "little").view("<u8")


def _plain_gather(request: Request) -> Gathered:
    def row_of(node: Node) -> np.ndarray:
        return node.row if node.shapes else node.row.repeat(request.lengths)

    shown, masks, sources, counts = len(request.target), dict[bytes, Any](), dict[bytes, int](), [0, 0, 0]
    roles = {
        test: [(n, each.expression.bits, row_of(each)) for n, each in enumerate(nodes)]
        for test, nodes in ((Test.COLOUR, request.colours), (Test.COUNT, request.counts))
    }
    for place, node in enumerate(request.subjects):
        if len(masks) + 2 * len(sources) > request.capacity:
            break
        row, kind = row_of(node), node.expression.kind
        for opaque in {"Plane": range(1 + request.erases), "Colour": [1]}.get(kind, ()):
            painted, right = (row[:shown] != 0) | bool(opaque), row[:shown] == request.target
            sources.setdefault(
                pack(np.array([painted & right, painted & ~right])).tobytes(), 2 * place + opaque
            )
        counts[0] += 1
        for test, operands in _comparisons(kind, row, roles, request):
            counts[1:] = counts[1] + 1, counts[2] + len(operands)
            for operand, operand_bits, cells in operands:
                key, bits = pack(cells).tobytes(), node.expression.bits + operand_bits
                if key not in masks or bits < masks[key][-1]:
                    masks[key] = place, test, operand, bits
    words = -(-shown // 64)
    both = np.frombuffer(b"".join(sources), "<u8").reshape(-1, 2, words)
    cut = np.frombuffer(b"".join(masks), "<u8").reshape(len(masks), -1)[:, :words]
    rows = np.array(list(masks.values())), np.array(list(sources.values()))
    return Gathered(cut.copy(), both[:, 0].copy(), both[:, 1].copy(), *rows, *counts)


def _comparisons(kind: str, row: np.ndarray, roles: Any, request: Request) -> Iterator[tuple[int, list[Any]]]:
    """Each test, with the number, the bits and the cells of each of its operands."""

    def equal_to(test: int) -> tuple[int, list[Any]]:
        return test, [(n, bits, row == other) for n, bits, other in roles[test]]

    if kind not in ("Numbers", "Count"):
        yield (Test.TRUE, [(0, 0, row)]) if kind == "Mask" else equal_to(Test.COLOUR)
        return
    if kind == "Numbers":
        starts = np.cumsum([0, *request.lengths[:-1]])
        least = np.minimum.reduceat(row.astype(np.uint32), starts).astype(
            np.int32
        )  # NONE is then the highest
        ends = np.maximum([np.maximum.reduceat(row, starts), least], 0).repeat(request.lengths, 1)
        yield Test.END, [(n, END_BITS, row == end) for n, end in enumerate(ends)]
    values = [each for each in np.unique(row[: len(request.target)]).tolist() if each != NONE][
        : limits.VALUES
    ]
    yield Test.NUMBER, [(each, number(each).bits, row == each) for each in values]
    if values and values[-1] < limits.LEAST_CODE:
        yield Test.AT_LEAST, [(each, number(each).bits, row >= each) for each in values]
        if kind == "Numbers" and roles[Test.COUNT]:
            yield equal_to(Test.COUNT)
        if len(values) > 2:
            yield Test.MULTIPLE, [(step, bits, row % step == 0) for step, bits in MULTIPLES.items()]
            yield Test.AFTER_MULTIPLE, [(3, MULTIPLES[3], row % 3 == 1)]
