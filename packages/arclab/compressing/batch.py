"""What a `Lab` and `arclab solve` share: checking a batch, and training it on the workers."""

import logging
import math
from collections.abc import Generator, Iterable, Sequence
from contextlib import suppress

from arclab.compressing.records import NO_HISTORY, Plan, read_history
from arclab.compressing.resuming import Report, take_turn
from arclab.compressing.spec import RunSpec
from arclab.execution.compute import check_count, resolve
from arclab.execution.dispatch import Failure
from arclab.execution.runner import Runner
from arclab.execution.store import Shelf


def plan_all(
    runner: Runner,
    specs: Iterable[RunSpec],
    *,
    steps: int,
    sample_every: int | None = None,
    bits: int | None = None,
) -> list[Plan]:
    """Refuses whatever can't run, and writes nothing."""
    check_count("steps", steps)
    if sample_every is not None:
        check_count("sample_every", sample_every)
    plans = []
    for spec in specs:
        spec.settings.check(spec.task)
        plan = Plan(spec, *resolve(spec.backend, runner.compute, runner.machine), steps, sample_every, bits)
        if lack := runner.lack_of_memory(plan):
            raise ValueError(f"task {spec.task.id!r} {lack} (on the {plan.backend} back end)")
        plans.append(plan)
    kernels = runner.machine.kernels
    if not kernels.built and any(plan.spec.backend == "auto" and plan.device == "cpu" for plan in plans):
        logging.getLogger("arclab").warning(kernels.fallback_warning)
    return plans


def train(
    runner: Runner, plans: Sequence[Plan], *, deadline: float = math.inf
) -> Generator[Report | Failure[Plan] | None, None, None]:
    blank = {plan.key: plan for plan in plans if plan.is_blank}
    yield from (Report(plan, plan.steps, NO_HISTORY, finished=True) for plan in blank.values())
    others = [plan for plan in plans if not plan.is_blank]
    yield from runner.spread(others, stored=_stored, take_turn=take_turn, deadline=deadline)


def _stored(plan: Plan, shelf: Shelf) -> Report:
    history = NO_HISTORY
    with suppress(OSError):  # the run's own turn will meet it, and fail alone
        history = read_history(shelf).until(plan.steps)
    return Report(plan, len(history), history)
