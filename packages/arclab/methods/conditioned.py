"""The conditioned solver as a method. It is placed and costed as CompressARC is."""

from dataclasses import dataclass
from typing import Any, ClassVar

from arc_tasks import Prediction, Task
from arclab.execution.method import Learner
from arclab.execution.store import Arrays
from arclab.methods.network import NetworkMethod
from compressarc import Solution, conditioned, is_all_black
from compressarc.settings import NUMERICS


@dataclass(frozen=True, kw_only=True)
class ConditionedMethod(conditioned.Settings, NetworkMethod):
    """Has the fields of `compressarc.conditioned.Settings`."""

    steps: int = conditioned.STEPS

    settings_type: ClassVar[Any] = conditioned.Settings

    def identity(self, device: str) -> dict[str, Any]:
        return super().identity(device) | {"numerics": [NUMERICS, conditioned.NUMERICS]}

    def start(self, task: Task, device: str) -> Learner:
        return _BlackLearner(task) if is_all_black(task) else _ConditionedLearner(self, task, device)


class _ConditionedLearner(Learner):
    def __init__(self, method: ConditionedMethod, task: Task, device: str) -> None:
        self.training = conditioned.Training(
            task, method.model_settings, backend=method.backend, device=device
        )

    def advance(self, steps: int, until: float) -> None:
        """A run that has diverged keeps the answer that it had."""
        self.training.advance(steps, until=until)
        self.steps = steps if self.training.history.diverged else self.training.updates

    def prediction(self) -> Prediction:
        return self.training.prediction

    def state(self) -> Arrays:
        return {name: value.numpy() for name, value in self.training.state_dict().items()}

    def load(self, state: Arrays) -> None:
        import torch

        self.training.load_state_dict({name: torch.tensor(array) for name, array in state.items()})


class _BlackLearner(Learner):
    def __init__(self, task: Task) -> None:
        self.solution = Solution.blank(task)

    def step(self) -> None:
        """There is nothing to learn."""

    def prediction(self) -> Prediction:
        return self.solution.prediction
