"""The decoder's weights as 16 × 16 matrices, so that one kernel serves tensors of every width.

A pass begins by filling them from theta. Its backward pass ends by adding up the tiles' shares of their
gradients, and then the entries that came from one parameter.
"""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import torch
import triton.language as tl
from torch import Tensor
from triton import cdiv

from compressarc.architecture import TENSORS
from compressarc.gpu.launching import Chain, Kernel, Pointer
from compressarc.gpu.plan import Plan, Tiles
from compressarc.gpu.tiles import LANES, MATRIX, field, lanes

NONE = -1
"""The place in theta of an entry that is always zero."""

_ENTRIES = tl.constexpr(2048)
_PARAMETERS = tl.constexpr(256)
_SHARES = tl.constexpr(16)


@Kernel
def fill_matrices(theta: Pointer, places: Pointer, scales: Pointer, matrices: Pointer, size: int) -> None:
    at = tl.program_id(0) * _ENTRIES + tl.arange(0, _ENTRIES)
    place = tl.load(places + at, at < size, other=-1)
    values = tl.load(theta + place, place >= 0, other=0) * tl.load(scales + at, at < size, other=0)
    tl.store(matrices + at, values, at < size)


@Kernel
def sum_shares(spans: Pointer, shares: Pointer, scales: Pointer, d_matrices: Pointer) -> None:
    first, count, entries = field(spans, 0).to(tl.int64), field(spans, 1), tl.arange(0, MATRIX)
    total = tl.full((_SHARES, MATRIX), 0, tl.float32)
    for done in range(0, count, _SHARES):
        share = done + tl.arange(0, _SHARES)[:, None]
        total += tl.load(shares + (first + share) * MATRIX + entries[None, :], share < count, other=0)
    at = field(spans, 2) * MATRIX + entries
    tl.store(d_matrices + at, tl.sum(total, 0) * tl.load(scales + at))


@Kernel
def sum_entries(d_matrices: Pointer, entries: Pointer, places: Pointer, d_theta: Pointer, size: int) -> None:
    parameter = tl.program_id(0) * _PARAMETERS + tl.arange(0, _PARAMETERS)
    live = parameter < size
    entry = tl.load(entries + parameter[:, None] * LANES + lanes(), live[:, None], other=-1)
    gradient = tl.sum(tl.load(d_matrices + entry, entry >= 0, other=0), 1)
    tl.store(d_theta + tl.load(places + parameter, live, other=0), gradient, live)


@dataclass(frozen=True)
class Role:
    weights: Tensor
    """By block and tensor."""
    shares: Tensor
    """Of their gradients, by block and tile."""


class Matrices:
    """A role's tensors are empty until `chain` has given out the memory."""

    def __init__(self, plan: Plan) -> None:
        self._plan = plan
        self._roles: list[tuple[Role, int, int]] = []
        self._places: list[np.ndarray] = []
        self._scales: list[np.ndarray] = []
        self._spans: list[tuple[int, int, int]] = []

    def add(self, tiles: Tiles, places: Mapping[str, np.ndarray], scale: np.ndarray | float = 1.0) -> Role:
        """Each tensor has one matrix of places in theta, or a stack of them: its blocks."""
        stacks = {s: each.reshape(-1, *each.shape[-2:]) for s, each in places.items()}
        blocks = max(map(len, stacks.values()), default=1)
        padded = np.full((blocks, len(TENSORS), LANES.value, LANES.value), NONE)
        matrices, shares = (sum(role[n] for role in self._roles) for n in (1, 2))  # type: ignore[misc]
        for s, stack in stacks.items():
            padded[: len(stack), TENSORS.index(s), : stack.shape[1], : stack.shape[2]] = stack
            for block in range(len(stack)):
                first = shares + block * len(tiles) + tiles.spans[s].start
                self._spans.append(
                    (first, len(tiles.spans[s]), matrices + block * len(TENSORS) + TENSORS.index(s))
                )
        self._places.append(padded.ravel())
        self._scales.append(np.broadcast_to(scale, padded.swapaxes(0, 1).shape).swapaxes(0, 1).ravel())
        role = Role(self._plan.zeros(0), self._plan.zeros(0))
        self._roles.append((role, blocks * len(TENSORS), blocks * len(tiles)))
        return role

    def chain(self) -> Chain:
        plan, places = self._plan, np.concatenate(self._places)
        roles, matrix_counts, share_counts = zip(*self._roles, strict=True)
        matrices, shares = (plan.zeros(sum(counts), MATRIX.value) for counts in (matrix_counts, share_counts))
        for role, *pieces in zip(
            roles, matrices.split(matrix_counts), shares.split(share_counts), strict=True
        ):
            role.weights.set_(pieces[0])
            role.shares.set_(pieces[1])

        scales, d_matrices = plan.put(np.concatenate(self._scales)), torch.zeros_like(matrices)
        parameters, entries = map(plan.put, _entries_of_each(places))
        size, count = len(places), len(parameters)
        return Chain(
            [fill_matrices(cdiv(size, _ENTRIES.value), plan.theta, plan.put(places), scales, matrices, size)],
            [
                sum_shares(len(self._spans), plan.table(self._spans), shares, scales, d_matrices),
                sum_entries(
                    cdiv(count, _PARAMETERS.value), d_matrices, entries, parameters, plan.d_theta, count
                ),
            ],
        )


def _entries_of_each(places: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The parameters that fill any entry, and a row for each with those entries."""
    used = np.flatnonzero(places != NONE)
    used = used[np.argsort(places[used], kind="stable")]
    parameters, first, row = np.unique(places[used], return_index=True, return_inverse=True)
    entries = np.full((len(parameters), LANES.value), NONE)
    entries[row, np.arange(len(used)) - first[row]] = used
    return parameters, entries
