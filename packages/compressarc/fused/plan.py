"""One puzzle's memory in the kernel library, and the kernels bound to it."""

import ctypes
import weakref
from collections.abc import Mapping

import numpy as np
import torch
from torch import Tensor

from compressarc.architecture import AXES, PUBLISHED, TENSORS, Architecture, channels, step_of
from compressarc.builds import vector_path
from compressarc.directions import COUPLING, orbits
from compressarc.fused.library import Description, Pass, Stage, load
from compressarc.layout import Layout
from compressarc.puzzle import Puzzle

MAX_SIDE = 128

_HIDDEN_CHANNELS = {
    "share_up": 16,
    "softmax": 2,
    "cummax": 4,
    "shift": 4,
    "direction_share": 8,
    "nonlinear": 16,
    "share_down": 8,
}


class Kernel:
    """A kernel with its arguments. `out` holds the tensors that it writes, channels last."""

    def __init__(self, name: str, stage: Stage, out: Mapping[str, Tensor], library: ctypes.CDLL) -> None:
        self.name, self.step, self.out = name, step_of(name), out
        self._stage = ctypes.pointer(stage)
        self._functions = {way: getattr(library, f"{self.step}_{way}") for way in ("forward", "backward")}

    def run(self, direction: str, shared: Pass) -> None:
        if self._functions[direction](self._stage, ctypes.byref(shared)):
            raise MemoryError(f"out of memory in the kernel {self.name}")


class Plan:
    """Owns all the memory that it hands out, so its buffers must not outlive it."""

    def __init__(
        self, puzzle: Puzzle, path: str | None = None, architecture: Architecture = PUBLISHED
    ) -> None:
        if (side := max(puzzle.lengths["h"], puzzle.lengths["w"])) > MAX_SIDE:
            raise ValueError(f"the fused back end takes grids of up to {MAX_SIDE} cells a side, not {side}")
        self.layout = Layout(puzzle, architecture)
        self._library = load(path or vector_path())
        self._arrays = [
            np.array([puzzle.lengths[axis] for axis in AXES], dtype=np.int32),
            np.array([sum(1 << AXES.index(axis) for axis in s) for s in TENSORS], dtype=np.int32),
            puzzle.mask.astype(np.float32),
            puzzle.extent.astype(np.int32),
            puzzle.cells.astype(np.int32),
            np.array([orbits(s) for s in TENSORS], dtype=np.int32),
            COUPLING.astype(np.float32),
        ]
        certain = (puzzle.input_size_certain, puzzle.output_size_certain)
        description = Description(*(array.ctypes.data for array in self._arrays), certain)
        self._handle = _allocated(self._library.new_plan(description))
        weakref.finalize(self, self._library.delete_plan, self._handle)

    def buffer(self, tensor: str) -> Tensor:
        """It has the tensor's axes and then the channels. In memory, the directions come after the others."""
        *axes, _ = self.layout.latents[tensor]
        if "d" in tensor:
            axes.append(axes.pop(tensor.index("d")))
        shape = torch.Size((*axes, channels(tensor)))
        address = _allocated(self._library.new_buffer(self._handle, shape.numel()))
        memory = (ctypes.c_float * shape.numel()).from_address(address)
        stored = torch.frombuffer(memory, dtype=torch.float32).view(shape)
        return stored.movedim(-2, tensor.index("d")) if "d" in tensor else stored

    def reorder(self, tensor: str, buffer: Tensor, contiguous: Tensor, *, back: bool = False) -> None:
        """Copies a buffer that has directions to a contiguous tensor, or `back`, much faster than torch."""
        self._library.reorder(
            self._handle, TENSORS.index(tensor), buffer.data_ptr(), contiguous.data_ptr(), back
        )

    def tape(self) -> int:
        return _allocated(self._library.new_tape(self._handle))

    def kernel(
        self,
        name: str,
        tape: int,
        x: Mapping[str, Tensor],
        out: Mapping[str, Tensor],
        g: Mapping[str, Tensor],
    ) -> Kernel:
        stage = Stage(self._handle, tape)
        weights = self._weights(name)
        self._check_shapes(name, weights, {**x, **out, **g})
        for index, s in enumerate(TENSORS):
            for field, tensors in ((stage.x, x), (stage.out, out), (stage.g, g)):
                field[index] = tensors[s].data_ptr() if s in tensors else None
            starts = [self.layout.starts[parameter] for parameter in weights.get(s, ())]
            stage.weights[index][:] = starts + [-1] * (5 - len(starts))
        return Kernel(name, stage, out, self._library)

    def _check_shapes(
        self, name: str, weights: Mapping[str, list[str]], buffers: Mapping[str, Tensor]
    ) -> None:
        """A kernel takes raw pointers, so with other shapes it would read and write the wrong memory."""
        for s in TENSORS:
            k = 8 if "d" in s else 16
            shapes = [(tuple(buffers[s].shape), (*self.layout.latents[s][:-1], k))] if s in buffers else []
            if s in weights and (hidden := _HIDDEN_CHANNELS.get(step_of(name))):
                shapes.append((self.layout.shapes[weights[s][0]][-2:], (k, hidden)))
            for given, built in shapes:
                if given != built:
                    raise ValueError(f"the kernel {name} is built for the shape {built} in {s}, not {given}")
            if s in buffers and not buffers[s].movedim(s.find("d") if "d" in s else -2, -2).is_contiguous():
                raise ValueError(f"the kernel {name} needs {s} in a buffer of its plan")

    def _weights(self, name: str) -> dict[str, list[str]]:
        groups = self.layout.groups
        if name == "decode":
            return {s: [*groups["latent"][s].values(), *groups["decode"][s].values()] for s in TENSORS}
        if name == "heads":
            owners = {"echw": "head", "eh": "size_head", "ew": "size_head"}
            return {s: [f"{head}.weight", f"{head}.bias"] for s, head in owners.items()}
        return {s: list(roles.values()) for s, roles in groups.get(name, {}).items()}


def _allocated(address: int | None) -> int:
    if not address:
        raise MemoryError("out of memory for the fused kernels")
    return address
