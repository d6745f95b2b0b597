"""Whole training steps on the fused kernels, without autograd or an optimiser's bookkeeping.

Those take a third of a small task's step, since the kernels leave none of their code in the caches.
"""

import math

import torch
from torch import Tensor

from compressarc.fused.network import FusedNetwork
from compressarc.outputs import output_shapes, output_weights
from compressarc.recorder import observed_places
from compressarc.stepper import Stepped, Stepper


class FusedStepper(Stepper):
    """Its numbers are autograd's, bit for bit."""

    def __init__(self, run: Stepped) -> None:
        super().__init__(run)
        puzzle = run.module.model.puzzle
        self._weights = output_weights(puzzle, run.module.settings.loss_weights)
        self._values, self._upstream = torch.empty_like(self._weights), torch.empty_like(self._weights)
        self._gradient = torch.zeros_like(run.module.weights.coordinates)
        sizes = [math.prod(shape) for shape in output_shapes(puzzle)]
        self._buffers = (self._values.split(sizes), self._upstream.split(sizes), self._gradient)
        self._observed = observed_places(puzzle)

    def step(self, most: int) -> None:
        module, theta = self.run.module, self.run.module.weights.coordinates
        network = module.model.network(theta)
        assert isinstance(network, FusedNetwork)
        module.before_steps(1)
        noise = module.model.noise(theta, seed=module.settings.seed, step=module.updates)
        theta.grad = self._gradient.zero_()
        self._upstream.copy_(self._weights)
        network.both_ways(theta, noise, module.updates, *self._buffers)
        module.updates += 1
        module.on_before_optimizer_step(self.run.optimizer)
        self._optimize(theta)
        self.run.vote.recorder.keep(self._values.index_select(0, self._observed))

    def _optimize(self, theta: Tensor) -> None:
        optimizer = self.run.optimizer
        if type(optimizer) is not torch.optim.Adam or not optimizer.state:  # its first step makes its state
            optimizer.step()
            return
        [group], state = optimizer.param_groups, optimizer.state[theta]
        state["step"].add_(1)
        torch._fused_adam_(
            [theta.detach()],
            [self._gradient],
            [state["exp_avg"]],
            [state["exp_avg_sq"]],
            [],
            [state["step"]],
            lr=group["lr"],
            beta1=group["betas"][0],
            beta2=group["betas"][1],
            weight_decay=group["weight_decay"],
            eps=group["eps"],
            amsgrad=False,
            maximize=group["maximize"],
        )
