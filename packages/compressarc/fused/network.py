"""The kernels in the order of the network, as one differentiable function."""

from collections.abc import Callable, Sequence
from functools import cached_property
from threading import RLock

import torch
from torch import Tensor

from compressarc.architecture import PUBLISHED, TENSORS, Architecture
from compressarc.builds import steps_with_kernels
from compressarc.canvas import Canvas
from compressarc.differentiable import KernelNetwork
from compressarc.fused.library import Pass
from compressarc.fused.plan import Kernel, Plan
from compressarc.fused.torch_step import TorchStep
from compressarc.network import Watcher
from compressarc.puzzle import Puzzle

Link = Kernel | TorchStep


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
        e, c, _, h, w = puzzle.lengths.values()
        self._shapes = ((len(TENSORS),), (), (e, c + 1, h, w, 2), (e, h, 2), (e, w, 2))
        self._taped: object = None
        self._lock = RLock()

    def forward(
        self, theta: Tensor, noise: Tensor, step: float, watch: Watcher | None, tape_for: object = None
    ) -> list[Tensor]:
        outputs = [theta.new_empty(shape) for shape in self._shapes]
        kl, reconstruction, *heads = (output.data_ptr() for output in outputs)
        training = tape_for is not None
        shared = Pass(theta.data_ptr(), noise.data_ptr(), kl, reconstruction, tuple(heads))
        shared.step, shared.training, shared.vector = step, training, theta
        with self._lock:
            self._taped = tape_for if training else self._taped
            for kernel in self._training if training else self._in_place:
                self.launch(kernel, "forward", shared)
                if watch and kernel.out and kernel.step != "norm":
                    watch(kernel.name, {s: tensor.clone() for s, tensor in kernel.out.items()})
        return outputs

    def backward(
        self, theta: Tensor, noise: Tensor, step: float, d_outputs: tuple[Tensor, ...], tape_for: object
    ) -> Tensor:
        d_theta = torch.zeros_like(theta)
        upstream = [d.clone(memory_format=torch.contiguous_format) for d in d_outputs]  # kernels add to these
        shared = Pass(
            theta.data_ptr(), noise.data_ptr(), d_theta=d_theta.data_ptr(), step=step, training=True
        )
        shared.d_kl, shared.d_reconstruction, *shared.d_heads[:] = (d.data_ptr() for d in upstream)
        shared.d_vector = d_theta
        with self._lock:
            if self._taped is not tape_for:  # another pass has used the tapes since
                self.forward(theta, noise, step, None, tape_for)
            for kernel in reversed(self._training):
                self.launch(kernel, "backward", shared)
            self._taped = None  # PyTorch's steps have freed their graphs
        return d_theta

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
        architecture = plan.layout.architecture
        for layer, stages in enumerate(architecture.stages):
            for stage in (*plan.layout.input_layer, *stages) if layer == 0 else stages:
                out = outputs(stage.updates)
                if stage.step in steps_with_kernels():
                    add(stage.name, out)
                else:
                    links.append(TorchStep(stage, plan.layout, self._canvas, x, out, g))
                    x.update(out)
            # share_down writes every tensor anew, and no backward pass reads what it wrote.
            in_place = not training or stages[-1].step == "share_down"
            add(f"layer{layer}.norm", outputs(architecture.read_after(layer), in_place=in_place))
        add("heads", {})
        add("reconstruction", {})
        return links
