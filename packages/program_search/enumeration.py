"""Lists expressions, shortest first, on all inputs at once. One is kept for each distinct value."""

import math
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from program_search.arrays import colour_counts
from program_search.expressions import COLOUR_CONSTANTS, Call, Constant, Expression, Variable
from program_search.language import Parameter, Primitive
from program_search.values import MAX_SIDE

Shapes = tuple[tuple[int, ...], ...]

NESTING = {"Plane": 4, "Numbers": 5, "Objects": 7, "Mask": 8, "Colour": 8, "Count": 7}
"""Further bits for making each kind from a plane other than the original."""
PART = 3
"""So many fewer if that plane is a selection, or has a new size in a task that calls for one."""
OFF_TOPIC = 3
"""Further bits for a step that suits tasks which change size in a task that keeps it, or the reverse."""
MAX_BITS = 40
MAX_BYTES, NODE_BYTES = 200 << 20, 600
"""The most that one enumeration holds, and what one value of a node takes besides its cells."""


@dataclass(frozen=True)
class Language:
    primitives: Sequence[Primitive]
    costliest: int
    """A step that would take more work than this is passed over."""
    bulkiest: float = math.inf
    """A node that would hold more bytes than this is dropped."""


@dataclass(slots=True, eq=False)
class Node:
    """An expression and its value on each input."""

    expression: Expression
    values: Sequence[Any]
    shapes: Shapes = ()
    load: int = 0
    """The work of a call on it, in sixteenths of the primitive's own."""
    discount: int = 0
    """Bits off for a primitive that takes it."""

    @classmethod
    def of_arrays(cls, expression: Expression, arrays: Sequence[np.ndarray]) -> "Node":
        load = sum(16 + array.size // 32 for array in arrays)
        return cls(expression, arrays, tuple(array.shape for array in arrays), load)


Levels = dict[tuple[Parameter, int], list[Node]]
"""The nodes of each kind, by the bits at which they are offered as arguments."""


class Enumeration:
    """`nodes` has the nodes of each kind, shortest first."""

    def __init__(
        self,
        language: Language,
        root: Variable,
        planes: Sequence[np.ndarray],
        sizes: Sequence[Node],
        first_colours: Collection[int] = (),
    ) -> None:
        """`first_colours` are tried before the other colours."""
        self.root = Node.of_arrays(root, planes)
        self.nodes: dict[str, list[Node]] = defaultdict(list, Plane=[self.root])
        self.work = 0
        self._resizing = all(tuple(size.values) != self.root.shapes for size in sizes)
        shapes = [*self.root.shapes, *(value for size in sizes for value in size.values)]
        self._longest = min(MAX_SIDE, max(30, *map(max, shapes)))
        self._language, self._bytes = language, 0
        self._seen = {hash(("Plane", self.root.shapes, *(plane.tobytes() for plane in planes)))}
        self._levels: Levels = defaultdict(list)
        self._levels["Original", 0] = [self.root]
        for rank, size in enumerate(sizes):
            self._levels["Size", rank].append(size)
        counts = np.array([colour_counts(plane) > 0 for plane in planes]).sum(0).tolist()
        for colour, constant in enumerate(COLOUR_CONSTANTS):
            if counts[colour] or not colour:
                level = 1 if colour in first_colours else constant.bits + 2 * (counts[colour] < len(planes))
                self._levels["Colour", level].append(self._constant(constant))
        primitives = sorted(language.primitives, key=lambda primitive: primitive.work)
        for choices in {each for p in primitives for each in p.signature[0] if isinstance(each, tuple)}:
            bits = (len(choices) - 1).bit_length()
            self._levels[choices, bits] = [self._constant(Constant(choice, bits)) for choice in choices]
        prices = {each: each.bits + OFF_TOPIC * self._is_off_topic(each) for each in primitives}
        self._steps = _every_step(prices, self._levels)

    def run(self, budget: int) -> int:
        """Goes on until it has done so much work in all. Gives the work of this call."""
        before = self.work
        while self.work < budget and self._bytes < MAX_BYTES and (step := next(self._steps, None)):
            self._try(*step)
        return self.work - before

    def _is_off_topic(self, primitive: Primitive) -> bool:
        parameters, kind = primitive.signature
        if self._resizing:
            return kind == "Plane" and not primitive.resizes and primitive.bits > 1
        return primitive.resizes or kind == "Count" or "Numbers" in parameters

    def _constant(self, constant: Constant) -> Node:
        return Node(constant, [constant.value] * len(self.root.values))

    def _try(self, primitive: Primitive, arguments: tuple[Node, ...], bits: int, level: int) -> None:
        parameters, kind = primitive.signature
        load = max((argument.load for argument in arguments), default=0) or self.root.load
        work = 10 + (primitive.work + 3) * load // 16
        self.work += 2
        shapes = {argument.shapes for argument in arguments if argument.shapes}
        if work > self._language.costliest or len(shapes) > 1:
            return
        values: list[Any] = []
        for each in zip(*(argument.values for argument in arguments), strict=True):
            if (value := primitive.function(*each)) is None:
                self.work += work * (len(values) + 1) // (2 * len(self.root.values))
                return
            values.append(value)
        self.work += work
        if (node := self._new_node(kind, values)) is None:
            return
        pairs = zip(parameters, arguments, strict=True)
        bits += sum(NESTING[kind] - a.discount for p, a in pairs if p == "Plane" and a is not self.root)
        expressions = tuple(argument.expression for argument in arguments)
        node.expression = Call(primitive, expressions, bits + sum(each.bits for each in expressions))
        if kind == "Plane" and (primitive.selects or (primitive.resizes and self._resizing)):
            node.discount = PART
        self.nodes[kind].append(node)
        self._levels[kind, level - node.discount].append(node)

    def _new_node(self, kind: str, values: list[Any]) -> Node | None:
        """None if these values were seen before, or are of no use."""
        if kind in ("Colour", "Count"):
            node, key = Node(self.root.expression, values), hash((kind, *values))
        else:
            arrays = [each.labels for each in values] if kind == "Objects" else values
            node = Node.of_arrays(self.root.expression, arrays)
            if node.shapes == self.root.shapes:
                node.shapes = self.root.shapes
            elif not all(min(shape) > 0 and max(shape) <= self._longest for shape in node.shapes):
                return None
            if kind == "Objects":
                node.values, node.load = values, node.load + 2 * sum(each.count for each in values)
                arrays = arrays + [each.plane for each in values]
            key = hash((kind, node.shapes, *(array.tobytes() for array in arrays)))
        self._bytes += 100
        if key in self._seen:
            return None
        self._seen.add(key)
        # Objects come to hold their pieces too.
        held = NODE_BYTES * len(values) + node.load * {"Objects": 600, "Numbers": 128}.get(kind, 32)
        if held > self._language.bulkiest:
            return None
        self._bytes += held
        return node


def _every_step(
    prices: dict[Primitive, int], levels: Levels
) -> Iterator[tuple[Primitive, tuple[Node, ...], int, int]]:
    """Each primitive and its arguments, with its own bits and the level that they reach together."""
    for level in range(1, MAX_BITS):
        for primitive, bits in prices.items():
            parameters, kind = primitive.signature
            for arguments in _arguments(levels, parameters, level - bits, NESTING[kind]):
                yield primitive, arguments, bits, level


def _arguments(
    levels: Levels, kinds: Sequence[Parameter], bits: int, nesting: int
) -> Iterator[tuple[Node, ...]]:
    """Every choice of arguments that has just so many bits."""
    if not kinds:
        yield from [()] if bits == 0 else []
        return
    for spent in range(max(bits, 0) if len(kinds) == 1 else 0, bits + 1):
        if kinds[0] == "Plane":
            firsts = levels.get(("Plane", spent - nesting) if spent else ("Original", 0))
        else:
            firsts = levels.get((kinds[0], spent))
        if firsts:
            for rest in _arguments(levels, kinds[1:], bits - spent, nesting):
                yield from ((first, *rest) for first in firsts)
