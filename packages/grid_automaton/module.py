"""The automaton with one arm's head and loss, as a LightningModule."""

from functools import partial
from typing import Any

import torch
from jaxtyping import Float, Int64
from lightning.pytorch.utilities.types import OptimizerLRScheduler
from torch import Tensor, nn
from torch.nn.functional import linear

from arc_losses.functional import decode_colours
from arc_optim.checkpoints import RestorableModule
from arc_optim.seeds import generator
from arc_optim.settings import check_positive
from arc_tasks import Grid
from arc_tasks.checks import parse_grid
from grid_automaton.arms import make_arm
from grid_automaton.body import CHANNELS, Body
from grid_automaton.grids import COLOURS

WARM_UP_STEPS = 20
WEIGHT_DECAY = 0.3


class GridAutomaton(RestorableModule):
    """Trains on batches of (inputs, outputs): int64 colours, `(grids, height, width)`, padded with -100.

    For one seed, every arm starts from the same body and meets the same noise.
    """

    run_kind = "GridAutomaton"

    def __init__(self, arm: str, *, seed: int = 0, learning_rate: float = 0.02) -> None:
        super().__init__()
        check_positive("learning_rate", learning_rate)
        self.save_hyperparameters({"arm": arm, "seed": seed, "learning_rate": learning_rate})
        self.arm = make_arm(arm, seed)
        self.body = Body(seed)
        classes = COLOURS * self.arm.replicas
        head = torch.randn(classes, CHANNELS, generator=generator(seed, "automaton/head"))
        self.head = nn.Parameter(0.1 * head / CHANNELS**0.5)
        self.head_bias = nn.Parameter(torch.zeros(classes))

    def describe_run(self) -> dict[str, Any]:
        return dict(self.hparams)

    def forward(
        self, grids: Int64[Tensor, "grids height width"], noise: torch.Generator | None = None
    ) -> Float[Tensor, "grids classes height width"]:
        return linear(self.body(grids, noise), self.head, self.head_bias).movedim(-1, 1)

    def training_step(
        self, batch: tuple[Tensor, Tensor] | list[Tensor], batch_idx: int = 0
    ) -> Float[Tensor, ""]:
        inputs, outputs = batch
        part = batch_idx % self.trainer.accumulate_grad_batches
        purpose = f"automaton/noise/{part}" if part else "automaton/noise"
        noise = generator(self.hparams["seed"], purpose, self.global_step, device=self.device)
        loss = self.arm.loss(self(inputs, noise), outputs)
        self.log("loss", loss, batch_size=len(inputs))
        return loss

    def configure_optimizers(self) -> OptimizerLRScheduler:
        # Decay discourages the body from memorising the demonstrations. On the head it would cap the
        # model's confidence, which is a kind of smoothing, and so blur what the arms compare.
        groups: list[dict[str, Any]] = [
            {"params": self.body.parameters(), "weight_decay": WEIGHT_DECAY},
            {"params": [self.head, self.head_bias], "weight_decay": 0.0},
        ]
        adam = torch.optim.AdamW(groups, self.hparams["learning_rate"], (0.9, 0.99), fused=True)
        share = partial(_rate_share, steps=int(self.trainer.estimated_stepping_batches))
        schedule = torch.optim.lr_scheduler.LambdaLR(adam, share)
        return {"optimizer": adam, "lr_scheduler": {"scheduler": schedule, "interval": "step"}}

    @torch.no_grad()
    def predict_grid(self, grid: Grid) -> Grid:
        logits = self(torch.tensor([parse_grid(grid, "grid")], device=self.device))
        return tuple(map(tuple, decode_colours(logits, replicas=self.arm.replicas)[0].tolist()))


def _rate_share(step: int, steps: int) -> float:
    """Warm up, hold until half way, then fall to zero."""
    return min((step + 1) / WARM_UP_STEPS, 1.0, 2 * (1 - step / steps))
