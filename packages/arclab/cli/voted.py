"""A task's outcome under CompressARC: the answer that its runs vote for together."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain

from arc_tasks import Answer, Attempts
from arclab.cli.chance import chance_of, percent
from arclab.cli.outcome import Outcome, span
from arclab.compressing.records import Plan, samples_from_arrays
from arclab.compressing.resuming import Report, packed_name
from arclab.execution.store import Shelf
from compressarc import SAMPLES, History, Solution


@dataclass
class Voted(Outcome):
    plans: Sequence[Plan]
    diverged: set[str] = field(default_factory=set)
    frozen: dict[str, Solution] = field(default_factory=dict)
    """The vote of 100 samples of the final weights, rounded if the plan has bits."""
    sizes: dict[str, int] = field(default_factory=dict)
    """Of the packed files."""
    _histories: dict[str, History] = field(default_factory=dict)
    _solution: Solution | None = None

    def take(self, report: Report, shelf: Shelf) -> Mapping[str, bytes]:
        plan, history, files = report.plan, report.history, {}
        self._histories[plan.key], self.steps[plan.key], self._solution = history, len(history), None
        if report.finished:
            if history.diverged:
                self.diverged.add(plan.key)
            elif not plan.is_blank:
                record = shelf.expect(packed_name(plan) if plan.bits else f"samples-{plan.steps}")
                self.frozen[plan.key] = samples_from_arrays(record).solution
                if plan.bits:
                    files[f".seed{plan.spec.settings.seed}.arcq"] = record["file"].tobytes()
                    self.sizes[plan.key] = record["file"].size
            self.finished.add(plan.key)
        if self.is_complete:
            # A batch's histories together could fill the memory.
            self._solution, self._histories = self.solution, {}
        return files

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
    def chance(self) -> float | None:
        if len(self.plans) > 1 or not (frozen := self.frozen.get(self.plans[0].key)) or not frozen.distinct:
            return None
        return chance_of(self.plans[0], confidence=self.solution.confidence, distinct=frozen.distinct)

    @property
    def attempts(self) -> tuple[Attempts, ...]:
        return self.solution.attempts

    @property
    def captions(self) -> Sequence[tuple[str, str]]:
        first, second = (f"{share:.0%} of the vote" for share in self.solution.shares)
        return [(first, second)] * len(self.task.test_inputs)

    @property
    def figures(self) -> Mapping[str, str]:
        first, second = (
            f"{share:.1%}" if any(self.steps.values()) else "-" for share in self.solution.shares
        )
        return {
            "attempt 1\nvote": first,
            "attempt 2\nvote": second,
            f"distinct\nin {SAMPLES}": span(vote.distinct for vote in self.frozen.values() if vote.distinct),
            **({} if (chance := self.chance) is None else {"chance\nright": percent(chance)}),
            **({"bytes": span(self.sizes.values())} if self.sizes else {}),
        }

    @property
    def status(self) -> str:
        if (status := super().status) != "done":
            return status
        if self.diverged:
            return "diverged" if len(self.diverged) == len(self.plans) else f"{len(self.diverged)} diverged"
        return "all black" if self.plans[0].is_blank else status


def pool_frozen(solutions: list[Solution]) -> Solution:
    """Each model gives its two attempts their shares of its own vote."""
    totals: dict[Answer, float] = defaultdict(float)
    for solution in solutions:
        for answer, share in zip(zip(*solution.attempts, strict=True), solution.shares, strict=True):
            totals[answer] += share / len(solutions)
    first, second, *_ = 2 * sorted(totals, key=totals.__getitem__, reverse=True)
    attempts: tuple[Attempts, ...] = tuple(zip(first, second, strict=True))
    return Solution(attempts, (totals[first], totals[second] if second != first else 0.0))
