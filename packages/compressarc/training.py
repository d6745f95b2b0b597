"""A run that can stop and go on, and `solve`, which is one such run from start to end."""

import gc
import math
import time
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, ClassVar

import numpy as np
import torch
from lightning.pytorch import Callback, LightningModule, Trainer
from torch import Tensor

from arc_optim.lightning import quiet_trainer, quietly
from arc_tasks import Task
from compressarc import optimizer_state
from compressarc.builds import choose_backend, default_device
from compressarc.callbacks import Vote
from compressarc.fused.steps import FusedStepper
from compressarc.history import History
from compressarc.module import CompressARC, EvolvingCompressARC
from compressarc.sampling import sample
from compressarc.settings import SAMPLES, STEPS, Backend, Settings, check_count, is_all_black
from compressarc.solution import Samples, Solution
from compressarc.stepper import Stepper
from compressarc.stepping import Stepping

_MOST_THREADS = 64


class Training:
    """One task's run. On a CPU, it is the same bit for bit however it is split into calls and processes."""

    module_type: ClassVar[type[CompressARC]] = CompressARC
    fast_steps = True
    """Lets kernels make whole steps in place of `update`. It isn't inherited: a subclass must ask."""

    def __init__(
        self,
        task: Task,
        settings: Settings | None = None,
        *,
        backend: Backend = "auto",
        device: str | torch.device = "auto",
        decoder_shift: Tensor | np.ndarray | None = None,
    ) -> None:
        self.device = _device(default_device(backend) if device == "auto" else device)
        backend = choose_backend(backend, self.device.type, settings)
        self.module = self.module_type(
            task, settings, backend=backend, decoder_shift=decoder_shift, log=False
        )
        self.vote = Vote(task)
        self.vote.follow(self.module)
        evolving = self.module.settings.optimizer == "es"
        self._fitted = EvolvingCompressARC(self.module) if evolving else self.module
        self.optimizer = self.module.kept_optimizer = self._fitted.configure_optimizers()
        kind = choose_stepper(self)
        self.stepper = kind(self) if kind else None
        with quiet_trainer(self.device, max_epochs=-1) as trainer:
            self._trainer: Any = trainer

    @property
    def updates(self) -> int:
        return self.module.updates

    @property
    def history(self) -> History:
        return self.vote.history

    @property
    def has_ended(self) -> bool:
        """Whether it takes no more steps, however many are asked for."""
        return self.vote.recorder.diverged

    @property
    def theta(self) -> Tensor:
        """A copy of the parameter vector as it is now, on the run's device."""
        return self.module.weights().detach().to(self.device, copy=True)

    def advance(
        self,
        steps: int | float,
        *,
        callbacks: Sequence[Callback] = (),
        until: float = math.inf,
        threads: int = 1,
    ) -> None:
        """Trains until `steps` updates are made in all, the run diverges, or a callback stops the trainer.

        It also stops, after one update at least, when `time.monotonic()` reaches `until`.
        With callbacks, each step is a batch of Lightning's own. No number depends on the kernels' `threads`.
        """
        check_count("threads", threads)
        self.module.model.threads = min(threads, _MOST_THREADS)
        if steps != math.inf:
            check_count("steps", steps, least=0)
        if steps <= self.updates or self.history.diverged or self.has_ended:
            return
        fitted: LightningModule = self._fitted
        watching = [self.vote, stop := _Stop(self, steps, until), *callbacks]
        if self.stepper and not callbacks:
            fitted, watching = Stepping(self.stepper, steps, until), [stop]
        self._trainer.callbacks, self._trainer.should_stop = watching, False
        with quietly():
            self._trainer.fit(fitted)

    def update(self) -> None:
        """One step by autograd, which a subclass may change. On a GPU, call it only during a fit."""
        step = self.module.training_step(None)
        self.optimizer.zero_grad()
        step["loss"].backward()
        self.module.on_before_optimizer_step(self.optimizer)
        self.optimizer.step()
        self.vote.recorder.observe(step["output"])

    def sample(self, count: int = SAMPLES) -> Samples:
        return sample(self.module.model, self.theta, count=count, seed=self.module.settings.seed)

    def state_dict(self) -> dict[str, Tensor]:
        """A copy, on the CPU, of all that a run has changed. A callback may take it at the end of a batch."""
        coordinates = self.module.weights.coordinates
        if ":" in self.module.settings.optimizer:
            self.module.set_next_rate(self.optimizer)  # so that it is the same however the steps were made
            kept = optimizer_state.flatten(self.optimizer)
        else:
            kept = {
                name: v for name, v in self.optimizer.state.get(coordinates, {}).items() if name != "step"
            }
        vote = {f"vote.{name}": tensor for name, tensor in self.vote.state_dict().items()}
        state = {"updates": torch.tensor(self.updates), "coordinates": coordinates, **kept, **vote}
        return {name: tensor.detach().to("cpu", copy=True) for name, tensor in state.items()}

    def load_state_dict(self, state: Mapping[str, Tensor]) -> None:
        if missing := {"updates", "coordinates", "vote.kl"} - state.keys():
            raise ValueError(f"the state isn't a run's: it has no {min(missing)}")
        if (theirs := len(state["coordinates"])) != (ours := len(self.module.weights.coordinates)):
            raise ValueError(f"the state is of another run: it trains {theirs} numbers, and this one {ours}")
        rest = {name: tensor.clone() for name, tensor in state.items()}
        with torch.no_grad():
            self.module.weights.coordinates.copy_(rest.pop("coordinates"))
        self.module.updates = int(rest.pop("updates"))
        self.vote.load_state_dict(
            {n.removeprefix("vote."): rest.pop(n) for n in state if n.startswith("vote.")}
        )
        if optimizer_state.KEY in rest:
            optimizer_state.restore(self.optimizer, rest)
        else:
            moments = {0: {"step": self.updates, **rest}} if self.updates else {}
            self.optimizer.load_state_dict(self.optimizer.state_dict() | {"state": moments})


def choose_stepper(run: Training) -> type[Stepper] | None:
    """The fastest that leaves nothing out of a step. With none, each step is a batch of Lightning's own."""
    settings, model = run.module.settings, run.module.model
    module_asks, run_asks = (vars(type(each)).get("fast_steps") for each in (run.module, run))
    if not module_asks or settings.optimizer == "es":
        return None
    if not run_asks or settings.subspace or settings.optimizer not in ("adam", "muon"):
        return Stepper
    if model.backend == "triton":
        from compressarc.gpu.steps import TritonStepper

        return TritonStepper
    return FusedStepper if model.backend == "fused" and not model.puzzle.gates else Stepper


def _device(name: str | torch.device) -> torch.device:
    try:
        device = torch.device(name)
    except RuntimeError:
        raise ValueError(f"device must be auto, cpu, cuda or cuda:N, not {name!r}") from None
    if device.type == "cuda" and (device.index or 0) >= (count := torch.cuda.device_count()):
        raise ValueError(f"the device is {device}, but torch sees {count} CUDA GPUs")
    return device


class _Stop(Callback):
    def __init__(self, run: Training, steps: int | float, until: float) -> None:
        self.run, self.steps, self.until = run, steps, until

    def on_train_batch_end(self, trainer: Trainer, *_: Any) -> None:
        run = self.run
        trainer.should_stop |= run.updates >= self.steps or run.has_ended or time.monotonic() >= self.until


def solve(
    task: Task,
    *,
    steps: int = STEPS,
    seed: int | None = None,
    settings: Settings | None = None,
    backend: Backend = "auto",
    device: str = "auto",
    threads: int = 1,
) -> Solution:
    """Trains a model on the task alone, and returns the two answers that it gave most, and most surely.

    `seed`, if given, replaces that of the settings.
    """
    check_count("steps", steps)
    if is_all_black(task):
        return Solution.blank(task)
    settings = settings or Settings()
    training = Training(
        task, settings if seed is None else replace(settings, seed=seed), backend=backend, device=device
    )
    training.advance(steps, threads=threads)
    solution = replace(training.vote.solution, distinct=training.sample().solution.distinct)
    # Lightning holds a run in reference cycles, and the collector can't see how large its buffers are.
    del training
    gc.collect()
    return solution
