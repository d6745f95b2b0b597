"""The kernels in the order of the network, as one differentiable function."""

from collections.abc import Callable, Sequence

import torch
from torch import Tensor

from compressarc.architecture import PUBLISHED, TENSORS, Architecture, channels
from compressarc.differentiable import KernelNetwork
from compressarc.gpu.direction_share import direction_share
from compressarc.gpu.heads import heads
from compressarc.gpu.latents import decode
from compressarc.gpu.launching import Chain, Program
from compressarc.gpu.matrices import Matrices
from compressarc.gpu.norm import norm_of_state
from compressarc.gpu.plan import Plan
from compressarc.gpu.products import nonlinear, read_planes
from compressarc.gpu.reconstruction import reconstruction
from compressarc.gpu.results import Results
from compressarc.gpu.scans import cummax, shift
from compressarc.gpu.sharing import share_down, share_up
from compressarc.gpu.softmax import softmax
from compressarc.gpu.tiles import ROWS
from compressarc.network import Watcher
from compressarc.puzzle import Puzzle

STEPS: dict[str, Callable[[Plan, Matrices, str], Chain]] = {
    step.__name__: step
    for step in (cummax, direction_share, nonlinear, read_planes, share_down, share_up, shift, softmax)
}


class TritonNetwork(KernelNetwork):
    """One puzzle's network in float32. It allocates all its memory at once, and applies any gates itself."""

    def __init__(self, puzzle: Puzzle, device: torch.device, architecture: Architecture = PUBLISHED) -> None:
        plan = self.plan = Plan(puzzle, architecture, device)
        results, matrices = Results(plan), Matrices(plan)
        parts: list[tuple[str, Sequence[str], Chain]] = [
            ("decode", TENSORS, decode(plan, matrices, results.costs, results.upstream))
        ]
        for stage in plan.layout.stages:
            if stage.step == "norm":
                parts.append((stage.name, (), norm_of_state(plan, plan.all_tiles, plan.buffer(), plan.g)))
            else:
                parts.append((stage.name, stage.updates, STEPS[stage.step](plan, matrices, stage.name)))
        parts.append(("heads", (), heads(plan, matrices, results)))
        parts.append(("reconstruction", (), reconstruction(plan, results) + results.totals()))
        self.results, self.parts = results, [("matrices", (), matrices.chain()), *parts]
        """Each one's name, the tensors that it updates, and its launches."""
        self.chain = sum((chain for *_, chain in self.parts), Chain())
        self._forward, self._backward = (
            Program(self.chain.forward, device),
            Program(self.chain.backward, device),
        )
        self.taped: object = None
        """The pass whose values the buffers hold."""

    @torch.no_grad()
    def forward(
        self, theta: Tensor, noise: Tensor, step: float, watch: Watcher | None, tape_for: object = None
    ) -> list[Tensor]:
        plan, self.taped = self.plan, tape_for
        plan.theta.copy_(theta)
        plan.noise.copy_(noise)
        plan.step.fill_(step)
        if watch:
            for name, updated, chain in self.parts:
                Program(chain.forward, plan.device).launch_each()
                if updated:
                    watch(name, {s: self._tensor(s) for s in updated})
        else:
            self._forward.run()
        return [piece.clone() for piece in self.results.split(self.results.values)]

    def backward(
        self, theta: Tensor, noise: Tensor, step: float, d_outputs: tuple[Tensor, ...], tape_for: object
    ) -> Tensor:
        if self.taped is not tape_for:
            self.forward(theta, noise, step, None, tape_for)
        self.results.upstream.copy_(torch.cat([d.flatten() for d in d_outputs]))
        self._backward.run()
        return self.plan.d_theta.clone()

    def _tensor(self, name: str) -> Tensor:
        """A copy from the state, with its axes and then its channels."""
        rows, width = self.plan.rows[name], channels(name)
        tiles = self.plan.x[rows.start : rows.stop].split(ROWS.value)
        numbers = torch.cat([each.flatten()[: len(each) * width] for each in tiles])
        return numbers.view(*self.plan.layout.latents[name][:-1], width)
