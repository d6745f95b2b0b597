"""A fibre is the rows of a tensor that differ only on one axis. One launch takes an axis of every tensor."""

from dataclasses import dataclass

import numpy as np
import triton.language as tl
from torch import Tensor
from triton import cdiv

from compressarc.architecture import AXES, TENSORS
from compressarc.gpu.launching import Block, Pointer, inline
from compressarc.gpu.plan import Plan

FIBRES = tl.constexpr(64)


@inline
def some_fibres(table: Pointer, count: int) -> tuple[Block, Block, Block, Block]:
    """This program's: each one's first row, stride and row in the smaller tensor, and whether it exists."""
    fibre = tl.program_id(0) * FIBRES + tl.arange(0, FIBRES)[:, None]
    live, entry = fibre < count, table + 3 * fibre
    return (
        tl.load(entry, live, other=0),
        tl.load(entry + 1, live, other=0),
        tl.load(entry + 2, live, other=-1),
        live,
    )


@dataclass(frozen=True)
class Fibres:
    table: Tensor
    length: int

    @property
    def programs(self) -> int:
        return cdiv(len(self.table), FIBRES.value)

    @classmethod
    def along(cls, plan: Plan, axis: str) -> "Fibres":
        """A fibre's smaller tensor is its own without that axis. Where there is none, that row is -1."""
        if (cls, axis) not in plan.made:
            dim, tables = AXES.index(axis), []
            for s in (s for s in TENSORS if axis in s):
                rows, smaller = plan.numbered(s), s.replace(axis, "")
                if smaller in TENSORS or axis != "e":  # no softmax is over the examples
                    first, stride = rows.take(0, dim).ravel(), np.prod(rows.shape[dim + 1 :], dtype=int)
                    target = plan.numbered(smaller).ravel() if smaller in TENSORS else -1
                    tables.append(np.stack(np.broadcast_arrays(first, stride, target), 1))
            plan.made[cls, axis] = cls(plan.put(np.concatenate(tables)), plan.puzzle.lengths[axis])
        return plan.made[cls, axis]
