"""The kernels in the order of the network, as one differentiable function."""

from collections.abc import Callable, Sequence
from functools import cached_property
from threading import RLock

import torch
from torch import Tensor

from compressarc.architecture import LAYER_STEPS, PUBLISHED, TENSORS, Architecture
from compressarc.canvas import Canvas
from compressarc.differentiable import KernelNetwork
from compressarc.fused.library import Pass
from compressarc.fused.plan import Kernel, Plan
from compressarc.fused.torch_step import TorchStep
from compressarc.network import Watcher
from compressarc.outputs import output_shapes
from compressarc.puzzle import Puzzle

Link = Kernel | TorchStep

UNDONE = ("softmax", "cummax", "shift")
"""Their backward pass takes their update out of the state again, which is cheaper than keeping a copy."""


def launch(link: Link, direction: str, shared: Pass) -> None:
    link.run(direction, shared)


class FusedNetwork(KernelNetwork):
    """One puzzle's network in float32 on a CPU. It allocates its memory on the first pass of each kind."""

    def __init__(
        self, puzzle: Puzzle, path: str | None = None, architecture: Architecture = PUBLISHED
    ) -> None:
        self.plan, self._puzzle = Plan(puzzle, path, architecture), puzzle
        self.launch: Callable[[Link, str, Pass], None] = launch
        """Runs one kernel in one direction. A profiler may wrap it."""
        self.threads = 1
        self._shapes = output_shapes(puzzle)
        self._taped: object = None
        self._lock = RLock()

    def forward(
        self, theta: Tensor, noise: Tensor, step: float, watch: Watcher | None, tape_for: object = None
    ) -> list[Tensor]:
        outputs = [theta.new_empty(shape) for shape in self._shapes]
        shared = Pass.of(theta, noise, step, training=tape_for is not None, threads=self.threads).giving(
            outputs
        )
        with self._lock:
            self._taped = tape_for if shared.training else self._taped
            for kernel in self._training if shared.training else self._in_place:
                self.launch(kernel, "forward", shared)
                if watch and kernel.out and kernel.step != "norm":
                    watch(
                        kernel.name,
                        {s: x.clone(memory_format=torch.contiguous_format) for s, x in kernel.out.items()},
                    )
        return outputs

    def backward(
        self, theta: Tensor, noise: Tensor, step: float, d_outputs: tuple[Tensor, ...], tape_for: object
    ) -> Tensor:
        d_theta = torch.zeros_like(theta)
        upstream = [d.clone(memory_format=torch.contiguous_format) for d in d_outputs]  # kernels add to these
        with self._lock:
            if self._taped is not tape_for:  # another pass has used the tapes since
                self.forward(theta, noise, step, None, tape_for)
            self._backward(
                Pass.of(theta, noise, step, training=True, threads=self.threads).taking(upstream, d_theta)
            )
        return d_theta

    def both_ways(
        self,
        theta: Tensor,
        noise: Tensor,
        step: int,
        outputs: Sequence[Tensor],
        upstream: Sequence[Tensor],
        d_theta: Tensor,
    ) -> None:
        """Forward and then backward, in the caller's memory. It changes `upstream`, and adds to `d_theta`."""
        shared = Pass.of(theta, noise, float(step), training=True, threads=self.threads)
        shared.giving(outputs).taking(upstream, d_theta)
        with self._lock:
            for kernel in self._training:
                self.launch(kernel, "forward", shared)
            self._backward(shared)

    def _backward(self, shared: Pass) -> None:
        self._taped = None  # some kernels undo their work, and PyTorch's steps free their graphs
        for kernel in reversed(self._training):
            self.launch(kernel, "backward", shared)

    @cached_property
    def _training(self) -> list[Link]:
        return self._chain(training=True)

    @cached_property
    def _in_place(self) -> list[Link]:
        return self._chain(training=False)

    @cached_property
    def _canvas(self) -> Canvas:
        return Canvas.of(self._puzzle, torch.empty(0, dtype=torch.float32, device="cpu"))

    @torch.inference_mode(False)
    def _chain(self, *, training: bool) -> list[Link]:
        """For training, each kernel gets its own outputs and tape. Otherwise all share one of each."""
        plan = self.plan
        x = {s: plan.buffer(s) for s in TENSORS}
        g = {s: plan.buffer(s) for s in TENSORS} if training else {}
        one_tape = plan.tape()
        links: list[Link] = []

        def add(name: str, out: dict[str, Tensor]) -> None:
            links.append(plan.kernel(name, plan.tape() if training else one_tape, x, out, g))
            x.update(out)

        def outputs(tensors: Sequence[str], *, in_place: bool = not training) -> dict[str, Tensor]:
            return {s: x[s] if in_place else plan.buffer(s) for s in tensors}

        add("decode", dict(x))
        for stage in plan.layout.stages:
            if stage.step == "norm":
                # share_down writes every tensor anew, and no backward pass reads what it wrote.
                in_place = not training or links[-1].step == "share_down"
                add(stage.name, outputs(stage.updates, in_place=in_place))
            elif stage.step in LAYER_STEPS:
                add(stage.name, outputs(stage.updates, in_place=not training or stage.step in UNDONE))
            else:
                out = outputs(stage.updates)
                links.append(TorchStep(stage, plan, self._canvas, x, out, g))
                x.update(out)
        add("heads", {})
        add("reconstruction", {})
        return links
