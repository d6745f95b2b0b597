"""The one training loop: a worker makes steps, and the lab's own process stores what they gave."""

import gc
import math
import os
import threading
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import partial

from arc_tasks import InputError, Task
from arc_tasks.checks import parse_grid
from arclab.execution.dispatch import Calls
from arclab.execution.records import Records
from arclab.execution.scheduling import Entry
from arclab.execution.spec import RunSpec, describe
from arclab.execution.store import Arrays, from_json_array

_live = threading.local()
"""In a worker: its last run, by request, device and steps. Going on with that needs no state."""


@dataclass(frozen=True)
class Save:
    steps: int
    records: Mapping[str, Arrays]
    state: Arrays | None
    cpu_seconds: float


def train(records: Records, entry: Entry, device: str, seconds: float, threads: Callable[[], int]) -> Calls:
    """Until the run is finished or its seconds are over. It keeps `entry.latest` as the store has it."""
    spec, method = records.spec, records.method
    with records.folder.locked() as is_ours:
        if not is_ours:
            yield partial(time.sleep, 0.2)
            return False
        run = records.run()
        entry.latest = run if run.finished else replace(run, status="stopped")
        steps, state = records.resume()
        end = time.monotonic() + seconds if method.answers_early else math.inf
        while not entry.latest.finished:
            limits = records.next_stop(steps), min(end - time.monotonic(), method.save_seconds), threads()
            save = yield partial(advance, spec, device, steps, None, *limits)
            save = save or (yield partial(advance, spec, device, steps, state or {}, *limits))
            _store(records, save, steps)
            entry.latest = records.run()
            if save.steps == steps == method.steps and not entry.latest.finished:
                raise OSError(f"{records.folder.path}: the run has ended, but its records don't show it")
            steps, state = save.steps, save.state
            if time.monotonic() >= end and state is not None:  # with no state, it would start again
                break
        return entry.latest.finished


def _store(records: Records, save: Save, start: int) -> None:
    """The state goes last, so that it is never ahead of a record."""
    folder, method, about = records.folder, records.method, records.folder.about()
    folder.write_about(
        {"task": records.task.id, "method": method.name(), "version": method.version}
        | {"settings": method.changes(), "cpu_seconds": about.get("cpu_seconds", 0) + save.cpu_seconds}
        | {"steps_made": about.get("steps_made", 0) + max(save.steps - start, 0)}
    )
    for name, record in save.records.items():
        records.write(name, record)
    goes_on = method.continues or save.steps < method.steps
    if save.state is not None and goes_on:
        folder.write(f"state-{save.steps}", save.state)
    states = folder.numbers("state")
    for steps in states[:-1] if goes_on else states:  # a longer run's stays
        if save.steps == method.steps or steps == start != save.steps:
            folder.remove(f"state-{steps}")


def advance(
    spec: RunSpec, device: str, start: int, state: Arrays | None, stop: int, seconds: float, threads: int
) -> Save | None:
    """Runs in the worker. Gives None if it needs the state and wasn't sent it. An empty one starts anew."""
    live = vars(_live)
    if (learner := live.pop(repr((spec.request, device, start)), None)) is None:
        if start and state is None:
            return None
        if describe(spec.settings) != spec.description:
            raise RuntimeError("the worker's code isn't the command's; was a file edited meanwhile?")
        live.clear()
        gc.collect()  # Lightning holds a run in reference cycles, and the collector can't see its size
        if not spec.cost.shares_process:  # or the other threads' runs would never be freed
            gc.freeze()  # what is left is there to stay, so the next collection needn't walk through it
        learner = spec.settings.start(spec.task, device)
        if state:
            learner.steps = start
            learner.load(state)
    clock = time.thread_time if spec.cost.shares_process else _process_time
    began, learner.threads = clock(), threads
    learner.advance(stop, time.monotonic() + seconds)
    save = Save(learner.steps, learner.records(), learner.state(), clock() - began)
    _check_answer(save, spec.task)
    if learner.steps < spec.settings.steps:
        live[repr((spec.request, device, learner.steps))] = learner
    return save


def _process_time() -> float:
    """With that of the helpers that have ended."""
    used = os.times()
    return time.process_time() + used.children_user + used.children_system


def _check_answer(save: Save, task: Task) -> None:
    """A wrong prediction is refused before it is stored, so that it can't spoil a submission."""
    if record := save.records.get(f"answer-{save.steps}"):
        columns = from_json_array(record["json"])["candidates"]
        if len(columns) != len(task.test_inputs) or not all(columns):
            raise InputError(f"a prediction needs candidates for each of {len(task.test_inputs)} test inputs")
        for candidate in (candidate for column in columns for candidate in column):
            parse_grid(candidate["grid"], "a candidate's grid")
            if not 0 <= candidate["weight"] <= 1:
                raise InputError(f"a candidate's weight must be from 0 to 1, not {candidate['weight']}")
