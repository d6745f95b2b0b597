"""A fibre is the rows of a tensor that differ only on one axis. One launch takes an axis of every tensor."""

from collections.abc import Iterable

import numpy as np
import triton.language as tl
from triton import cdiv

from compressarc.architecture import AXES
from compressarc.gpu.launching import Block, Pointer, inline
from compressarc.gpu.plan import Plan
from compressarc.gpu.tiles import read

FIBRES = tl.constexpr(64)


@inline
def some_fibres(table: Pointer, count: int) -> tuple[Block, Block, Block, Block]:
    """This program's: each one's first row, its stride, the row of its total, and whether it exists."""
    fibre = tl.program_id(0) * FIBRES + tl.arange(0, FIBRES)[:, None]
    live, entry = fibre < count, 3 * fibre
    return read(table, entry, live), read(table, entry + 1, live), read(table, entry + 2, live), live


class Fibres:
    def __init__(self, plan: Plan, axis: str, ends: Iterable[tuple[np.ndarray, np.ndarray]]) -> None:
        """`ends` are the rows of some tensors, each with those of its totals. Both have all five axes."""
        dim, length, tables = AXES.index(axis), plan.puzzle.lengths[axis], []
        for rows, totals in ends:
            first, second = (rows.take(place % length, dim).ravel() for place in (0, 1))
            tables.append(np.stack([first, second - first, totals.ravel()], 1))
        table = np.concatenate(tables)
        table = table[table[:, 0].argsort(kind="stable")]  # so that neighbouring threads read neighbours
        self.arguments = cdiv(len(table), FIBRES.value), plan.put(table), len(table), length
        """A launch's grid, and then its kernel's `table`, `count` and `length`."""
