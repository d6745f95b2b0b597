"""Kernels, and the fixed sequences of launches that are made of them."""

import inspect
import json
import math
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import torch
import triton
import triton.language as tl

from compressarc.builds import interpreting
from compressarc.graphs import captured

Pointer: TypeAlias = tl.tensor
Block: TypeAlias = tl.tensor

TUNED = Path(__file__).with_name("warps.json")
"""By card and `Launch.kind`, the warps that `benchmarks/gpu_tune.py` found faster than the default."""


def inline(function: Callable[..., Any]) -> Any:
    """A function that kernels call. The interpreter would take a millisecond to call a jitted one."""
    function = inspect.unwrap(function)  # Triton needs its globals, which a type checker's wrapper hides
    return function if interpreting() else triton.jit(function)


class Kernel:
    """Is compiled once, whatever the task: the value of a number is never part of its code."""

    def __init__(self, function: Callable[..., None]) -> None:
        function = inspect.unwrap(function)
        self.name = function.__name__
        numbers = [name for name, kind in function.__annotations__.items() if kind in (int, float)]
        self.jitted = triton.jit(function, do_not_specialize=numbers)

    def __call__(
        self, grid: int | tuple[int, ...], *arguments: Any, warps: int = 4, **constants: Any
    ) -> "Launch":
        return Launch(self, grid if isinstance(grid, tuple) else (grid,), arguments, constants, warps)


@dataclass(frozen=True)
class Launch:
    kernel: Kernel
    grid: tuple[int, ...]
    arguments: tuple[Any, ...]
    constants: dict[str, Any]
    warps: int

    @property
    def kind(self) -> str:
        """Its kernel, and whether its programs leave a large card partly idle, fill it, or come in waves."""
        programs = math.prod(self.grid)
        return f"{self.kernel.name}, {'few' if programs < 128 else 'some' if programs < 1024 else 'many'}"

    @property
    def options(self) -> dict[str, int]:
        """With more stages, a loop's products would take more shared memory than older cards have."""
        return {"num_warps": self.warps, "num_stages": 1}

    def run(self) -> None:
        with np.errstate(all="ignore"):  # the interpreter computes in NumPy, on masked places too
            self.kernel.jitted[self.grid](*self.arguments, **self.constants, **self.options)


@dataclass(frozen=True)
class Chain:
    """A part of the network: its launches in each direction, in the order in which they run."""

    forward: list[Launch] = field(default_factory=list)
    backward: list[Launch] = field(default_factory=list)

    def __add__(self, later: "Chain") -> "Chain":
        return Chain(self.forward + later.forward, later.backward + self.backward)


def tuned_warps(device: torch.device) -> Mapping[str, int]:
    card = torch.cuda.get_device_name(device) if device.type == "cuda" else device.type
    return json.loads(TUNED.read_bytes()).get(card, {})


class Program:
    """On a GPU, its first run compiles the kernels, and later runs replay them as one CUDA graph."""

    def __init__(
        self, launches: Iterable[Launch], device: torch.device, warps: Mapping[str, int] | None = None
    ) -> None:
        warps = tuned_warps(device) if warps is None else warps
        self.launches = [replace(each, warps=warps.get(each.kind, each.warps)) for each in launches]
        self.device = device
        self._replay: Callable[[], None] | None = None

    def run(self) -> None:
        if self._replay:
            return self._replay()
        self.launch_each()
        if self.device.type == "cuda":
            self._replay = captured(self.launch_each, self.device)

    def launch_each(self) -> None:
        # Triton launches on the current GPU, wherever the tensors are. An index below 0 changes nothing.
        with torch.cuda.device(self.device if self.device.type == "cuda" else -1):
            for launch in self.launches:
                launch.run()
