"""Pretraining that is measured on tasks which it doesn't learn."""

from collections.abc import Iterable, Sequence
from typing import Any

import torch
from torch.nn.functional import cross_entropy

from arc_tasks import InputError, Task, canonical
from qwen_adapter.model import GridModel
from qwen_adapter.pretraining import Pretraining, check_examples
from qwen_adapter.settings import PretrainingSettings

VALIDATION_LOSS = "validation_loss"
_ONE_IN, _MOST = 10, 100


def split(tasks: Sequence[Task], validation: Sequence[Task] = ()) -> tuple[list[Task], list[Task]]:
    """Tasks to learn, and tasks to validate on: by default a tenth, chosen by their content.

    A task that shares an example with one of those, even turned or recoloured, is left out.
    """
    by_content = sorted(tasks, key=lambda task: task.digest)
    held = list(validation) or by_content[: min(max(len(tasks) // _ONE_IN, 1), _MOST)]
    taken = {canonical(example) for task in held for example in task.demonstrations}
    if not (free := [task for task in tasks if taken.isdisjoint(map(canonical, task.demonstrations))]):
        raise InputError("no task is left to learn beside those that validate; give more tasks")
    return free, held


class ValidatedPretraining(Pretraining):
    """Logs `validation_loss`: the mean over the `validation` tasks, as they are, of the training loss."""

    def __init__(
        self,
        model: GridModel,
        tasks: Iterable[Task],
        settings: PretrainingSettings,
        validation: Iterable[Task],
    ) -> None:
        super().__init__(model, tasks, settings)
        self.validation = tuple(validation)
        if not self.validation:
            raise ValueError("there are no tasks to validate on")
        check_examples(model, self.validation)
        self.validation_losses: dict[int, float] = {}
        """By the number of updates."""

    def val_dataloader(self) -> Any:
        """One batch, which the ranks share out themselves. A sampler would count some tasks twice."""
        return range(1)

    def validation_step(self, batch: Any) -> None:
        total = torch.zeros((), device=self.device)
        for task in self.validation[self.global_rank :: self.trainer.world_size]:
            total += cross_entropy(*self.model.outputs(self.encode(task)))
        loss = float(self.trainer.strategy.reduce(total, reduce_op="sum")) / len(self.validation)
        self.log(VALIDATION_LOSS, loss, prog_bar=True, batch_size=1)
        if not self.trainer.sanity_checking:
            self.validation_losses[self.global_step] = loss

    def on_save_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        super().on_save_checkpoint(checkpoint)
        checkpoint["validation_losses"] = self.validation_losses

    def on_load_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        super().on_load_checkpoint(checkpoint)
        self.validation_losses = dict(checkpoint.get("validation_losses", {}))
