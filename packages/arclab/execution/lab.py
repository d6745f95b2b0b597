"""What the labs of all methods have: workers for the length of a block, and one way to report failures."""

from collections.abc import Callable, Generator, Iterable, Sequence
from contextlib import closing
from pathlib import Path
from typing import Self

from arclab.execution.compute import Compute
from arclab.execution.dispatch import Failure, Item, Turn, dispatch
from arclab.execution.progress import BatchProgress
from arclab.execution.runner import Plan, Report, Runner
from arclab.execution.workers import Result, Worker

_CALL_BYTES = 1_000_000_000
"""The memory allowed for one call of `map`, whose real need isn't known."""


class RunsFailed(RuntimeError):
    """Some of a batch failed, and the rest finished. `errors` has each exception, by place in the batch."""

    def __init__(self, message: str, errors: dict[int, Exception] | None = None) -> None:
        super().__init__(message)
        self.errors = errors or {}


class BaseLab:
    """Use it in a `with` block. Workers start when there is work for them, and end with the block."""

    def __init__(self, store_folder: str | Path, compute: Compute | None = None) -> None:
        self._runner = Runner(store_folder, compute or Compute())

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._runner.close()

    def map(self, function: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
        """`function` of each item, in order, from the same workers. It must be picklable."""
        inputs = list(items)
        workers = self._runner.workers([_CALL_BYTES] * len(inputs))
        return self._call_each(lambda i, turn: turn.worker.call(function, inputs[i]), workers, len(inputs))

    def _call_each(
        self, call: Callable[[int, Turn], Result], workers: Sequence[Worker], count: int
    ) -> list[Result]:
        results: dict[int, Result] = {}
        errors: dict[int, Exception] = {}

        def work(place: int, turn: Turn) -> Generator[int, None, bool]:
            results[place] = call(place, turn)
            yield place
            return True

        with (
            BatchProgress(dict.fromkeys(range(count), 1), "calls") as progress,
            closing(dispatch(work, range(count), workers)) as reports,
        ):
            for report in reports:
                if isinstance(report, Failure):
                    errors[report.item] = report.error
                elif report is not None:
                    progress.update(report, 1, worked=1, finished=True)
                progress.show()
        _raise_failures(errors, [f"item {place}" for place in range(count)])
        return [results[place] for place in range(count)]


def last_reports(
    plans: Sequence[Plan], reports: Generator[Report | Failure[Plan] | None, None, None]
) -> list[Report]:
    """The report with which each plan finished. If any failed, raises once the others have finished."""
    finished, errors = {}, {}
    with closing(reports):
        for report in reports:
            if isinstance(report, Failure):
                errors[report.item.key] = report.error
            elif report and report.finished:
                finished[report.plan.key] = report
    failed = {i: errors[plan.key] for i, plan in enumerate(plans) if plan.key in errors}
    _raise_failures(failed, [f"task {plan.spec.task.id!r}" for plan in plans])
    return [finished[plan.key] for plan in plans]


def _raise_failures(errors: dict[int, Exception], names: Sequence[str]) -> None:
    if errors:
        lines = [f"{names[i]}: {type(error).__name__}: {error}" for i, error in sorted(errors.items())]
        message = "\n  ".join([f"{len(errors)} of {len(names)} failed, and the others finished:", *lines])
        raise RunsFailed(message, errors) from errors[min(errors)]
