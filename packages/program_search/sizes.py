"""Rules for the output's size: each side is a constant, or follows from a side or a count of the input."""

from collections.abc import Iterable, Iterator, Sequence
from fractions import Fraction
from itertools import product

from program_search.enumeration import Enumeration, Node
from program_search.expressions import Constant, call, number
from program_search.language import primitive
from program_search.values import MAX_SIDE, Count, Plane, Size

KEPT = 3


@primitive(bits=1)
def size_of(plane: Plane) -> Size:
    """The plane's size."""
    return plane.shape[0], plane.shape[1]


@primitive(bits=1)
def size(rows: Count, columns: Count) -> Size | None:
    """So many rows and columns."""
    return (rows, columns) if min(rows, columns) > 0 and max(rows, columns) <= MAX_SIDE else None


@primitive(bits=1)
def height(plane: Plane) -> Count:
    """The number of rows."""
    return plane.shape[0]


@primitive(bits=1)
def width(plane: Plane) -> Count:
    """The number of columns."""
    return plane.shape[1]


@primitive(bits=1)
def times(count: Count, factor: Count | Fraction) -> Count:
    """The product, rounded down."""
    return int(count * factor)


@primitive(bits=1)
def plus(count: Count, more: Count) -> Count:
    """The sum."""
    return count + more


def likely_sizes(found: Enumeration, shapes: Sequence[tuple[int, ...]]) -> list[Node]:
    """The shortest rules that give the outputs' `shapes`. Each gives other sizes for the test inputs."""
    planes = list({node.shapes: node for node in reversed(found.nodes["Plane"])}.values())
    whole = [Node(call(size_of, node.expression), node.shapes) for node in planes]
    sides = [
        Node(call(side, node.expression), [shape[axis] for shape in node.shapes])
        for node in sorted(planes, key=lambda node: node.expression.bits)
        for axis, side in enumerate((height, width))
    ]
    counts = sides + found.nodes["Count"]
    counts += [
        Node(call(times, side.expression, count.expression), list(map(times, side.values, count.values)))
        for side, count in product(sides[:2], counts[:2] + found.nodes["Count"])
    ]
    rows, columns = (_shortest(_sides(counts, [shape[axis] for shape in shapes])) for axis in (0, 1))
    pairs = [
        Node(call(size, down.expression, across.expression), list(map(size, down.values, across.values)))
        for down, across in product(rows, columns)
    ]
    return _shortest(
        node
        for node in whole + pairs
        if all(node.values) and list(node.values[: len(shapes)]) == list(shapes)
    )


def _sides(counts: list[Node], lengths: list[int]) -> Iterator[Node]:
    """Every rule of the form factor × count + constant that gives these lengths."""
    if len(set(lengths)) == 1:
        yield Node(Constant(lengths[0], 3), lengths[:1] * len(counts[0].values))
    for count in counts:
        ratio = Fraction(lengths[0], count.values[0] or 1).as_integer_ratio()
        for top, bottom in dict.fromkeys([(1, 1), ratio, (2, 1), (3, 1), (1, 2), (1, 3)]):
            if max(top, bottom) > 5 or len({value % bottom for value in count.values[: len(lengths)]}) > 1:
                continue
            values = [value * top // bottom for value in count.values]
            more = lengths[0] - values[0]
            if abs(more) <= 4 and [value + more for value in values[: len(lengths)]] == lengths:
                factor = Constant(Fraction(top, bottom), 2 + 3 * (min(top, bottom) > 1))
                rule = count.expression if top == bottom else call(times, count.expression, factor)
                yield Node(call(plus, rule, number(more)) if more else rule, [v + more for v in values])


def _shortest(nodes: Iterable[Node]) -> list[Node]:
    distinct: dict[tuple[object, ...], Node] = {}
    for node in sorted(nodes, key=lambda node: node.expression.bits):
        distinct.setdefault(tuple(node.values), node)
    best = list(distinct.values())[:KEPT]
    return [node for node in best if node.expression.bits <= best[0].expression.bits + 6]
