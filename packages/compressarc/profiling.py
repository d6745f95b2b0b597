"""Where a pass spends its time on a CPU, by step of the layer."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from time import perf_counter

import torch
from torch import Tensor

from compressarc.fused import FusedNetwork
from compressarc.fused.library import Pass
from compressarc.fused.network import Link, launch
from compressarc.layers import apply
from compressarc.model import Model
from compressarc.multitensor import Multitensor
from compressarc.network import TorchNetwork
from compressarc.outputs import Heads


class _Clock:
    def __init__(self) -> None:
        self.seconds: dict[str, float] = defaultdict(float)

    @contextmanager
    def timing(self, name: str) -> Iterator[None]:
        start = perf_counter()
        yield
        self.seconds[name] += perf_counter() - start


def breakdown(model: Model, theta: Tensor, *, passes: int = 1) -> dict[str, float]:
    """The seconds of one pass, forward and backward together, summed over the layers."""
    network, clock = model.network(theta), _Clock()
    theta, noise = theta.detach().requires_grad_(), model.noise(theta, seed=0, step=0)
    for _ in range(passes):
        if isinstance(network, FusedNetwork):
            _time_kernels(network, theta, noise, clock)
        elif isinstance(network, TorchNetwork):
            _time_functions(network, model.views(theta), noise, clock)
    return {name: seconds / passes for name, seconds in clock.seconds.items()}


def _time_kernels(network: FusedNetwork, theta: Tensor, noise: Tensor, clock: _Clock) -> None:
    def timed(kernel: Link, direction: str, shared: Pass) -> None:
        with clock.timing(kernel.step):
            kernel.run(direction, shared)

    network.launch = timed
    try:
        network(theta, noise, 0).loss.backward()
    finally:
        network.launch = launch


def _time_functions(network: TorchNetwork, views: dict[str, Tensor], noise: Tensor, clock: _Clock) -> None:
    """Each step is differentiated by itself, so that its backward pass is charged to it."""
    parameters = _leaves(views)
    with clock.timing("decode"):
        x, kl = network.latents(parameters, noise)
        _differentiate([*x.values(), kl])
    for stage in network.layout.stages:
        with clock.timing(stage.step):
            updated = apply(stage, _leaves(x), network.weights(parameters, stage.name), network.canvas)
            _differentiate(updated.values())
        x |= updated
    with clock.timing("heads"):
        heads = network.heads(parameters, _leaves(x))
        _differentiate(heads)
    with clock.timing("reconstruction"):
        network.reconstruction(Heads(**_leaves(heads._asdict())), noise.new_zeros(())).backward()


def _leaves(x: Multitensor) -> Multitensor:
    return {name: tensor.detach().requires_grad_() for name, tensor in x.items()}


def _differentiate(tensors: Iterable[Tensor]) -> None:
    outputs = list(tensors)
    torch.autograd.backward(outputs, [output.detach() for output in outputs])
