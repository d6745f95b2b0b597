"""What watches a run: the vote, with its record of guesses, and snapshots of the weights."""

from typing import Any

from lightning.pytorch import Callback, LightningModule, Trainer
from torch import Tensor

from arc_tasks import Task
from compressarc.history import History
from compressarc.module import CompressARC
from compressarc.puzzle import Puzzle
from compressarc.recorder import Recorder
from compressarc.settings import check_count
from compressarc.solution import Solution


class Vote(Callback):
    """Records each step's guesses, and chooses two attempts from them. It stops a run that has diverged."""

    def __init__(self, task: Task) -> None:
        self._task = task
        self.recorder = Recorder(Puzzle.from_task(task))

    @property
    def history(self) -> History:
        return self.recorder.history

    @property
    def solution(self) -> Solution:
        return self.history.solution(self._task)

    def follow(self, module: CompressARC) -> None:
        """Takes the module's canvas and settings, which decide how its passes are read."""
        if module.model.puzzle.task.grids != self._task.grids:
            raise ValueError(f"the vote is for task {self._task.id!r}, but the module trains on another")
        self.recorder.puzzle, self.recorder.settings = module.model.puzzle, module.settings

    def setup(self, trainer: Trainer, pl_module: LightningModule, stage: str) -> None:
        for part in pl_module.modules():
            if isinstance(part, CompressARC):
                self.follow(part)

    def on_train_batch_end(self, trainer: Trainer, module: LightningModule, outputs: Any, *_: Any) -> None:
        self.recorder.observe(outputs["output"])
        trainer.should_stop |= self.recorder.diverged

    def state_dict(self) -> dict[str, Tensor]:
        return self.recorder.state_dict()

    def load_state_dict(self, state_dict: dict[str, Tensor]) -> None:
        self.recorder.load_state_dict(state_dict)


class Snapshots(Callback):
    """Keeps the parameter vector on the CPU after every `every` updates, in `thetas`, by update."""

    def __init__(self, every: int = 100) -> None:
        check_count("every", every)
        self.every = every
        self.thetas: dict[int, Tensor] = {}

    def on_train_batch_end(self, trainer: Trainer, module: LightningModule, *_: Any) -> None:
        learner = next(part for part in module.modules() if isinstance(part, CompressARC))
        if learner.updates % self.every == 0:
            self.thetas[learner.updates] = learner.weights().detach().to("cpu", copy=True)

    def state_dict(self) -> dict[str, Any]:
        return {"thetas": self.thetas}

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        self.thetas = dict(state_dict["thetas"])
