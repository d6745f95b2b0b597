"""CompressARC as Lightning modules: one trained by Adam, and one by evolution strategies."""

from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np
import torch
from torch import Tensor

from arc_optim import Candidate, EvolutionSettings, step_scale
from arc_optim.checkpoints import RestorableModule
from arc_optim.lightning import EvolutionModule
from arc_tasks import Task
from compressarc.graphs import Step
from compressarc.model import Model
from compressarc.outputs import Output
from compressarc.settings import Backend, Settings
from compressarc.weights import initial_weights, make_optimizer

EPOCH = 100
"""The data is the task itself, so an epoch is only a number of steps."""


class CompressARC(RestorableModule):
    """One task's model under Adam. `fit` needs no data loader, and a `Vote` callback reads off the answer.

    A step logs `loss`, `kl` and `reconstruction` unless `log` is false, and hands callbacks its `output`.
    """

    run_kind = "CompressARC"
    model_type: ClassVar[type[Model]] = Model
    settings_type = Settings
    fast_steps = True
    """Lets `Training` make steps without this module's hooks. It isn't inherited: a subclass must ask."""

    def __init__(
        self,
        task: Task,
        settings: Settings | None = None,
        *,
        backend: Backend = "auto",
        decoder_shift: Tensor | np.ndarray | None = None,
        log: bool = True,
    ) -> None:
        super().__init__()
        self.settings = settings or self.settings_type()
        decoder_shift = (
            None if decoder_shift is None else torch.as_tensor(decoder_shift).detach().cpu().clone()
        )
        self.model = self.model_type(task, self.settings, backend=backend)
        self.weights = initial_weights(self.model, self.settings, decoder_shift=decoder_shift)
        self.updates = 0
        """Counted across trainers, since the noise and the annealing depend on it."""
        self.kept_optimizer: torch.optim.Optimizer | None = None
        """If set, each fit goes on with this one, and makes none of its own."""
        self._logs = log
        self._pass: Step = self.model
        self._decoder_shift = decoder_shift

    def describe_run(self) -> dict[str, Any]:
        digest = self.model.puzzle.task.digest
        return {"task": digest[:16], "settings": self.settings, "decoder_shift": self._decoder_shift}

    @classmethod
    def restored_arguments(cls, run: Mapping[str, Any], given: Mapping[str, Any]) -> dict[str, Any]:
        return {"settings": run["settings"], "decoder_shift": run["decoder_shift"], **given}

    @property
    def step_scale(self) -> float:
        scaled = self.settings.scale_steps and self.settings.subspace
        return step_scale(self.model.layout.size, scaled) if scaled else 1.0

    def forward(self, draw: int | None = None, purpose: str = "noise") -> Output:
        """One pass at the present weights, by default with the present step's noise."""
        theta = self.weights()
        draw = self.updates if draw is None else draw
        noise = self.model.noise(theta, seed=self.settings.seed, step=draw, purpose=purpose)
        return self._pass(theta, noise.to(theta), self.updates)

    def before_steps(self, most: int) -> int:
        """Does what is due before the next step. Gives how many may follow before it is called again."""
        return most

    def training_step(self, batch: Any) -> dict[str, Any]:
        self.before_steps(1)
        output = self()
        self.updates += 1
        loss = output.loss
        if self._logs:
            self.log("loss", loss, prog_bar=True, batch_size=1)
            self.log_dict({"kl": output.kl.sum(), "reconstruction": output.reconstruction}, batch_size=1)
        return {"loss": loss, "output": output}

    def configure_optimizers(self) -> torch.optim.Optimizer:
        if self.kept_optimizer:
            return self.kept_optimizer
        if self.settings.optimizer == "es":
            raise ValueError("the optimizer es takes no gradients: fit EvolvingCompressARC(module)")
        fused = self.model.backend != "triton" and self.model.backend_for(self.weights.coordinates) == "fused"
        return make_optimizer(
            self.parameters(), self.settings, self.step_scale, self.model.layout, fused=fused
        )

    def on_before_optimizer_step(self, optimizer: torch.optim.Optimizer) -> None:
        self._set_rate(optimizer, self.updates - 1)  # for a step that is made without Lightning's hooks

    def set_next_rate(self, optimizer: torch.optim.Optimizer) -> None:
        self._set_rate(optimizer, self.updates)

    def _set_rate(self, optimizer: torch.optim.Optimizer, update: int) -> None:
        if self.settings.warmup_steps or self.settings.schedule != "constant":
            share = self.settings.rate_share(update)
            for group in optimizer.param_groups:
                group["lr"] = self.settings.learning_rate * self.step_scale * share

    def train_dataloader(self) -> Any:
        return range(EPOCH)

    def on_train_start(self) -> None:
        self._pass = self.model.for_training(self.weights())
        # Lightning moves all of a loaded state to the device but the count, which fused Adam needs there too.
        if (optimizer := self.kept_optimizer) and optimizer.defaults.get("fused"):
            for parameter, state in optimizer.state.items():
                state["step"] = state["step"].to(parameter.device)

    def on_train_batch_start(self, batch: Any, batch_idx: int) -> None:
        # Asked at each batch, since a callback may change the option during a fit.
        if (batches := self.trainer.accumulate_grad_batches) != 1:
            raise ValueError(f"accumulate_grad_batches must be 1, not {batches}: a step has the whole task")

    def teardown(self, stage: str) -> None:
        self._pass = self.model

    def get_extra_state(self) -> int:
        return self.updates

    def set_extra_state(self, state: int) -> None:
        self.updates = state


class EvolvingCompressARC(EvolutionModule):
    """Trains a `CompressARC` module by evolution strategies, with the population that its settings give.

    A mirrored pair shares its noise. What callbacks see of a generation is one more pass, at its centre.
    """

    run_kind = "EvolvingCompressARC"
    settings_type = Settings
    model: CompressARC

    def __init__(self, model: CompressARC) -> None:
        if model.settings.optimizer not in ("es", "adam") or model.settings.betas != Settings.betas:
            raise ValueError("evolution strategies have their own optimizer and betas: set optimizer to es")
        settings = EvolutionSettings(
            population=model.settings.population,
            noise=model.settings.perturbation * model.step_scale,
            learning_rate=model.settings.learning_rate * model.step_scale,
            seed=model.settings.seed,
        )
        super().__init__(model, _member_loss, settings)

    def describe_run(self) -> dict[str, Any]:
        return self.model.describe_run()

    @classmethod
    def restored_arguments(cls, run: Mapping[str, Any], given: Mapping[str, Any]) -> dict[str, Any]:
        """Takes the `model`, or the arguments to make one with, such as `task`."""
        if "model" in given:
            return dict(given)
        return {"model": CompressARC(**CompressARC.restored_arguments(run, given))}

    @property
    def global_step(self) -> int:
        return self.model.updates

    def training_step(self, batch: Any) -> dict[str, Any]:
        generation = super().training_step(batch)
        with torch.no_grad():
            centre = self.model()
        self.model.updates += 1
        return {**generation, "output": centre}

    def configure_optimizers(self) -> torch.optim.Optimizer:
        return self.model.kept_optimizer or super().configure_optimizers()

    def set_next_rate(self, optimizer: torch.optim.Optimizer) -> None:
        self.model.set_next_rate(optimizer)

    def on_train_start(self) -> None:
        super().on_train_start()
        self.model.on_train_start()

    def teardown(self, stage: str) -> None:
        self.model.teardown(stage)


def _member_loss(model: CompressARC, candidate: Candidate) -> Tensor:
    return model(candidate.draw, "population").loss
