"""The ensemble's budgets, and the settings that they give its two solvers."""

import math
from typing import Annotated

from pydantic import Field

from arc_tasks.settings import CountOrZero, Positive, PositiveOrZero, checked
from arclab.execution.method import Method
from arclab.methods.conditioned import ConditionedMethod
from arclab.methods.search import SearchMethod
from compressarc import Backend, conditioned
from program_search.settings import Strategy, Text

_MOST_RUNS = 4
"""Full runs at effort 1. A small task could afford many more, which would add little."""


@checked
class Settings(Method):
    effort: Annotated[Positive, Field(le=1000)] = 1.0
    """It multiplies both budgets. Below 1 the search is paid first, since it gains more for the work."""
    search_effort: Positive = 10.0
    network_work: PositiveOrZero = 40.0
    """The most work that a task's conditioned runs get."""
    hints: CountOrZero = 0
    """How many of the search's planes the network is given. With any, it is also given the search's sizes."""
    by_evidence: bool = True
    """Train less where the search has a short exact program, and stop at a run that has settled."""
    primitives: tuple[Text, ...] = ()
    start_from: Text | None = None
    without: tuple[str, ...] = ()
    skip: tuple[Strategy, ...] = ()
    """These four are the search's."""
    backend: Backend = "auto"

    def __post_init__(self) -> None:
        _ = self.search  # which checks its own settings

    @property
    def search(self) -> SearchMethod:
        own = {name: getattr(self, name) for name in ("primitives", "start_from", "without", "skip")}
        return SearchMethod(effort=min(self._work, max(self.effort, 1) * self.search_effort), **own)

    @property
    def _work(self) -> float:
        return self.effort * (self.search_effort + self.network_work)

    @property
    def network(self) -> ConditionedMethod:
        return ConditionedMethod(seed=self.seed, backend=self.backend)

    def training_steps(self, step_work: float, share: float = 1) -> int:
        """What a share of the networks' budget buys. It is 0 if a run wouldn't get past its early steps."""
        most = conditioned.STEPS * math.ceil(_MOST_RUNS * self.effort)
        steps = int(share * min((self._work - self.search.effort) / step_work, most))
        return steps if steps > ConditionedMethod.early_steps else 0
