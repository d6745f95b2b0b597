"""What the command knows of each task: how far its runs are, and the answer that they give together."""

from collections import defaultdict
from dataclasses import dataclass, field
from itertools import chain

from arc_tasks import Attempts, Task
from arclab.records import Plan, samples_from_arrays
from arclab.resuming import Report, packed_name
from arclab.run import expect
from arclab.store import Shelf
from compressarc import Answer, History, Solution


@dataclass
class Outcome:
    """One task's runs, a seed each. All dicts are by a run's key."""

    task: Task
    plans: list[Plan]
    steps: dict[str, int] = field(default_factory=dict)
    finished: set[str] = field(default_factory=set)
    diverged: set[str] = field(default_factory=set)
    failed: bool = False
    frozen: dict[str, Solution] = field(default_factory=dict)
    """The vote of 100 samples of the final weights, rounded if the plan has bits."""
    sizes: dict[str, int] = field(default_factory=dict)
    """Of the packed files."""
    _histories: dict[str, History] = field(default_factory=dict)
    _solution: Solution | None = None

    def take(self, report: Report, shelf: Shelf) -> bytes | None:
        """Returns the run's packed file, once there is one."""
        plan, history, packed = report.plan, report.history, None
        self._histories[plan.key], self.steps[plan.key], self._solution = history, len(history), None
        if report.finished:
            if history.diverged:
                self.diverged.add(plan.key)
            elif not plan.is_blank:
                record = expect(shelf, packed_name(plan) if plan.bits else f"samples-{plan.steps}")
                self.frozen[plan.key] = samples_from_arrays(record)[2]
                if plan.bits:
                    packed = record["file"].tobytes()
                    self.sizes[plan.key] = len(packed)
            self.finished.add(plan.key)
        if self.is_complete:
            # A batch's histories together could fill the memory.
            self._solution, self._histories = self.solution, {}
        return packed

    @property
    def is_complete(self) -> bool:
        return len(self.finished) == len(self.plans)

    @property
    def solution(self) -> Solution:
        """Runs vote in order of seed, so that a tie doesn't depend on which finished first."""
        if self._solution is None:
            keys = [plan.key for plan in self.plans]
            if self.sizes:
                self._solution = pool_frozen([self.frozen[key] for key in keys if key in self.frozen])
            else:
                ballots = (self._histories[key].ballots() for key in keys if key in self._histories)
                self._solution = Solution.from_ballots(self.task, chain.from_iterable(ballots))
        return self._solution

    @property
    def status(self) -> str:
        if self.failed:
            return "failed"
        if not self.is_complete:
            return "stopped" if any(self.steps.values()) else "not started"
        if self.diverged:
            return "diverged" if len(self.diverged) == len(self.plans) else f"{len(self.diverged)} diverged"
        return "all black" if self.plans[0].is_blank else "done"


def pool_frozen(solutions: list[Solution]) -> Solution:
    """Each model gives its two attempts their shares of its own vote."""
    totals: dict[Answer, float] = defaultdict(float)
    for solution in solutions:
        for answer, share in zip(zip(*solution.attempts, strict=True), solution.shares, strict=True):
            totals[answer] += share / len(solutions)
    first, second, *_ = 2 * sorted(totals, key=totals.__getitem__, reverse=True)
    attempts: tuple[Attempts, ...] = tuple(zip(first, second, strict=True))
    return Solution(attempts, (totals[first], totals[second] if second != first else 0.0))
