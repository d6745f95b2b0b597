"""One puzzle's memory on the device. The 18 tensors lie end to end in each buffer, a row a position."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import accumulate
from typing import Any, TypeVar

import numpy as np
import torch
from torch import Tensor

from compressarc.architecture import AXES, TENSORS, Architecture
from compressarc.gpu.tiles import FIELDS, LANES, ROWS
from compressarc.layout import Layout
from compressarc.puzzle import Puzzle

T = TypeVar("T")


@dataclass(frozen=True)
class Tiles:
    table: Tensor
    """For each tile: its first row, its rows, its tensor, and whatever else its kernel needs."""
    spans: dict[str, range]
    """Each tensor's tiles."""
    span_table: Tensor
    """For each tensor: its first tile, its tiles, its number and its rows."""

    def __len__(self) -> int:
        return len(self.table)


class Plan:
    def __init__(self, puzzle: Puzzle, architecture: Architecture, device: torch.device) -> None:
        self.puzzle, self.layout, self.device = puzzle, Layout(puzzle, architecture), device
        counts = [self.layout.positions(s) for s in TENSORS]
        starts = accumulate(counts, initial=0)
        self.rows = {s: range(first, first + n) for s, first, n in zip(TENSORS, starts, counts, strict=False)}
        self.size = sum(counts)
        self.all_tiles = self.tiles(TENSORS)

        self.theta, self.d_theta = self.zeros(self.layout.size), self.zeros(self.layout.size)
        self.noise = self.zeros(self.layout.noise_size)
        self.step = self.zeros(1)
        self.x, self.g = self.buffer(), self.buffer()
        """The state and its gradient. Each stage changes them in place."""
        self.scratch = self.buffer(), self.buffer(4)
        self.sums = self.zeros(len(self.all_tiles), 2, LANES.value, dtype=torch.float64)
        """Each tile's share of two sums over its tensor."""
        self.means = self.zeros(len(TENSORS), 2, LANES.value)
        self._shared: dict[Any, Any] = {}

    def shared(self, build: Callable[..., T], *arguments: str) -> T:
        """`build(plan, *arguments)`, made once for all the layers."""
        if (key := (build, *arguments)) not in self._shared:
            self._shared[key] = build(self, *arguments)
        return self._shared[key]

    def zeros(self, *shape: int, dtype: torch.dtype = torch.float32) -> Tensor:
        return torch.zeros(shape, dtype=dtype, device=self.device)

    def buffer(self, width: int = LANES.value) -> Tensor:
        return self.zeros(self.size, width)

    def put(self, array: np.ndarray) -> Tensor:
        dtype = np.float32 if array.dtype.kind == "f" else np.int32
        return torch.from_numpy(np.array(array, dtype, order="C")).to(self.device)

    def table(self, rows: Sequence[Sequence[Any]]) -> Tensor:
        return self.put(np.pad(np.array(rows), ((0, 0), (0, FIELDS.value - len(rows[0])))))

    def tiles(self, tensors: Iterable[str]) -> Tiles:
        return self.tiles_over({s: self.rows[s] for s in tensors})

    def tiles_over(self, rows: Mapping[str, range], more: Mapping[str, Sequence[int]] | None = None) -> Tiles:
        table: list[tuple[int, ...]] = []
        spans, summary = {}, []
        for s, own in rows.items():
            firsts, number = own[:: ROWS.value], TENSORS.index(s)
            spans[s] = range(len(table), len(table) + len(firsts))
            summary.append((len(table), len(firsts), number, len(own)))
            rest = (number, *(more[s] if more else ()))
            table += [(first, min(ROWS.value, own.stop - first), *rest) for first in firsts]
        return Tiles(self.table(table), spans, self.table(summary))

    def numbered(self, tensor: str) -> np.ndarray:
        """A tensor's rows, with all five axes. One that it lacks has the length 1."""
        shape = [self.puzzle.lengths[axis] if axis in tensor else 1 for axis in AXES]
        return np.arange(self.rows[tensor].start, self.rows[tensor].stop).reshape(shape)

    def places(self, parameter: str) -> np.ndarray:
        """Where each of its numbers lies in theta."""
        shape = self.layout.shapes[parameter]
        return self.layout.starts[parameter] + np.arange(np.prod(shape)).reshape(shape)

    def weights(self, group: str, role: str) -> dict[str, np.ndarray]:
        """The `places` of one role, for each tensor that has it."""
        return {
            s: self.places(roles[role]) for s, roles in self.layout.groups[group].items() if role in roles
        }
