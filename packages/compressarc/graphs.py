"""A GPU spends a step on launching its thousands of small operations, so they are captured in CUDA graphs."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from compressarc.network import TorchNetwork
from compressarc.outputs import Heads, Output

Step = Callable[[Tensor, Tensor, int], Output]


def capturable(network: TorchNetwork) -> Callable[[Tensor, Tensor, Tensor], tuple[Tensor, ...]]:
    """The pass as capture needs it: from tensors to tensors, with gradients only for the loss's terms."""

    def function(theta: Tensor, noise: Tensor, step: Tensor) -> tuple[Tensor, ...]:
        kl, reconstruction, heads = network(theta, noise, step)
        return kl, reconstruction, *(head.detach() for head in heads)

    return function


def graphed(network: TorchNetwork, theta: Tensor) -> Step:
    """The network, forward and backward, as one launch each. Each pass overwrites the last one's output."""
    step_tensor = theta.new_zeros(())
    example = (
        theta.detach().clone().requires_grad_(),
        theta.new_zeros(network.layout.noise_size),
        step_tensor,
    )
    with torch.cuda.device(theta.device):
        replay: Any = torch.cuda.make_graphed_callables(capturable(network), example)

    def run(theta: Tensor, noise: Tensor, step: int) -> Output:
        with torch.cuda.device(theta.device):
            kl, reconstruction, *heads = replay(theta, noise, step_tensor.fill_(step))
        return Output(kl, reconstruction, Heads(*heads))

    return run
