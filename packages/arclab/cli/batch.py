"""Sees a checked batch through: trains it, and keeps the output folder true to it whenever it stops."""

import math
import signal
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import closing, contextmanager

from arc_tasks import InputError
from arc_tasks.errors import counted, printable
from arclab.cli.messages import FAILED, INTERRUPTED, say, show
from arclab.cli.methods import Batch
from arclab.cli.outcome import Outcome
from arclab.cli.output import OutputFolder, print_summary
from arclab.execution.dispatch import Failure
from arclab.execution.store import Store

_SUBMISSION_SECONDS = 2
_PICTURE_SECONDS = 0.3
_CLOSING_SECONDS = 1.5


def see_through(batch: Batch, store: Store, out: OutputFolder, deadline: float) -> int:
    """Returns the exit status."""
    outcomes = batch.outcomes
    undrawn = {outcome.task.id: outcome for outcome in outcomes}
    reserve = min(_CLOSING_SECONDS + _PICTURE_SECONDS * len(outcomes), 0.15 * (deadline - time.monotonic()))
    interrupted = False
    try:
        with _terminate_as_interrupt():
            for outcome in _train(batch, store, out, deadline - reserve):
                out.write_picture(undrawn.pop(outcome.task.id))
    except KeyboardInterrupt:
        interrupted = True
    out.write_submission(outcomes)
    while undrawn and not interrupted and time.monotonic() < deadline:
        out.write_picture(undrawn.popitem()[1])

    print_summary(outcomes)
    show("\n" + printable(f"Wrote {out.submission} and {counted(len(outcomes) - len(undrawn), 'picture')}."))
    if failed := sum(outcome.failed for outcome in outcomes):
        say(f"{counted(failed, 'task')} failed; the submission has the answers so far")
    if unfinished := sum(not (outcome.is_complete or outcome.failed) for outcome in outcomes):
        cause = "interrupted" if interrupted else "the time limit came"
        say(f"{cause} with {counted(unfinished, 'task')} unfinished; run the same command again to go on")
    return INTERRUPTED if interrupted else FAILED if failed else 0


def _train(batch: Batch, store: Store, out: OutputFolder, deadline: float) -> Iterator[Outcome]:
    """Yields each task as it is completed."""
    outcomes = batch.outcomes
    owners = defaultdict(list)  # tasks with the same grids share their runs
    for outcome in outcomes:
        for plan in outcome.plans:
            owners[plan.key].append(outcome)
    written, changed, store_is_read = -math.inf, True, False
    with closing(batch.run(deadline=deadline)) as reports:
        for report in reports:
            if report is None:
                store_is_read = True
            elif isinstance(report, Failure):
                kind = "" if isinstance(report.error, InputError) else f"{type(report.error).__name__}: "
                for outcome in owners[report.item.key]:
                    outcome.failed = True
                    say(f"task {outcome.task.id!r} failed: {kind}{report.error}")
            else:
                changed = True
                for outcome in owners[report.plan.key]:
                    for ending, data in outcome.take(report, store.shelf(report.plan.key)).items():
                        out.write_for(outcome.task, ending, data)
                    if outcome.is_complete:
                        yield outcome
            # Until the store is read, an earlier submission may know more than this one.
            if changed and store_is_read and time.monotonic() >= written + _SUBMISSION_SECONDS:
                out.write_submission(outcomes)
                written, changed = time.monotonic(), False


@contextmanager
def _terminate_as_interrupt() -> Iterator[None]:
    """Batch systems and containers stop a job with SIGTERM."""
    earlier = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, earlier)
