"""What needs Lightning: evolution strategies under a plain Trainer, and a Trainer for one run among many."""

import itertools
import logging
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, ClassVar

import torch
from lightning.pytorch import Trainer
from lightning.pytorch.plugins.environments import LightningEnvironment
from lightning.pytorch.utilities.warnings import PossibleUserWarning
from torch import Tensor, nn

from arc_optim.checkpoints import RestorableModule
from arc_optim.evolution import Candidate, EvolutionSettings, candidates, estimate_gradient
from arc_optim.projection import Projection
from arc_optim.vectors import split_like, trainable, widened

__all__ = ["EvolutionModule"]


class EvolutionModule(RestorableModule):
    """Evolves the trainable parameters of `model` in place, one generation to a step.

    `loss(model, candidate)` is called without gradients while the model holds the candidate's weights. It
    takes its data and its noise from `candidate.generation` or `candidate.draw`, so `fit` needs no data
    loader. Between steps the model holds the population's centre. Under DDP each rank evaluates a share of
    the pairs, and the ranks exchange only the losses.

    A step logs `loss`, the population's mean, and `forward_passes`, and hands callbacks its `losses`.
    """

    run_kind = "EvolutionModule"
    settings_type: ClassVar[Any] = EvolutionSettings

    def __init__(
        self, model: nn.Module, loss: Callable[[Any, Candidate], Tensor | float], settings: EvolutionSettings
    ) -> None:
        super().__init__()
        self.model = model
        self.loss = loss
        self.settings = settings
        self._centre: list[Tensor] = []
        """What Adam moves: each parameter itself, or a float32 copy of one in half precision."""

    def describe_run(self) -> dict[str, Any]:
        seeds = [module.seed for module in self.model.modules() if isinstance(module, Projection)]
        return {"settings": self.settings, "subspace seeds": seeds}

    def configure_optimizers(self) -> torch.optim.Optimizer:
        parameters = list(trainable(self.model).values())
        earlier = dict(enumerate(self._centre))
        self._centre = [_unrounded(parameter, earlier.get(i)) for i, parameter in enumerate(parameters)]
        return torch.optim.Adam(self._centre, lr=self.settings.learning_rate)

    def optimizer_step(self, *args: Any, **kwargs: Any) -> None:
        super().optimizer_step(*args, **kwargs)
        for parameter, centre in zip(trainable(self.model).values(), self._centre, strict=False):
            if centre is not parameter:
                parameter.detach().copy_(centre)

    def on_save_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        super().on_save_checkpoint(checkpoint)
        if not all(isinstance(centre, nn.Parameter) for centre in self._centre):
            checkpoint["centre"] = [centre.detach() for centre in self._centre]

    def on_load_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        super().on_load_checkpoint(checkpoint)
        self._centre = list(checkpoint.get("centre", ()))

    def train_dataloader(self) -> Any:
        return EndlessLoader()

    def on_train_start(self) -> None:
        if isinstance(self.trainer.model, nn.parallel.DistributedDataParallel):
            # As `no_sync()` does. Every rank makes the same update, so DDP has nothing to copy.
            self.trainer.model.require_backward_grad_sync = False

    def _moved(self) -> list[Tensor]:
        """A subclass's own optimiser moves the parameters themselves."""
        return self._centre or list(trainable(self.model).values())

    def training_step(self, batch: Any) -> dict[str, Tensor]:
        if not isinstance(batch, EndlessLoader):
            raise ValueError("EvolutionModule takes no data loader: let the loss choose its own data")
        refuse_accumulation(self.trainer, "population")
        generation = self.global_step
        parameters = list(trainable(self.model).values())
        centre = torch.cat([piece.detach().flatten() for piece in self._moved()])
        losses = self._population_losses(parameters, centre, generation)
        self._gradient = estimate_gradient(centre, self.settings, generation, losses)
        self.log("loss", losses.mean(), prog_bar=True, batch_size=1)
        self.log("forward_passes", float((generation + 1) * self.settings.population), batch_size=1)
        return {"loss": losses.mean(), "losses": losses}

    def backward(self, loss: Tensor, *args: Any, **kwargs: Any) -> None:
        """The estimate stands in for backpropagation; the rest of the step is the Trainer's own."""
        moved = self._moved()
        for tensor, piece in zip(moved, split_like(self._gradient, moved), strict=True):
            tensor.grad = piece

    @torch.no_grad()
    def _population_losses(self, parameters: list[Tensor], centre: Tensor, generation: int) -> Tensor:
        dtype = torch.float32 if self.device.type == "mps" else torch.float64  # MPS has no float64
        losses = torch.zeros(self.settings.population, dtype=dtype, device=self.device)
        share = range(self.global_rank, self.settings.pairs, self.trainer.world_size)
        try:
            for candidate in candidates(centre, self.settings, generation, share):
                _assign(parameters, candidate.vector)
                losses[candidate.member] = self.loss(self.model, candidate)
        finally:
            _assign(parameters, centre)
        # The other ranks hold zeros in these places, so the sum is exact.
        return self.trainer.strategy.reduce(losses, reduce_op="sum")


def refuse_accumulation(trainer: Trainer, setting: str) -> None:
    """For a module whose every step makes the data of one whole update. `setting` says how much that is."""
    if trainer.accumulate_grad_batches != 1:
        raise ValueError(
            f"accumulate_grad_batches must be 1, got {trainer.accumulate_grad_batches}; "
            f"for a larger update, raise the setting `{setting}`"
        )


def _unrounded(parameter: Tensor, earlier: Tensor | None) -> Tensor:
    """The parameter in float32 at least, with the digits of an earlier fit if it still rounds from them."""
    if widened(parameter) is parameter:
        return parameter
    if earlier is None or not torch.equal(earlier.to(parameter), parameter):
        earlier = parameter
    return widened(earlier.detach()).to(parameter.device, copy=True).requires_grad_()


def _assign(parameters: list[Tensor], vector: Tensor) -> None:
    for parameter, piece in zip(parameters, split_like(vector, parameters), strict=True):
        parameter.copy_(piece)


class EndlessLoader:
    """For a module that makes its own data. Its empty state lets Lightning resume in the middle of it."""

    def __iter__(self) -> Iterator["EndlessLoader"]:
        return itertools.repeat(self)

    def state_dict(self) -> dict[str, Any]:
        return {}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        pass


def ignore_advice() -> None:
    warnings.simplefilter("ignore", PossibleUserWarning)
    warnings.filterwarnings("ignore", ".*LeafSpec.* is deprecated")  # Lightning's own use of torch
    warnings.filterwarnings("ignore", "Checkpoint directory .* is not empty")  # as for any fit that resumes


@contextmanager
def quietly() -> Iterator[None]:
    """Holds back Lightning's banners and advice, which a study would repeat for every run."""
    names = ("pytorch.utilities.rank_zero", "fabric.utilities.rank_zero", "pytorch.accelerators.cuda")
    levels = {log: log.level for log in (logging.getLogger(f"lightning.{name}") for name in names)}
    try:
        for log in levels:
            log.setLevel(logging.WARNING)
        with warnings.catch_warnings():
            ignore_advice()
            yield
    finally:
        for log, level in levels.items():
            log.setLevel(level)


@contextmanager
def quiet_trainer(device: torch.device, **options: Any) -> Iterator[Trainer]:
    """A Trainer on `device` that writes nothing, inside `quietly`."""
    silent: dict[str, Any] = dict.fromkeys(
        ("logger", "enable_checkpointing", "enable_progress_bar", "enable_model_summary"), False
    )
    defaults: dict[str, Any] = silent | {"devices": 1 if device.index is None else [device.index]}
    # Otherwise Lightning takes the independent processes of a SLURM job for the ranks of one fit.
    defaults["plugins"] = [LightningEnvironment()]
    with quietly():
        yield Trainer(accelerator=device.type, **(defaults | options))
