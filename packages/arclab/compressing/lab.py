"""A lab that also gives CompressARC's runs whole."""

from collections.abc import Iterable

from arclab.compressing.run import Run, read_run
from arclab.compressing.spec import RunSpec
from arclab.execution.lab import BaseLab
from arclab.execution.machine import check_count
from compressarc import STEPS


class Lab(BaseLab):
    """A run store and its workers. Use it in a `with` block."""

    def run_all(
        self, specs: Iterable[RunSpec], *, steps: int = STEPS, sample_every: int | None = None
    ) -> list[Run]:
        """The runs, in order. What is stored isn't computed again, and a shorter run is continued."""
        if sample_every is not None:
            check_count("sample_every", sample_every)
        specs = list(specs)
        results = self.finish(self.plan((spec.method(steps, sample_every), spec.task) for spec in specs))
        return [
            read_run(spec, result.jobs[0], self.store) for spec, result in zip(specs, results, strict=True)
        ]
