"""Rules for the output's size: each side is a constant, or follows from a side or a count of the input."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from fractions import Fraction
from itertools import product

import numpy as np

from program_search import limits, prices
from program_search.expressions import Constant, Expression, call, number
from program_search.literals import price_of
from program_search.nodes import Node, Nodes
from program_search.primitives.sizes import height, plus, size, size_of, times, width

_USUAL = [Fraction(*each) for each in ((1, 1), (2, 1), (3, 1), (1, 2), (1, 3))]
"""Factors that may be followed by a sum. Any other must give the side by itself."""
_FACTORS = list(
    dict.fromkeys(
        [*_USUAL, *(Fraction(*each) for each in product(range(1, limits.LARGEST_FACTOR + 1), repeat=2))]
    )
)


def likely_sizes(nodes: Nodes, shapes: Sequence[tuple[int, ...]]) -> list[Node]:
    """The shortest rules that give the outputs' `shapes`. Each gives other sizes for the test inputs."""
    planes, counts = nodes.of_kind("Plane"), nodes.of_kind("Count")
    planes = planes[np.sort(np.unique(planes.rows["shapes"], return_index=True)[1])].shortest_first()
    sides = np.array([planes.shapes[key] for key in planes.rows["shapes"].tolist()])
    values = np.concatenate(
        [sides.swapaxes(1, 2).reshape(-1, sides.shape[1]), counts.cells(sides.shape[1], np.int32)]
    )
    bits = np.append(planes.rows["bits"].repeat(2) + height.bits, counts.rows["bits"])
    factors = np.r_[:2, 2 * len(planes) : len(values)]

    def expression(n: int) -> Expression:
        """Of each side of each plane, each count, and then the input's sides times those counts."""
        if n >= len(bits):
            side, factor = divmod(n - len(bits), len(factors))
            return call(times, expression(side), expression(int(factors[factor])))
        if n < 2 * len(planes):
            return call((height, width)[n % 2], planes.node(n // 2).expression)
        return counts.node(n - 2 * len(planes)).expression

    all_values = np.concatenate([values, *(side * values[factors] for side in values[:2])])
    all_bits = np.concatenate([bits, *(times.bits + side + bits[factors] for side in bits[:2])])
    rows, columns = (
        _shortest(_sides(all_values, all_bits, expression, lengths)) for lengths in np.transpose(shapes)
    )
    fitting = planes.with_shapes(lambda each: each[: len(shapes)] == tuple(shapes))[: limits.SIZES]
    whole = [Node(call(size_of, node.expression), node.shapes) for node in fitting]
    pairs = [
        Node(call(size, down.expression, across.expression), list(map(size, down.values, across.values)))
        for down, across in product(rows, columns)
    ]
    return _shortest(node for node in whole + pairs if all(node.values))


def _sides(
    values: np.ndarray, bits: np.ndarray, expression: Callable[[int], Expression], lengths: np.ndarray
) -> Iterator[Node]:
    """The shortest rules of the form factor × count + constant that give these lengths."""
    if len(set(lengths)) == 1:
        yield Node(Constant("Count", prices.FIXED_SIDE, int(lengths[0])), [int(lengths[0])] * values.shape[1])
    shown, found = values[:, : len(lengths)], []
    # A count that rises and falls unlike the lengths can't give them, whatever the factor.
    possible = np.flatnonzero((np.sign(shown - shown[:, :1]) == np.sign(lengths - lengths[0])).all(1))
    for factor in _FACTORS if len(possible) else ():
        (top, bottom), counts = factor.as_integer_ratio(), shown[possible]
        more = lengths - counts * top // bottom
        fits = (np.ptp(more, axis=1) == 0) & (np.ptp(counts % bottom, axis=1) == 0)
        fits &= (
            abs(more[:, 0]) <= limits.LARGEST_MARGIN
            if factor in _USUAL
            else counts[:, 0] * top == lengths[0] * bottom
        )
        extra = (factor != 1) * (times.bits + price_of("Fraction", factor))
        for n, margin in zip(possible[fits].tolist(), more[fits, 0].tolist(), strict=True):
            found.append(
                (bits[n] + extra + bool(margin) * (plus.bits + number(margin).bits), n, factor, margin)
            )
    for _, n, factor, margin in sorted(found, key=lambda each: each[:2])[: limits.SIZE_RULES]:
        rule = (
            expression(n)
            if factor == 1
            else call(times, expression(n), Constant("Fraction", price_of("Fraction", factor), factor))
        )
        yield Node(
            call(plus, rule, number(margin)) if margin else rule,
            [int(each * factor) + margin for each in values[n].tolist()],
        )


def _shortest(nodes: Iterable[Node]) -> list[Node]:
    distinct: dict[tuple[object, ...], Node] = {}
    for node in sorted(nodes, key=lambda node: node.expression.bits):
        distinct.setdefault(tuple(node.values), node)
    best = list(distinct.values())[: limits.SIZES]
    return [node for node in best if node.expression.bits <= best[0].expression.bits + limits.SIZE_SLACK]
