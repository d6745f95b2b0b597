"""A listing whose values live in C++. An operation with no native twin is called back in Python."""

import ctypes
import weakref
from functools import cache
from typing import Any

import numpy as np

from program_search import limits, native
from program_search.expressions import Expression, call
from program_search.language import LISTED_ARGUMENTS
from program_search.listing import Listing, Offer, PlainListing, values_of
from program_search.native import Value, array_at
from program_search.nodes import KINDS, ROW, Node, Nodes
from program_search.twins import from_value, to_values, twin_of

_CALLBACK = ctypes.CFUNCTYPE(
    ctypes.c_int64, ctypes.c_int64, ctypes.POINTER(ctypes.c_int32), ctypes.POINTER(Value)
)
_FIELDS = ("kind", "bits", "discount", "shapes", "load", "operation", "arguments", "number")
_NODE = np.dtype([*((name, np.int32) for name in _FIELDS), ("address", np.int64)])
"""As in kernels/listing.cpp."""


def new_listing(*arguments: Any) -> Listing:
    return NativeListing(*arguments) if native.library() else PlainListing(*arguments)


class NativeListing(Listing):
    _library: Any

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self._library = native.library()
        self._made = {number: leaf for number, (_, _, leaf) in enumerate(self.leaves)}
        self._expressions = {number: leaf.expression for number, leaf in self._made.items()}
        self._held: list[Any] = []
        self._error: BaseException | None = None
        in_python = weakref.WeakMethod(self._in_python)  # so that the memory is freed with the listing
        self._callback = _CALLBACK(lambda *given: in_python()(*given))  # type: ignore[misc]
        bounds = self.longest, limits.COSTLIEST_CALL, limits.LISTING_BYTES, limits.LAST_LEVEL
        bounds_and_costs = native.numbers([*bounds, limits.LOOK, limits.CALL, limits.NODE_BYTES])
        self._handle = self._library.new_listing(self.examples, bounds_and_costs, self._callback)
        weakref.finalize(self, self._library.free_listing, self._handle)
        for offer in self.offers:
            self._library.add_operation(self._handle, *_declaration(offer))
        for kind, level, leaf in self.leaves:
            values = (
                _word(leaf)
                if kind >= len(KINDS)
                else to_values(leaf.values, [leaf.expression.kind] * self.examples, self._held)
            )
            self._library.add_leaf(self._handle, kind, level, leaf.expression.bits, values)
        self._report = native.numbers([0] * 7)
        self.run(0)

    def run(self, budget: int) -> None:
        if self._library.run_listing(self._handle, budget, self._report):
            raise self._error or MemoryError()
        self.work, self.tried, self.level = self._report[4:]

    @property
    def nodes(self) -> Nodes:
        nodes, shapes, node_count, shape_count = self._report[:4]
        found = np.delete(array_at(nodes, (node_count,), _NODE), np.s_[1 : len(self.leaves)])
        sides = array_at(shapes, (shape_count,), np.int32).reshape(-1, self.examples, 3)[..., :2].tolist()
        known = [*(tuple(map(tuple, each)) for each in sides), ()]
        rows = np.empty(len(found), ROW)
        for name in ("kind", "bits", "address", "discount", "number"):
            rows[name] = found[name]
        rows["shapes"], rows["owner"] = np.array(list(map(hash, known)))[found["shapes"]], id(self)
        return Nodes(rows, {id(self): self._node}, {hash(each): each for each in known})

    def _node(self, number: int) -> Node:
        if number not in self._made:
            if len(self._made) > limits.REMEMBERED:
                self._made = {n: leaf for n, (_, _, leaf) in enumerate(self.leaves)}
            record, _, values = self._read(number)
            kind = LISTED_ARGUMENTS[record["kind"]]
            self._made[number] = Node(
                self._expression(number), [from_value(each, kind) for each in values], int(record["discount"])
            )
        return self._made[number]

    def _expression(self, number: int) -> Expression:
        if number not in self._expressions:
            record, arguments, _ = self._read(number)
            operation = self.offers[record["operation"]].operation
            parts = map(self._expression, arguments[: len(operation.slots)])
            self._expressions[number] = call(operation, *parts, bits=int(record["bits"]))
        return self._expressions[number]

    def _read(self, number: int) -> tuple[Any, Any, Any]:
        record, values = np.empty(1, _NODE), (Value * self.examples)()
        arguments = self._library.read_node(self._handle, number, record.ctypes.data, values)
        return record[0], arguments, values

    def _in_python(self, offer: int, arguments: Any, results: Any) -> int:
        try:
            operation, self._held = self.offers[offer].operation, []
            values = values_of(operation, [self._node(n) for n in arguments[: len(operation.slots)]])
            for example, value in enumerate(to_values(values, operation.results * len(values), self._held)):
                results[example] = value
            return len(values)
        except BaseException as error:  # ctypes would only print it
            self._error = error
            return -1


@cache
def _word(leaf: Node) -> Any:
    return to_values(leaf.values, ["Choice"] * len(leaf.values), [])


@cache
def _declaration(offer: Offer) -> tuple[int | None, bytes, int]:
    row = [offer.kind, offer.bits, offer.work, offer.nesting, offer.discount, *offer.parameters]
    return twin_of(offer.operation), np.array(row, np.int32).tobytes(), len(row)
