"""A GPU spends a step on launching small operations, so they are captured in CUDA graphs."""

import gc
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import torch
from torch import Tensor

from compressarc.differentiable import KernelNetwork
from compressarc.network import TorchNetwork, Watcher
from compressarc.outputs import Output

Step = Callable[[Tensor, Tensor, int], Output]


def captured(work: Callable[[], None], device: torch.device) -> Callable[[], None]:
    """Records the work without doing it. The result does it on the current stream. Run it once before."""
    graph, stream = torch.cuda.CUDAGraph(), torch.cuda.current_stream(device)
    if stream == torch.cuda.default_stream(device):  # which can't be captured
        stream = torch.cuda.Stream(device)
    collects = gc.isenabled()
    gc.disable()  # freeing a dead graph meanwhile would spoil this one
    try:
        with torch.cuda.device(device), torch.cuda.stream(stream):
            graph.capture_begin(capture_error_mode="thread_local")  # other threads may wait for their streams
            try:
                work()
            finally:
                graph.capture_end()
    finally:
        if collects:
            gc.enable()
    return graph.replay


def capturable(network: TorchNetwork) -> Callable[[Tensor, Tensor, Tensor], tuple[Tensor, ...]]:
    """The pass as capture needs it: from tensors to tensors."""

    def function(theta: Tensor, noise: Tensor, step: Tensor) -> tuple[Tensor, ...]:
        kl, reconstruction, heads = network(theta, noise, step)
        return kl, reconstruction, *heads

    return function


def graphed(network: TorchNetwork, theta: Tensor) -> Step:
    """The network, forward and backward, as one launch each."""
    return _GraphedNetwork(network, theta)


class _GraphedNetwork(KernelNetwork):
    def __init__(self, network: TorchNetwork, theta: Tensor) -> None:
        self._function, self._taped = capturable(network), object()
        self._theta, self._step = theta.detach().clone(), theta.new_zeros(())
        self._noise = theta.new_zeros(network.layout.noise_size)
        self._run_forward()
        self._upstream = [torch.zeros_like(output) for output in self._outputs]
        self._run_backward()
        # Autograd runs a backward pass on the stream of its forward pass, so both are captured on one.
        with torch.cuda.stream(torch.cuda.Stream(theta.device)), _own_cublas_workspaces():
            self._replay_forward = captured(self._run_forward, theta.device)
            self._replay_backward = captured(self._run_backward, theta.device)

    @torch.no_grad()
    def forward(
        self, theta: Tensor, noise: Tensor, step: float, watch: Watcher | None, tape_for: object = None
    ) -> list[Tensor]:
        self._theta.copy_(theta)
        self._noise.copy_(noise)
        self._step.fill_(step)
        self._replay_forward()
        self._taped = tape_for
        return [output.clone() for output in self._outputs]

    def backward(
        self, theta: Tensor, noise: Tensor, step: float, d_outputs: tuple[Tensor, ...], tape_for: object
    ) -> Tensor:
        if self._taped is not tape_for:
            self.forward(theta, noise, step, None, tape_for)
        for own, given in zip(self._upstream, d_outputs, strict=True):
            own.copy_(given)
        self._replay_backward()
        self._taped = object()
        return self._gradient.clone()

    @torch.enable_grad()
    def _run_forward(self) -> None:
        self._leaf = self._theta.detach().requires_grad_()  # an earlier one would be tied to another stream
        self._outputs = self._function(self._leaf, self._noise, self._step)

    def _run_backward(self) -> None:
        [self._gradient] = torch.autograd.grad(self._outputs, self._leaf, self._upstream)


@contextmanager
def _own_cublas_workspaces() -> Iterator[None]:
    """Makes a graph allocate its own, since Lightning frees all others after each fit."""
    clear = torch._C._cuda_clearCublasWorkspaces
    clear()
    try:
        yield
    finally:
        clear()
