"""A run that can stop and go on, and `solve`, which is one such run from start to end."""

import gc
import math
import time
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, ClassVar

import torch
from lightning.pytorch import Callback, Trainer
from torch import Tensor

from arc_optim.lightning import quiet_trainer, quietly
from arc_tasks import Task
from compressarc.builds import choose_backend, default_device
from compressarc.callbacks import Vote
from compressarc.fused.steps import FusedSteps
from compressarc.history import History
from compressarc.module import CompressARC, EvolvingCompressARC
from compressarc.recorder import BATCH
from compressarc.sampling import sample
from compressarc.settings import SAMPLES, STEPS, Backend, Settings, is_all_black
from compressarc.solution import Samples, Solution


class Training:
    """One task's run. On a CPU, it is the same bit for bit however it is split into calls and processes."""

    module_type: ClassVar[type[CompressARC]] = CompressARC

    def __init__(
        self,
        task: Task,
        settings: Settings | None = None,
        *,
        backend: Backend = "auto",
        device: str = "auto",
        decoder_shift: Tensor | None = None,
    ) -> None:
        self.device = torch.device(default_device(backend) if device == "auto" else device)
        backend = choose_backend(backend, self.device.type, settings)
        self.module = self.module_type(
            task, settings, backend=backend, decoder_shift=decoder_shift, log=False
        )
        self.vote = Vote(task)
        self.vote.recorder.settings = self.module.settings
        evolving = self.module.settings.optimizer == "es"
        self._fitted = EvolvingCompressARC(self.module) if evolving else self.module
        self._whole: Any = None
        """What makes whole steps, without autograd, if anything can."""
        if backend == "triton" and self._is_plain():
            from compressarc.gpu.steps import TritonOptimizer

            network: Any = self.module.model.network(torch.empty(0, dtype=torch.float32, device=self.device))
            self._whole = TritonOptimizer(self.module.weights.coordinates, self.module.model, network)
            self.module.kept_optimizer = self._whole
        self.optimizer = self.module.kept_optimizer = self._fitted.configure_optimizers()
        if backend == "fused" and self._is_plain() and not self.module.model.puzzle.gates:
            self._whole = FusedSteps(self.module, self.optimizer)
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

    def advance(self, steps: int, *, callbacks: Sequence[Callback] = (), until: float = math.inf) -> None:
        """Trains until `steps` updates are made in all, the run diverges, or a callback stops the trainer.

        It also stops, after one update at least, when `time.monotonic()` reaches `until`.
        """
        if steps > self.updates and not self.history.diverged and not self.has_ended:
            unwatched = not callbacks and self._fitted is self.module
            self._trainer.callbacks = [self.vote, _Pace(self, steps, until, BATCH * unwatched), *callbacks]
            self._trainer.should_stop = False
            with quietly():
                self._trainer.fit(self._fitted)

    def update(self) -> None:
        """What one of Lightning's batches does, without its hooks. On a GPU, call it only during a fit."""
        step = self.module.training_step(None)
        self.optimizer.zero_grad()
        step["loss"].backward()
        self.module.on_before_optimizer_step(self.optimizer)
        self.optimizer.step()
        self.vote.recorder.observe(step["output"])

    def update_some(self, most: int, until: float = math.inf) -> int:
        """One update, or up to so many where kernels make whole steps. Gives how many it made."""
        if not self._whole or self._has_hooks():
            self.update()
            return 1
        done, count = self.updates, self.module.before_steps(min(most, BATCH))
        self.vote.recorder.observe_many(observations := self._whole.whole_steps(count, until))
        self.module.updates = done + len(observations)
        return len(observations)

    def _is_plain(self) -> bool:
        """Whether a whole step leaves nothing out, such as an edit or a subclass's own code."""
        settings, is_ours = self.module.settings, type(self).__module__.startswith("compressarc.")
        return is_ours and not settings.subspace and settings.optimizer in ("adam", "muon")

    def _has_hooks(self) -> bool:
        module, theta, optimizer = self.module, self.module.weights.coordinates, self.optimizer
        hooks = [theta._backward_hooks, theta._post_accumulate_grad_hooks]
        hooks += [optimizer._optimizer_step_pre_hooks, optimizer._optimizer_step_post_hooks]
        return any([*hooks, module._forward_pre_hooks, module._forward_hooks])

    def sample(self, count: int = SAMPLES) -> Samples:
        return sample(self.module.model, self.theta, count=count, seed=self.module.settings.seed)

    def state_dict(self) -> dict[str, Tensor]:
        """A copy, on the CPU, of all that a run has changed. A callback may take it at the end of a batch."""
        coordinates = self.module.weights.coordinates
        state = {
            "updates": self.updates,
            "coordinates": coordinates,
            **{name: v for name, v in self.optimizer.state.get(coordinates, {}).items() if name != "step"},
            **{f"vote.{name}": tensor for name, tensor in self.vote.state_dict().items()},
        }
        return {name: torch.as_tensor(value).detach().to("cpu", copy=True) for name, value in state.items()}

    def load_state_dict(self, state: Mapping[str, Tensor]) -> None:
        rest = {name: tensor.clone() for name, tensor in state.items()}
        self.module.weights.load_state_dict({"coordinates": rest.pop("coordinates")})
        self.module.updates = int(rest.pop("updates"))
        self.vote.load_state_dict({n.removeprefix("vote."): rest.pop(n) for n in state if "vote." in n})
        moments = {0: {"step": self.updates, **rest}} if self.updates else {}
        self.optimizer.load_state_dict(self.optimizer.state_dict() | {"state": moments})


class _Pace(Callback):
    """Stops the trainer in time. Between batches it makes `extra` updates, for which no hook is called.

    Lightning's hooks take a tenth of a small task's step.
    """

    def __init__(self, training: Training, steps: int, until: float, extra: int) -> None:
        self.training, self.steps, self.until, self.extra = training, steps, until, extra

    def on_train_start(self, *_: Any) -> None:
        """Lightning moves all of a loaded state to the device but the count, which fused Adam needs too."""
        optimizer = self.training.optimizer
        for parameter, state in optimizer.state.items() if optimizer.defaults.get("fused") else ():
            state["step"] = state["step"].to(parameter.device)

    def on_train_batch_end(self, trainer: Trainer, *_: Any) -> None:
        left = self.extra
        while left and not self._is_over():
            left -= self.training.update_some(min(left, self.steps - self.training.updates), self.until)
        trainer.should_stop |= self._is_over()

    def _is_over(self) -> bool:
        training = self.training
        return training.updates >= self.steps or training.has_ended or time.monotonic() >= self.until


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
