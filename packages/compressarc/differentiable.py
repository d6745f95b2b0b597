"""Makes one differentiable function of a network that has its own forward and backward pass."""

from typing import Any

import torch
from jaxtyping import Float
from torch import Tensor
from torch.autograd.function import once_differentiable

from compressarc.network import Watcher
from compressarc.outputs import Heads, Output


class KernelNetwork:
    """Its passes give and take the KL, the reconstruction and the three heads.

    `tape_for` stands for one pass. If another has used the memory since, `backward` makes it again.
    """

    def __call__(
        self,
        theta: Float[Tensor, " parameters"],
        noise: Float[Tensor, " latents"],
        step: int | Tensor,
        watch: Watcher | None = None,
    ) -> Output:
        if noise.requires_grad and torch.is_grad_enabled():
            raise ValueError("the kernels have no gradient for the noise: use the torch back end")
        arguments = (theta.contiguous(), noise.contiguous(), float(step), watch)
        if theta.requires_grad and torch.is_grad_enabled():
            kl, reconstruction, *heads = _Differentiable.apply(self, *arguments)
        else:
            kl, reconstruction, *heads = self.forward(*arguments)
        return Output(kl, reconstruction, Heads(*heads))

    def forward(
        self, theta: Tensor, noise: Tensor, step: float, watch: Watcher | None, tape_for: object = None
    ) -> list[Tensor]:
        raise NotImplementedError

    def backward(
        self, theta: Tensor, noise: Tensor, step: float, d_outputs: tuple[Tensor, ...], tape_for: object
    ) -> Tensor:
        raise NotImplementedError


class _Differentiable(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any, network: KernelNetwork, theta: Tensor, noise: Tensor, step: float, watch: Watcher | None
    ) -> tuple[Tensor, ...]:
        ctx.network, ctx.step, ctx.ticket = network, step, object()
        ctx.save_for_backward(theta, noise)
        return tuple(network.forward(theta, noise, step, watch, ctx.ticket))

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, *d_outputs: Tensor) -> tuple[Tensor | None, ...]:
        d_theta = ctx.network.backward(*ctx.saved_tensors, ctx.step, d_outputs, ctx.ticket)
        return None, d_theta, None, None, None
