"""The program search as a method. It is one step, and has no use for a seed."""

from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Self

import program_search
from arc_tasks import Prediction, Task, code
from arclab.execution.method import Cost, Learner, Method
from arclab.execution.workers import Workers
from program_search.native import library

_WORK = 4.0
"""The mean of a search at effort 1. An easy task takes far less."""


@dataclass(frozen=True, kw_only=True)
class SearchMethod(program_search.Settings, Method):
    """Has the fields of `program_search.Settings`."""

    steps: int = field(default=1, init=False)

    answers_early = False
    packages = ("program_search",)

    def start(self, task: Task, device: str) -> Learner:
        return _Search(self, task)

    def cost(self, task: Task) -> Cost:
        return Cost(_WORK * self.effort, int(min(0.3 + 0.3 * self.effort, 2) * 1e9))

    def place(self, workers: Workers) -> tuple[Self, str]:
        sources, built = Path(program_search.__file__).with_name("kernels"), library()
        if built and (fault := code.changed_since_build(sources, Path(built._name))):
            raise ValueError(fault)
        return replace(self, primitives=tuple(str(Path(path).resolve()) for path in self.primitives)), "cpu"

    def identity(self, device: str) -> dict[str, Any]:
        return {"method": self.name(), "numerics": program_search.NUMERICS, "effort": float(self.effort)}

    def edits(self) -> dict[str, str]:
        return super().edits() | {str(n): code.digest(Path(path)) for n, path in enumerate(self.primitives)}


class _Search(Learner):
    def __init__(self, settings: program_search.Settings, task: Task) -> None:
        self.settings, self.task = settings, task

    def step(self) -> None:
        self.result = program_search.search(self.task, self.settings)

    def prediction(self) -> Prediction:
        """Each candidate also names the primitives of its program."""
        used = {str(program): " ".join(sorted(program.primitives)) for program in self.result.programs}
        prediction = self.result.prediction
        candidates = [
            [
                replace(c, evidence={**c.evidence, "primitives": used.get(str(c.evidence["program"]), "")})
                for c in ranked
            ]
            for ranked in prediction.candidates
        ]
        return replace(prediction, candidates=candidates)
