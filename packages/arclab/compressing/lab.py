"""Ask for CompressARC's specs, and get runs back."""

from collections.abc import Iterable

from arclab.compressing.batch import plan_all, train
from arclab.compressing.run import Run, read_run
from arclab.compressing.spec import RunSpec
from arclab.execution.lab import BaseLab, last_reports
from compressarc import STEPS


class Lab(BaseLab):
    """A run store and its workers. Use it in a `with` block."""

    def run_all(
        self, specs: Iterable[RunSpec], *, steps: int = STEPS, sample_every: int | None = None
    ) -> list[Run]:
        """The runs, in order. What is stored isn't computed again, and a shorter run is continued."""
        plans = plan_all(self._runner, specs, steps=steps, sample_every=sample_every)
        return [
            read_run(plan, self._runner.store.shelf(plan.key), report.history)
            for plan, report in zip(plans, last_reports(plans, train(self._runner, plans)), strict=True)
        ]
