"""A conditioned run, with the evidence that tells whether its weights hold the rule."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import torch
from torch import Tensor

from arc_tasks import Prediction, Task
from compressarc import training
from compressarc.conditioned.model import ConditionedModel
from compressarc.conditioned.settings import Settings
from compressarc.conditioned.vote import CHECK_EVERY, may_stop, weigh
from compressarc.demonstrations import demonstration_outputs
from compressarc.module import CompressARC
from compressarc.settings import Backend


class Conditioned(CompressARC):
    """Every few steps it decodes the demonstrations as it would a test input, and counts its wrong cells."""

    run_kind = "Conditioned"
    model_type = ConditionedModel
    settings_type = Settings
    fast_steps = True

    def __init__(self, task: Task, settings: Settings | None = None, **options: Any) -> None:
        super().__init__(task, settings, **options)
        self.wrong_cells: list[list[int]] = []
        """By check and demonstration."""

    def before_steps(self, most: int) -> int:
        if self.updates % CHECK_EVERY == 0:
            self.wrong_cells.append(self.check_demonstrations())
        return min(most, CHECK_EVERY - self.updates % CHECK_EVERY)

    def check_demonstrations(self) -> list[int]:
        guesses = demonstration_outputs(self.model, self.weights(), self.updates, silenced=True)
        pairs = zip(
            map(np.array, guesses),
            (np.array(e.output) for e in self.model.puzzle.task.demonstrations),
            strict=True,
        )
        return [int((ours != true).sum()) if ours.shape == true.shape else true.size for ours, true in pairs]

    def get_extra_state(self) -> Any:
        return self.updates, list(self.wrong_cells)

    def set_extra_state(self, state: Any) -> None:
        self.updates, self.wrong_cells = state[0], list(state[1])


class Training(training.Training):
    module_type = Conditioned
    module: Conditioned
    fast_steps = True

    def __init__(
        self, task: Task, settings: Settings | None = None, *, backend: Backend = "auto", device: str = "auto"
    ) -> None:
        super().__init__(task, settings, backend=backend, device=device)

    @property
    def prediction(self) -> Prediction:
        module = self.module
        return weigh(module.model.puzzle.task, self.history, np.array(module.wrong_cells), module.settings)

    @property
    def has_ended(self) -> bool:
        """A run also ends once it has settled: its demonstrations are right, and its guesses agree."""
        due = may_stop(self.updates, self.module.wrong_cells, self.module.settings)
        return super().has_ended or (due and bool(self.prediction.evidence.get("settled")))

    def state_dict(self) -> dict[str, Tensor]:
        return super().state_dict() | {"wrong_cells": torch.tensor(self.module.wrong_cells)}

    def load_state_dict(self, state: Mapping[str, Tensor]) -> None:
        rest = dict(state)
        if (wrong_cells := rest.pop("wrong_cells", None)) is None:
            raise ValueError("the state isn't a conditioned run's: it has no wrong_cells")
        super().load_state_dict(rest)
        self.module.wrong_cells = wrong_cells.tolist()
