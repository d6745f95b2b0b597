"""One turn of a run: find what its shelf lacks, have a worker compute that, and store it stint by stint."""

import logging
from collections.abc import Generator
from dataclasses import dataclass
from typing import Any

import numpy as np

from arclab.compressing.records import Plan, Stint, read_history, samples_to_arrays
from arclab.execution.dispatch import Turn
from arclab.execution.store import Arrays, Shelf
from compressarc import History

STINT_STEPS = 100
"""The most that a crash can lose of a run."""
STINT_SECONDS = 10
"""A slow run reports sooner, so that its progress shows."""
_log = logging.getLogger("arclab")


@dataclass(frozen=True)
class Report:
    plan: Plan
    updates: int
    history: History
    """Of at most the plan's steps. It is ahead of `updates` while a longer run's beginning is made again."""
    trained: int = 0
    """The updates just made, as opposed to found in the store."""
    seconds: float = 0.0
    """What they took."""
    finished: bool = False

    @property
    def done(self) -> float:
        return self.updates / self.plan.steps

    @property
    def worked(self) -> float:
        return self.trained / self.plan.steps


def take_turn(plan: Plan, turn: Turn, shelf: Shelf, device: str) -> Generator[Report, None, bool]:
    history = read_history(shelf)
    if missing := _missing(plan, shelf, history):
        history, finished = yield from _train(plan, turn, shelf, device, history, missing[0])
        if not finished:
            return False
    history = history.until(plan.steps)
    if plan.bits and not history.diverged and shelf.read(name := packed_name(plan)) is None:
        shelf.write(name, turn.worker.call(_round, plan, shelf.read(f"weights-{plan.steps}")))
    yield Report(plan, plan.steps, history, finished=True)
    return True


def packed_name(plan: Plan) -> str:
    return f"packed-{plan.steps}-{plan.bits}"


def _missing(plan: Plan, shelf: Shelf, history: History) -> list[int]:
    """The updates that training has to pass through. A diverged run has nothing to sample after its end."""
    end = len(history) if history.diverged else plan.steps
    missing = [n for n in plan.checkpoints if n <= end and shelf.read(f"samples-{n}") is None]
    if end >= plan.steps and (shelf.read(f"weights-{plan.steps}") is None or len(history) < plan.steps):
        missing.append(plan.steps)
    return missing


def _train(
    plan: Plan, turn: Turn, shelf: Shelf, device: str, history: History, first_missing: int
) -> Generator[Report, None, tuple[History, bool]]:
    updates, state = _latest_state(shelf, first_missing)
    yield Report(plan, updates, history.until(plan.steps))
    seconds, agrees = turn.seconds, True
    while True:
        # A state that lies on a checkpoint whose samples are lost is sampled before it moves on.
        checkpoint = next(n for n in plan.checkpoints if n > updates or n == first_missing)
        limits = min(checkpoint, updates + STINT_STEPS), min(seconds, STINT_SECONDS)
        stint = turn.worker.call(_advance, plan, device, updates, None, *limits)
        stint = stint or turn.worker.call(_advance, plan, device, updates, state, *limits)
        if agrees and not (agrees := _same_beginning(stint.history, history)):
            _log.warning(
                "task %r: training it again gives other numbers than the stored run's, as on another kind of "
                "CPU or build; delete %s to have records of one run",
                *(plan.spec.task.id, shelf.folder),
            )
        if len(stint.history) > len(history) or stint.history.diverged:
            shelf.write("history", (history := stint.history).to_arrays())
        finished = stint.updates == plan.steps or stint.history.diverged
        _save(plan, shelf, stint, replaces=updates, finished=finished)
        yield Report(plan, stint.updates, history.until(plan.steps), stint.updates - updates, stint.seconds)
        updates, state, seconds = stint.updates, stint.state, seconds - stint.seconds
        first_missing = max(first_missing, updates + 1)
        if finished or seconds <= 0:
            return history, finished


def _same_beginning(one: History, other: History) -> bool:
    steps = min(len(one), len(other))
    return np.array_equal(one.loss[:steps], other.loss[:steps])


def _latest_state(shelf: Shelf, at_most: int) -> tuple[int, Arrays | None]:
    for updates in reversed(shelf.numbers("state")):
        if updates <= at_most and (state := shelf.read(f"state-{updates}")) is not None:
            return updates, state
    return 0, None


def _save(plan: Plan, shelf: Shelf, stint: Stint, *, replaces: int, finished: bool) -> None:
    """The state goes last, so that a run never resumes from beyond a record that it didn't write."""
    if stint.samples is not None:
        shelf.write(f"samples-{stint.updates}", stint.samples)
    if finished and not stint.history.diverged:
        shelf.write(f"weights-{plan.steps}", {"coordinates": stint.state["coordinates"]})
    if not stint.history.diverged:
        shelf.write(f"state-{stint.updates}", stint.state)
    states = shelf.numbers("state")
    for updates in states[:-1]:
        if finished or updates == replaces != stint.updates:
            shelf.remove(f"state-{updates}")


def _advance(*arguments: Any) -> Any:
    """Runs in the worker, so that only workers import torch and Lightning."""
    from arclab.compressing.stints import advance

    return advance(*arguments)


def _round(plan: Plan, weights: Arrays) -> Arrays:
    from arclab.compressing.packed import pack_coordinates, sample_packed
    from arclab.compressing.stints import free_runs

    assert plan.bits
    free_runs()
    data = pack_coordinates(plan.spec, weights["coordinates"], plan.bits)
    samples = sample_packed(data, plan.spec.task, backend=plan.backend)
    return {"file": np.frombuffer(data, dtype=np.uint8), **samples_to_arrays(samples)}
