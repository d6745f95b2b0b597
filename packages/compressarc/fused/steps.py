"""Whole training steps on the fused kernels, without autograd or an optimiser's bookkeeping.

Those take a third of a small task's step, since the kernels leave none of their code in the caches.
"""

import math
import time

import torch
from torch import Tensor

from compressarc.fused.network import FusedNetwork
from compressarc.module import CompressARC
from compressarc.outputs import output_shapes, output_weights
from compressarc.recorder import observed_places


class FusedSteps:
    """Its numbers are those of `Training.update`, bit for bit."""

    def __init__(self, module: CompressARC, optimizer: torch.optim.Optimizer) -> None:
        self._module, self._optimizer = module, optimizer
        self._gradient = torch.zeros_like(module.weights.coordinates)
        self._sizes = [math.prod(shape) for shape in output_shapes(module.model.puzzle)]
        self._weights = output_weights(module.model.puzzle, module.settings.loss_weights)
        self._observed = observed_places(module.model.puzzle)

    def whole_steps(self, count: int, until: float) -> Tensor:
        """Gives what `recorder.observation` would of each pass. It stops early at a monotonic time."""
        module, model, theta = self._module, self._module.model, self._module.weights.coordinates
        network = model.network(theta)
        assert isinstance(network, FusedNetwork)
        values, upstream = torch.empty_like(self._weights), torch.empty_like(self._weights)
        buffers = (values.split(self._sizes), upstream.split(self._sizes), self._gradient)
        theta.grad, observations = self._gradient, []
        for _ in range(count):
            noise = model.noise(theta, seed=module.settings.seed, step=module.updates)
            self._gradient.zero_()
            upstream.copy_(self._weights)
            network.both_ways(theta, noise, module.updates, *buffers)
            observations.append(values.index_select(0, self._observed))
            module.updates += 1
            module.on_before_optimizer_step(self._optimizer)
            self._optimize(theta)
            if time.monotonic() >= until:
                break
        return torch.stack(observations)

    def _optimize(self, theta: Tensor) -> None:
        if type(self._optimizer) is not torch.optim.Adam:
            self._optimizer.step()
            return
        [group], state = self._optimizer.param_groups, self._optimizer.state[theta]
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
