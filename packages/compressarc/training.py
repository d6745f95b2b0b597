"""A run that can stop and go on, and `solve`, which is one such run from start to end."""

import gc
from collections.abc import Mapping, Sequence
from dataclasses import replace

import torch
from lightning.pytorch import Callback, LightningModule, Trainer
from torch import Tensor

from arc_optim.lightning import quiet_trainer
from arc_tasks import Task
from compressarc.callbacks import Vote
from compressarc.history import History
from compressarc.model import choose_backend
from compressarc.module import CompressARC, EvolvingCompressARC
from compressarc.sampling import sample
from compressarc.settings import SAMPLES, STEPS, Backend, Settings, is_all_black
from compressarc.solution import Samples, Solution

_MOMENTS = ("exp_avg", "exp_avg_sq")


class Training:
    """One task's run. On a CPU, it is the same bit for bit however it is split into calls and processes."""

    def __init__(
        self,
        task: Task,
        settings: Settings | None = None,
        *,
        backend: Backend = "auto",
        device: str = "auto",
        decoder_shift: Tensor | None = None,
    ) -> None:
        use_gpu = backend != "fused" and torch.cuda.is_available()
        self.device = torch.device(device if device != "auto" else "cuda" if use_gpu else "cpu")
        backend = choose_backend(backend, device=self.device.type)
        self.module = CompressARC(task, settings, backend=backend, decoder_shift=decoder_shift, log=False)
        self.vote = Vote(task)
        self._moments = _Moments(self.module)

    @property
    def updates(self) -> int:
        return self.module.updates

    @property
    def history(self) -> History:
        return self.vote.history

    @property
    def theta(self) -> Tensor:
        """A copy of the parameter vector as it is now, on the run's device."""
        return self.module.weights().detach().to(self.device, copy=True)

    def advance(self, steps: int, *, callbacks: Sequence[Callback] = ()) -> None:
        """Trains until `steps` updates are made in all, the run diverges, or a callback stops the trainer."""
        if steps > self.updates and not self.history.diverged:
            evolving = self.module.settings.optimizer == "es"
            module = EvolvingCompressARC(self.module) if evolving else self.module
            callbacks = [self._moments, self.vote, *callbacks]
            with quiet_trainer(self.device, max_steps=steps - self.updates, callbacks=callbacks) as trainer:
                trainer.fit(module)

    def sample(self, count: int = SAMPLES) -> Samples:
        return sample(self.module.model, self.theta, count=count, seed=self.module.settings.seed)

    def state_dict(self) -> dict[str, Tensor]:
        """A copy, on the CPU, of all that a run has changed. A callback may take it at the end of a batch."""
        state = {
            "updates": torch.tensor(self.updates),
            "coordinates": self.module.weights.coordinates,
            **self._moments.moments,
            **{f"vote.{name}": tensor for name, tensor in self.vote.state_dict().items()},
        }
        return {name: tensor.detach().to("cpu", copy=True) for name, tensor in state.items()}

    def load_state_dict(self, state: Mapping[str, Tensor]) -> None:
        self.module.weights.load_state_dict({"coordinates": state["coordinates"]})
        self.module.updates = int(state["updates"])
        self._moments.moments = {name: state[name].clone() for name in _MOMENTS}
        self.vote.load_state_dict({n.removeprefix("vote."): t for n, t in state.items() if "vote." in n})


class _Moments(Callback):
    """Carries Adam's state from one trainer to the next, in a form that doesn't depend on Lightning's."""

    def __init__(self, module: CompressARC) -> None:
        self.module = module
        self.moments = {name: torch.zeros_like(module.weights.coordinates) for name in _MOMENTS}

    def on_train_start(self, trainer: Trainer, module: LightningModule) -> None:
        [optimizer] = trainer.optimizers
        state = {"step": self.module.updates, **self.moments}
        optimizer.load_state_dict(optimizer.state_dict() | {"state": {0: state}})
        live = optimizer.state[self.module.weights.coordinates]
        self.moments = {name: live[name] for name in _MOMENTS}


def solve(
    task: Task,
    *,
    steps: int = STEPS,
    seed: int | None = None,
    settings: Settings | None = None,
    backend: Backend = "auto",
    device: str = "auto",
) -> Solution:
    """Trains a model on the task alone, and returns the two answers that it gave most, and most surely.

    `seed`, if given, replaces that of the settings.
    """
    if steps < 1:
        raise ValueError(f"steps must be at least 1, not {steps}")
    if is_all_black(task):
        return Solution.blank(task)
    settings = settings or Settings()
    training = Training(
        task, settings if seed is None else replace(settings, seed=seed), backend=backend, device=device
    )
    training.advance(steps)
    solution = replace(training.vote.solution, distinct=training.sample().solution.distinct)
    # Lightning holds a run in reference cycles, and the collector can't see how large its buffers are.
    del training
    gc.collect()
    return solution
