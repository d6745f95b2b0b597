"""The LightningModule that trains all of a model's weights on many tasks, on one device or several."""

import hashlib
from collections.abc import Iterable
from functools import lru_cache
from typing import Any

import torch
from jaxtyping import Float
from torch import Tensor
from torch.nn.functional import cross_entropy

from arc_optim import generator
from arc_optim.checkpoints import RestorableModule
from arc_optim.lightning import EndlessLoader
from arc_tasks import SYMMETRIES, Augmentation, InputError, Task
from qwen_adapter.arguments import expect
from qwen_adapter.model import GridModel
from qwen_adapter.settings import PretrainingSettings
from qwen_adapter.spawning import SentByValue
from qwen_adapter.tokens import Tokens, encode_examples
from qwen_adapter.updates import set_learning_rate

WEIGHT_DECAY = 0.1


class Pretraining(SentByValue, RestorableModule):
    """Learns the tasks' demonstrations. A step's data depends on its number alone, so `fit` needs no loader.

    An update has `settings.batch` sequences. DDP's ranks and accumulated batches each take a share of them.
    """

    run_kind = "Pretraining"
    settings_type = PretrainingSettings

    def __init__(self, model: GridModel, tasks: Iterable[Task], settings: PretrainingSettings) -> None:
        super().__init__()
        expect(model=(model, GridModel), tasks=(tasks, Iterable), settings=(settings, PretrainingSettings))
        if not (tasks := tuple(tasks)):
            raise ValueError("there are no tasks to pretrain on")
        check_examples(model, tasks)
        self.model, self.tasks, self.settings = model, tasks, settings
        self.losses: list[float] = []
        self._parts_done, self._loss = 0, 0.0

    def sequence(self, number: int) -> Tokens:
        """Each pass takes every task once, in an order and under a symmetry of its own."""
        seed, (epoch, place) = self.settings.seed, divmod(number, len(self.tasks))
        index = _order(seed, epoch, len(self.tasks))[place]
        task, key = self.tasks[index], f"pretraining/{seed}/{number}"
        view = Augmentation.draw(task, key, symmetry=(epoch + index) % SYMMETRIES)
        return self.encode(view.task(task))

    def encode(self, task: Task) -> Tokens:
        """Without the last examples, if it would be too long."""
        examples = list(task.demonstrations)
        while len(examples) > 1 and not self._fits(encode_examples(examples)):
            examples.pop()
        return encode_examples(examples)

    def training_step(self, batch: Any, batch_idx: int) -> Float[Tensor, ""]:
        settings, step, trainer = self.settings, self.global_step, self.trainer
        ranks, parts = trainer.world_size, trainer.accumulate_grad_batches
        if settings.batch < ranks * parts:
            raise ValueError(
                f"a batch of {settings.batch} can't be shared among {ranks} devices "
                f"with accumulate_grad_batches={parts}"
            )
        sequences = [self.sequence(step * settings.batch + place) for place in range(settings.batch)]
        # Lightning updates early at an epoch's end, or after resuming among the parts. Several are then due.
        due = parts if batch_idx + 1 == trainer.num_training_batches else batch_idx % parts + 1
        hands = _deal(sequences, ranks * parts)[self.global_rank :: ranks][self._parts_done : due]
        # One at a time, so that nothing is padded. Every task weighs the same, whatever its length.
        losses = [cross_entropy(*self.model.outputs(tokens)) for hand in hands for tokens in hand]
        loss = torch.stack(losses).sum() * (ranks * parts / settings.batch)
        self._parts_done = due
        self._loss += float(trainer.strategy.reduce(loss.detach().clone(), reduce_op="mean")) / parts
        if due == parts:
            self.losses.append(self._loss)
            self.log("loss", self._loss, prog_bar=True, batch_size=settings.batch)
            self._parts_done, self._loss = 0, 0.0
        return loss

    def setup(self, stage: str) -> None:
        shares = self.trainer.world_size * self.trainer.accumulate_grad_batches
        self.model.plan_for(self.settings.max_tokens * -(-self.settings.batch // shares))
        self._parts_done, self._loss = 0, 0.0
        self.zero_grad()  # a fit that stopped among the parts has left theirs

    def configure_optimizers(self) -> torch.optim.Optimizer:
        groups: list[dict[str, Any]] = [
            {"params": [p for p in self.parameters() if p.ndim > 1], "weight_decay": WEIGHT_DECAY},
            {"params": [p for p in self.parameters() if p.ndim <= 1], "weight_decay": 0.0},
        ]
        return torch.optim.AdamW(groups, self.settings.learning_rate, (0.9, 0.95), foreach=True)

    def train_dataloader(self) -> Any:
        return EndlessLoader()

    def set_next_rate(self, optimizer: torch.optim.Optimizer) -> None:
        set_learning_rate(
            optimizer, self.settings.learning_rate, step=self.global_step, steps=self.settings.steps
        )

    def on_train_batch_end(self, *_: Any) -> None:
        super().on_train_batch_end()
        self.trainer.should_stop |= self.global_step >= self.settings.steps

    def describe_run(self) -> dict[str, Any]:
        tasks = hashlib.sha256("".join(task.digest for task in self.tasks).encode()).hexdigest()
        return {"tasks": tasks[:16], "settings": self.settings, "stride": self.model.stride}

    def on_save_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        super().on_save_checkpoint(checkpoint)
        checkpoint["losses"] = self.losses

    def on_load_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        super().on_load_checkpoint(checkpoint)
        self.losses = list(checkpoint["losses"])

    def _fits(self, tokens: Tokens) -> bool:
        return len(tokens) <= self.settings.max_tokens and self.model.fits(tokens)


def check_examples(model: GridModel, tasks: Iterable[Task]) -> None:
    for task in tasks:
        expect(task=(task, Task))
        for example in task.demonstrations:
            try:
                model.check(Task(task.id, (example,), (((0,),),)))
            except InputError as error:
                raise InputError(f"task {task.id!r}: {error}") from None


def _deal(sequences: list[Tokens], shares: int) -> list[list[Tokens]]:
    """The longest first, each to the share that has least, since a step waits for the slowest rank."""
    hands: list[list[Tokens]] = [[] for _ in range(shares)]
    for tokens in sorted(sequences, key=len, reverse=True):
        min(hands, key=lambda hand: sum(map(len, hand))).append(tokens)
    return hands


@lru_cache(maxsize=2)
def _order(seed: int, epoch: int, tasks: int) -> list[int]:
    return torch.randperm(tasks, generator=generator(seed, "qwen/pretraining", epoch)).tolist()
