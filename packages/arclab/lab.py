"""A run store and its workers: ask for specs, and get runs back."""

from collections.abc import Callable, Generator, Iterable, Sequence
from contextlib import closing
from pathlib import Path
from typing import Self

from arclab.compute import Compute
from arclab.dispatch import Failure, Item, Turn, dispatch
from arclab.progress import BatchProgress
from arclab.run import Run, read_run
from arclab.runner import Runner
from arclab.spec import RunSpec
from arclab.workers import Result
from compressarc import STEPS

_CALL_BYTES = 1_000_000_000
"""The memory allowed for one call of `map`, whose real need isn't known."""


class RunsFailed(RuntimeError):
    """Some of a batch failed, and the rest finished. `errors` has each exception, by place in the batch."""

    def __init__(self, message: str, errors: dict[int, Exception] | None = None) -> None:
        super().__init__(message)
        self.errors = errors or {}


class Lab:
    """Use it in a `with` block. Workers start when there is work for them, and end with the block."""

    def __init__(self, store_folder: str | Path, compute: Compute | None = None) -> None:
        self._runner = Runner(store_folder, compute or Compute())

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._runner.close()

    def run_all(
        self, specs: Iterable[RunSpec], *, steps: int = STEPS, sample_every: int | None = None
    ) -> list[Run]:
        """The runs, in order. What is stored isn't computed again, and a shorter run is continued."""
        plans = self._runner.plan(specs, steps=steps, sample_every=sample_every)
        histories, errors = {}, {}
        with closing(self._runner.train(plans)) as reports:
            for report in reports:
                if isinstance(report, Failure):
                    errors[report.item.key] = report.error
                elif report and report.finished:
                    histories[report.plan.key] = report.history
        failed = {i: errors[plan.key] for i, plan in enumerate(plans) if plan.key in errors}
        _raise_failures(failed, [f"task {plan.spec.task.id!r}" for plan in plans])
        return [read_run(plan, self._runner.store.shelf(plan.key), histories[plan.key]) for plan in plans]

    def map(self, function: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
        """`function` of each item, in order, from the same workers. It must be picklable."""
        inputs = list(items)
        results: dict[int, Result] = {}
        errors: dict[int, Exception] = {}

        def work(place: int, turn: Turn) -> Generator[int, None, bool]:
            results[place] = turn.worker.call(function, inputs[place])
            yield place
            return True

        workers = self._runner.workers([_CALL_BYTES] * len(inputs))
        with (
            BatchProgress(dict.fromkeys(range(len(inputs)), 1), "calls") as progress,
            closing(dispatch(work, range(len(inputs)), workers)) as reports,
        ):
            for report in reports:
                if isinstance(report, Failure):
                    errors[report.item] = report.error
                elif report is not None:
                    progress.update(report, 1, worked=1, finished=True)
                progress.show()
        _raise_failures(errors, [f"item {place}" for place in range(len(inputs))])
        return [results[place] for place in range(len(inputs))]


def _raise_failures(errors: dict[int, Exception], names: Sequence[str]) -> None:
    if errors:
        lines = [f"{names[i]}: {type(error).__name__}: {error}" for i, error in sorted(errors.items())]
        message = "\n  ".join([f"{len(errors)} of {len(names)} failed, and the others finished:", *lines])
        raise RunsFailed(message, errors) from errors[min(errors)]
