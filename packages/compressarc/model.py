"""One model, three back ends."""

import torch
from jaxtyping import Float
from torch import Tensor

from arc_optim import generator
from arc_tasks import Task
from compressarc.builds import choose_backend
from compressarc.differentiable import KernelNetwork
from compressarc.fused import FusedNetwork
from compressarc.graphs import Step, graphed
from compressarc.layout import Layout
from compressarc.network import TorchNetwork, Watcher
from compressarc.outputs import Output
from compressarc.parameters import initial_parameters, named_views
from compressarc.settings import Backend, Settings


class Model:
    """CompressARC for one task, as a differentiable function of one flat parameter vector.

    It holds no parameters, and runs on the device and in the precision of those that it is given.

    >>> import arc_tasks
    >>> model = Model(arc_tasks.load("0d3d703e"))
    >>> theta = model.initial_parameters(seed=0)
    >>> model(theta, model.noise(theta, seed=0, step=0), step=0).heads.logits.shape
    torch.Size([5, 9, 3, 3, 2])
    """

    settings_type = Settings

    def __init__(self, task: Task, settings: Settings | None = None, *, backend: Backend = "auto") -> None:
        self.settings, solver = settings or self.settings_type(), self.settings_type.solver
        if not isinstance(self.settings, Settings) or self.settings.solver != solver:
            raise ValueError(f"settings must be {solver}.Settings, not those of {type(settings).__module__}")
        self.puzzle = self.settings.puzzle(task)
        if self.puzzle.is_all_black:
            raise ValueError(f"task {task.id!r} is all black, so there is nothing to model")
        self.layout = Layout(self.puzzle, self.settings.architecture)
        self.backend = backend
        self.threads = 1
        """The most that the fused kernels use. No number depends on it."""
        self._backends: dict[tuple[torch.device, torch.dtype], Backend] = {}
        self._networks: dict[tuple[torch.device, torch.dtype], TorchNetwork | KernelNetwork] = {}
        self._graphs: dict[TorchNetwork, Step] = {}

    def __call__(
        self,
        theta: Float[Tensor, " parameters"],
        noise: Float[Tensor, " latents"],
        step: int | Tensor,
        *,
        watch: Watcher | None = None,
    ) -> Output:
        """One pass. `step` only sets the annealing of the loss. Without gradients, nothing is stored."""
        if theta.shape != (self.layout.size,) or noise.shape != (self.layout.noise_size,):
            raise ValueError(
                f"this task takes {self.layout.size} parameters and {self.layout.noise_size} noise values, "
                f"not {tuple(theta.shape)} and {tuple(noise.shape)}"
            )
        if not theta.is_floating_point():
            raise ValueError(f"the parameters must be floating-point numbers, not {theta.dtype}")
        if not isinstance(step, Tensor) and not step >= 0:
            raise ValueError(f"step must be 0 or more, not {step}")
        return self._weighed(self.network(theta)(theta, noise.to(theta), step, watch))

    def network(self, like: Tensor) -> TorchNetwork | KernelNetwork:
        key = (like.device, like.dtype)
        if key not in self._networks:
            with torch.inference_mode(False):  # or the network's constants couldn't be trained with later
                self._networks[key] = self._new_network(like)
        if isinstance(network := self._networks[key], FusedNetwork):
            network.threads = self.threads
        return network

    def backend_for(self, like: Tensor) -> Backend:
        """The back end that runs on the device and in the precision of `like`."""
        key = (like.device, like.dtype)
        if key not in self._backends:
            float32 = like.dtype == torch.float32
            self._backends[key] = choose_backend(
                self.backend, like.device.type, self.settings, float32=float32
            )
        return self._backends[key]

    def _new_network(self, like: Tensor) -> TorchNetwork | KernelNetwork:
        backend = self.backend_for(like)
        if backend == "triton":
            from compressarc.gpu.network import TritonNetwork

            return TritonNetwork(self.puzzle, like.device, self.layout.architecture)
        if backend == "fused":
            return FusedNetwork(self.puzzle, architecture=self.layout.architecture)
        return TorchNetwork(self.puzzle, like, self.layout.architecture)

    def for_training(self, theta: Tensor) -> Step:
        """The model itself or, for the torch back end on a GPU, one CUDA graph for all trainers."""
        network = self.network(theta)
        if not theta.is_cuda or not isinstance(network, TorchNetwork):
            return self
        if network not in self._graphs:
            self._graphs[network] = graphed(network, theta)
        return lambda *arguments: self._weighed(self._graphs[network](*arguments))

    def initial_parameters(self, *, seed: int, decoder_seed: int | None = None) -> Tensor:
        decoder_seed = seed if decoder_seed is None else decoder_seed
        capacity = self.settings.initial_capacity
        return initial_parameters(self.layout, seed=seed, decoder_seed=decoder_seed, capacity=capacity)

    def noise(
        self, like: Tensor, *, seed: int, step: int, purpose: str = "noise", out: Tensor | None = None
    ) -> Tensor:
        """The standard normal noise of one pass, on the device of `like`."""
        source = generator(seed, purpose, step, device=like.device)
        size = self.layout.noise_size
        return torch.randn(size, generator=source, device=like.device, dtype=torch.float32, out=out)

    def views(self, theta: Float[Tensor, " parameters"]) -> dict[str, Tensor]:
        if theta.shape != (self.layout.size,):
            raise ValueError(f"this task takes {self.layout.size} parameters, not {tuple(theta.shape)}")
        return named_views(self.layout, theta)

    def _weighed(self, output: Output) -> Output:
        output.loss_weights = self.settings.loss_weights
        return output

    def __getstate__(self) -> dict[str, object]:
        """A copy builds its own networks, since the kernels' memory can't be shared or pickled."""
        return self.__dict__ | {"_backends": {}, "_networks": {}, "_graphs": {}}
