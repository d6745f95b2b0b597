"""Expressions with their values on all of a task's inputs, one at a time and in bulk."""

import ctypes
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from program_search.expressions import Expression
from program_search.language import LISTED_ARGUMENTS
from program_search.twins import DTYPES

Shapes = tuple[tuple[int, ...], ...]
KINDS = {kind: number for number, kind in enumerate(LISTED_ARGUMENTS)}
ROW = np.dtype(
    [(name, np.int64) for name in ("kind", "bits", "address", "discount", "shapes", "owner", "number")]
)


@dataclass(eq=False)
class Node:
    expression: Expression
    values: Sequence[Any]
    discount: int = 0
    """Bits off for an operation that takes it."""

    @cached_property
    def arrays(self) -> list[np.ndarray]:
        arrays = (getattr(each, "labels", each) for each in self.values)
        return [each for each in arrays if isinstance(each, np.ndarray)]

    @cached_property
    def shapes(self) -> Shapes:
        return tuple(array.shape for array in self.arrays)

    @cached_property
    def load(self) -> int:
        """The work of a call on it, in sixteenths of the operation's own."""
        objects = sum(each.count for each in self.values) if self.expression.kind == "Objects" else 0
        return sum(16 + array.size // 32 for array in self.arrays) + 2 * objects

    @cached_property
    def row(self) -> np.ndarray:
        """All its cells, or its number for each example."""
        parts = self.arrays or [np.array(self.values)]
        return np.concatenate(parts, None).astype(DTYPES.get(self.expression.kind, np.int32))


@dataclass(frozen=True)
class Nodes:
    """A row for each node, with the address of its cells. A `Node` is made only when it is asked for."""

    rows: np.ndarray
    owners: Mapping[int, Callable[[int], Node]]
    """They also keep the cells in memory."""
    shapes: Mapping[int, Shapes]
    """By their hash."""

    @classmethod
    def of(cls, nodes: Sequence[Node]) -> "Nodes":
        owner = list(nodes).__getitem__
        rows = [
            (
                KINDS[each.expression.kind],
                each.expression.bits,
                each.row.ctypes.data,
                each.discount,
                hash(each.shapes),
                id(owner),
                n,
            )
            for n, each in enumerate(nodes)
        ]
        return cls(
            np.array(rows, ROW), {id(owner): owner}, {hash(each.shapes): each.shapes for each in nodes}
        )

    def __len__(self) -> int:
        return len(self.rows)

    def __iter__(self) -> Iterator[Node]:
        return map(self.node, range(len(self)))

    def __getitem__(self, chosen: slice | np.ndarray) -> "Nodes":
        return Nodes(self.rows[chosen], self.owners, self.shapes)

    def __add__(self, other: "Nodes") -> "Nodes":
        return Nodes(
            np.concatenate([self.rows, other.rows]),
            {**self.owners, **other.owners},
            {**self.shapes, **other.shapes},
        )

    def node(self, place: int) -> Node:
        return self.owners[self.rows["owner"][place]](int(self.rows["number"][place]))

    def of_kind(self, kind: str) -> "Nodes":
        return self[self.rows["kind"] == KINDS[kind]]

    def with_shapes(self, is_wanted: Callable[[Shapes], bool]) -> "Nodes":
        return self[
            np.isin(self.rows["shapes"], [key for key, each in self.shapes.items() if is_wanted(each)])
        ]

    def sorted_by(self, keys: np.ndarray) -> "Nodes":
        return self[np.argsort(keys, kind="stable")]

    def shortest_first(self) -> "Nodes":
        return self.sorted_by(self.rows["bits"])

    def cells(self, count: int, dtype: Any) -> np.ndarray:
        """The first so many of each node's row."""
        size = count * np.dtype(dtype).itemsize
        data = b"".join([ctypes.string_at(address, size) for address in self.rows["address"].tolist()])
        return np.frombuffer(data, dtype).reshape(len(self), count)
