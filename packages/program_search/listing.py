"""Lists expressions level by level, shortest first, on all inputs at once. One is kept for each value."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np

from program_search import limits, prices
from program_search.arrays import colour_counts
from program_search.expressions import COLOUR_CONSTANTS, call, choice
from program_search.language import Primitive
from program_search.nodes import KINDS, Node, Nodes
from program_search.values import MAX_SIDE

_PLANE, _ORIGINAL = KINDS["Plane"], KINDS["Original"]
_OBJECT_BYTES = 64


@dataclass(frozen=True, eq=False)
class Offer:
    """An operation at this listing's price. Kinds are numbers, and each set of choices is a further kind."""

    operation: Primitive
    kind: int
    bits: int
    work: int
    nesting: int
    discount: int
    parameters: tuple[int, ...]


class Listing:
    """What is listed from `root`, and at what prices. A subclass does the listing."""

    def __init__(
        self,
        primitives: tuple[Primitive, ...],
        root: Node,
        sizes: Sequence[Node],
        first_colours: Collection[int] = (),
    ) -> None:
        """`first_colours` are tried before the other colours."""
        self.root, self.examples = root, len(root.values)
        self.work = self.tried = self.level = 0
        shapes = [*root.shapes, *(value for size in sizes for value in size.values)]
        self.longest = min(MAX_SIDE, max(limits.USUAL_SIDE, *map(max, shapes)))
        self.offers, choices = _offers(primitives, all(tuple(size.values) != root.shapes for size in sizes))
        self.leaves = [
            (_ORIGINAL, 0, root),
            *((KINDS["Size"], rank, size) for rank, size in enumerate(sizes)),
        ]
        """Each with its kind and its level."""
        counts = np.array([colour_counts(plane) > 0 for plane in root.values]).sum(0).tolist()
        for colour, constant in enumerate(COLOUR_CONSTANTS):
            if counts[colour] or not colour:
                level = constant.bits + prices.RARE_COLOUR * (counts[colour] < self.examples)
                level = prices.LOST_COLOUR if colour in first_colours else level
                self.leaves.append((KINDS["Colour"], level, Node(constant, [colour] * self.examples)))
        self.leaves += _words(choices, self.examples)

    def run(self, budget: int) -> None:
        """Goes on until it has done so much work in all, or has reached its limit of memory."""
        raise NotImplementedError

    @property
    def nodes(self) -> Nodes:
        """The root, and then all that is listed, in the order in which it was found."""
        raise NotImplementedError


@cache
def _offers(primitives: tuple[Primitive, ...], resizing: bool) -> tuple[list[Offer], tuple[Any, ...]]:
    choices = tuple(dict.fromkeys(slot.choices for each in primitives for slot in each.slots if slot.choices))
    offers = []
    for each in sorted(primitives, key=lambda each: each.work):
        kind, takes = each.results[0], [slot.kinds[0] for slot in each.slots]
        if resizing:
            is_off_topic = kind == "Plane" and not each.resizes and each.bits > 1
        else:
            is_off_topic = each.resizes or kind == "Count" or "Numbers" in takes
        is_part = kind == "Plane" and (each.selects or (each.resizes and resizing))
        parameters = tuple(
            len(KINDS) + choices.index(slot.choices) if slot.choices else KINDS[slot.kinds[0]]
            for slot in each.slots
        )
        bits, work = each.bits + prices.OFF_TOPIC * is_off_topic, each.work + limits.CALL_SHARE
        offers.append(
            Offer(each, KINDS[kind], bits, work, prices.NESTING[kind], prices.PART * is_part, parameters)
        )
    return offers, choices


@cache
def _words(choices: tuple[Any, ...], examples: int) -> list[tuple[int, int, Node]]:
    constants = (
        (kind, choice(word, words)) for kind, words in enumerate(choices, len(KINDS)) for word in words
    )
    return [(kind, each.bits, Node(each, [each.value] * examples)) for kind, each in constants]


def values_of(operation: Primitive, arguments: Sequence[Node]) -> list[Any]:
    """On each example, up to the first that it makes no sense of. An empty grid is no value."""
    values = []
    for each in zip(*(argument.values for argument in arguments), strict=True):
        if (value := operation.function(*each)) is None or not getattr(value, "size", 1):
            break
        values.append(value)
    return values


class PlainListing(Listing):
    """In NumPy, for an install without a compiler."""

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self._found, self._seen, self._bytes = [self.root], set[int](), 0
        self._levels: dict[tuple[int, int], list[Node]] = defaultdict(list)
        for kind, level, leaf in self.leaves:
            self._levels[kind, level].append(leaf)
        self._is_new(self.root)
        self._calls = _every_call(self.offers, self._levels)

    def run(self, budget: int) -> None:
        while (
            self.work < budget
            and self._bytes < limits.LISTING_BYTES
            and (next_call := next(self._calls, None))
        ):
            self.level, offer, arguments = next_call
            self._try(offer, arguments)

    @property
    def nodes(self) -> Nodes:
        return Nodes.of(self._found)

    def _try(self, offer: Offer, arguments: tuple[Node, ...]) -> None:
        work = limits.CALL + offer.work * (max(each.load for each in arguments) or self.root.load) // 16
        self.work += limits.LOOK
        if work > limits.COSTLIEST_CALL or len({each.shapes for each in arguments if each.shapes}) > 1:
            return
        self.tried += 1
        if len(values := values_of(offer.operation, arguments)) < self.examples:
            self.work += work * (len(values) + 1) // (2 * self.examples)
            return
        self.work += work
        nested = (
            each
            for kind, each in zip(offer.parameters, arguments, strict=True)
            if kind == _PLANE and each is not self.root
        )
        bits = (
            offer.bits
            + sum(offer.nesting - each.discount for each in nested)
            + sum(each.expression.bits for each in arguments)
        )
        node = Node(
            call(offer.operation, *(each.expression for each in arguments), bits=bits), values, offer.discount
        )
        if max(map(max, node.shapes), default=0) <= self.longest and self._is_new(node):
            self._found.append(node)
            self._levels[offer.kind, self.level - offer.discount].append(node)

    def _is_new(self, node: Node) -> bool:
        objects = node.values if node.expression.kind == "Objects" else []
        data = b"".join([node.row.tobytes(), *(each.plane.tobytes() for each in objects)])
        if (key := hash((node.expression.kind, node.shapes, data))) in self._seen:
            return False
        self._seen.add(key)
        self._bytes += limits.NODE_BYTES + len(data) + _OBJECT_BYTES * sum(each.count for each in objects)
        return True


def _every_call(
    offers: Sequence[Offer], levels: dict[tuple[int, int], list[Node]]
) -> Iterator[tuple[int, Offer, tuple[Node, ...]]]:
    def choices(kinds: Sequence[int], bits: int, nesting: int) -> Iterator[tuple[Node, ...]]:
        """Every choice of arguments that has just so many bits. The first argument changes fastest."""
        for spent in range(0 if kinds[1:] else max(bits, 0), bits + 1):
            shelf = (
                (kinds[0], spent)
                if kinds[0] != _PLANE
                else (_PLANE, spent - nesting)
                if spent
                else (_ORIGINAL, 0)
            )
            if firsts := levels.get(shelf):
                for rest in choices(kinds[1:], bits - spent, nesting) if kinds[1:] else [()]:
                    yield from ((first, *rest) for first in firsts)

    for level in range(1, limits.LAST_LEVEL + 1):
        for offer in offers:
            yield from (
                (level, offer, each) for each in choices(offer.parameters, level - offer.bits, offer.nesting)
            )
