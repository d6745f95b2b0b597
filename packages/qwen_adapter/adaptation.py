"""A fresh LoRA, trained on one task's demonstrations."""

import math
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import torch
from jaxtyping import Float
from lightning.pytorch import Callback
from torch import Tensor, nn

from arc_optim.checkpoints import RestorableModule
from arc_optim.lightning import quiet_trainer, refuse_accumulation
from arc_optim.vectors import split_like
from arc_tasks import Task
from qwen_adapter.arguments import expect
from qwen_adapter.lora import with_lora
from qwen_adapter.losses import apply_loss, describe_loss, make_loss
from qwen_adapter.model import GridModel
from qwen_adapter.settings import Settings
from qwen_adapter.tokens import encode_examples
from qwen_adapter.updates import CLIP, precision_for, set_learning_rate
from qwen_adapter.views import training_view

_MOMENTS = ("exp_avg", "exp_avg_sq")


class Adaptation(RestorableModule):
    """`model` is never changed, so nothing carries over to the next task. `fit` needs no loader.

    `loss` takes the place of the one that the settings name: a module of `arc_losses`, or any that is
    called as cross-entropy is.
    """

    run_kind = "Adaptation"
    settings_type = Settings
    free_settings = ("views", "cutoff", "least_candidates", "max_side")

    def __init__(
        self, model: GridModel, task: Task, settings: Settings, *, loss: nn.Module | None = None
    ) -> None:
        super().__init__()
        expect(model=(model, GridModel), task=(task, Task), settings=(settings, Settings))
        model.check(task)
        self.task, self.settings, self.loss = task, settings, loss or make_loss(settings)
        self.losses: list[float] = []
        """Of each update so far."""
        self.model = model.copy(frozen=True)
        self.model.plan_for(settings.batch * len(encode_examples(task.demonstrations)))
        self.model.network = with_lora(self.model.network, rank=settings.rank, seed=settings.seed)
        self._lora = [parameter for parameter in self.model.parameters() if parameter.requires_grad]
        self._adam = torch.optim.Adam(self._lora, settings.learning_rate, foreach=True)
        self._loss_scale: list[float] = []
        """In float16: the scale, and the steps since it last changed."""

    def training_step(self, step: int) -> Float[Tensor, ""]:
        refuse_accumulation(self.trainer, "batch")
        task, settings = self.task, self.settings
        views = (training_view(task, settings, step * settings.batch + i) for i in range(settings.batch))
        sequences = (encode_examples(view.task(task).demonstrations) for view in views)
        logits, targets = zip(*map(self.model.outputs, sequences), strict=True)
        progress = step / max(1, settings.steps - 1)
        loss = apply_loss(self.loss, torch.cat(logits).float(), torch.cat(targets), progress=progress)
        self.losses.append(loss.item())
        self.log("loss", self.losses[-1], prog_bar=True, batch_size=settings.batch)
        return loss

    def set_next_rate(self, optimizer: torch.optim.Optimizer) -> None:
        set_learning_rate(
            optimizer, self.settings.learning_rate, step=len(self.losses), steps=self.settings.steps
        )

    def configure_optimizers(self) -> torch.optim.Optimizer:
        return self._adam

    def train_dataloader(self) -> Any:
        return _StepsLeft(self)

    def describe_run(self) -> dict[str, Any]:
        return {
            "task": self.task.digest[:16],
            "settings": self.settings,
            "loss": describe_loss(self.loss),
            "stride": self.model.stride,
        }

    def on_save_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        super().on_save_checkpoint(checkpoint)
        checkpoint["losses"] = list(self.losses)

    def on_load_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        super().on_load_checkpoint(checkpoint)
        # Loading writes into the frozen weights, which the caller's model shares.
        for name, weight in self.model.named_parameters("model"):
            saved = checkpoint["state_dict"].get(name, weight)
            if not weight.requires_grad and not torch.equal(saved.to(weight), weight):
                raise ValueError(f"the checkpoint adapts another model: {name} differs")
        self.losses = list(checkpoint.get("losses", [math.nan] * checkpoint["global_step"]))

    def on_train_epoch_end(self) -> None:
        self.trainer.should_stop = True

    def advance(self, *, device: str = "cpu", callbacks: Sequence[Callback] = ()) -> None:
        """Makes the updates that are left, unless a callback stops it sooner."""
        if len(self.losses) < self.settings.steps:
            where = torch.device(device)
            options = {"precision": precision_for(where.type), "gradient_clip_val": CLIP}
            with quiet_trainer(where, max_epochs=1, callbacks=list(callbacks), **options) as trainer:
                scaler = getattr(trainer.precision_plugin, "scaler", None)
                if scaler and self._loss_scale:
                    scale, streak = self._loss_scale
                    scaler.load_state_dict(
                        scaler.state_dict() | {"scale": scale, "_growth_tracker": int(streak)}
                    )
                trainer.fit(self)
                if scaler:
                    self._loss_scale = [scaler.get_scale(), scaler.state_dict()["_growth_tracker"]]

    def adapted(self) -> GridModel:
        """A model with the LoRA merged into its weights, which decodes faster."""
        merged = self.model.copy()  # merging writes into the weights, which the base model shares
        merged.network = merged.network.merge_and_unload().eval()
        return merged

    def progress(self) -> dict[str, Tensor]:
        """All that `restore` needs to go on. `losses` and `lora` alone restore a finished adaptation."""
        state = {"losses": torch.tensor(self.losses, dtype=torch.float64), "lora": _flat(self._lora)}
        if self._adam.state:
            for name in _MOMENTS:  # a layer that the model never calls has none
                state[name] = _flat(
                    [self._adam.state.get(p, {}).get(name, torch.zeros_like(p)) for p in self._lora]
                )
        if self._loss_scale:  # a step that overflows makes no update
            updates = self._adam.state.get(self._lora[0], {}).get("step", 0)
            state["loss_scale"] = torch.tensor([*self._loss_scale, float(updates)], dtype=torch.float64)
        return state

    @torch.no_grad()
    def restore(self, state: Mapping[str, Tensor]) -> None:
        self.losses = state["losses"].tolist()
        *self._loss_scale, updates = (
            state["loss_scale"].tolist() if "loss_scale" in state else [len(self.losses)]
        )
        pieces = {name: split_like(state[name], self._lora) for name in ("lora", *_MOMENTS) if name in state}
        for index, parameter in enumerate(self._lora):
            own = {name: split[index].clone() for name, split in pieces.items()}
            parameter.copy_(own.pop("lora"))
            if own:
                self._adam.state[parameter] = {"step": torch.tensor(float(updates)), **own}


class _StepsLeft:
    """Its length is the whole run's, since a Trainer that resumes counts the earlier steps against it."""

    def __init__(self, adaptation: Adaptation) -> None:
        self.adaptation = adaptation

    def __len__(self) -> int:
        return self.adaptation.settings.steps

    def __iter__(self) -> Iterator[int]:
        return iter(range(len(self.adaptation.losses), len(self)))

    def state_dict(self) -> dict[str, Any]:
        return {}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        pass


def _flat(tensors: Sequence[Tensor]) -> Float[Tensor, " numbers"]:
    return torch.cat([tensor.detach().cpu().flatten() for tensor in tensors])
