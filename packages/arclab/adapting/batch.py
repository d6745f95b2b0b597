"""What an `AdaptationLab` and `arclab solve` share: checking a batch, and seeing each run through."""

import logging
import math
import time
from collections.abc import Generator, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from importlib.util import find_spec
from typing import Any

from arc_tasks import InputError
from arclab.adapting.records import prediction_from_arrays, prediction_to_arrays
from arclab.adapting.spec import AdaptationSpec, Plan
from arclab.execution.compute import usable_gpus
from arclab.execution.dispatch import Failure, Turn
from arclab.execution.runner import Runner
from arclab.execution.store import Shelf
from arclab.execution.workers import WorkerDied
from qwen_adapter.prediction import Prediction
from qwen_adapter.source import find_model

STINT_SECONDS = 30
"""The most that a crash can lose of an adaptation, unless one update takes longer."""


@dataclass(frozen=True)
class Report:
    plan: Plan
    updates: int
    prediction: Prediction | None = None
    worked: float = 0.0
    seconds: float = 0.0
    finished: bool = False

    @property
    def done(self) -> float:
        return 1.0 if self.prediction else self.updates / self.plan.effort


def plan_all(runner: Runner, specs: Iterable[AdaptationSpec], *, keep_lora: bool = False) -> list[Plan]:
    """Refuses a model that can't be had or loaded, and writes nothing. A task that can't run fails alone."""
    if not (find_spec("transformers") and find_spec("peft")):
        raise InputError("a language model needs transformers and peft: install arclab with its qwen extra")
    device = "cuda" if usable_gpus(runner.compute, runner.machine) else "cpu"
    find = cache(find_model)
    plans = [Plan(spec, find(spec.model), device, keep_lora) for spec in specs]
    for source in dict.fromkeys(plan.source for plan in plans if not _is_answered(runner, plan)):
        try:
            runner.workers([source.memory(0)])[0].call(in_worker, "check_model", source)
        except WorkerDied as error:
            raise InputError(
                f"model {source.name}: {error} on loading it; is it too large for the memory?"
            ) from None
        if not source.knows_grids:
            logging.getLogger("arclab").warning(
                "model %s has learnt text and not ARC's grids, so expect little until it is pretrained",
                source.name,
            )
    return plans


def adapt(
    runner: Runner, plans: Sequence[Plan], *, deadline: float = math.inf
) -> Generator[Report | Failure[Plan] | None, None, None]:
    fitting = []
    for plan in {plan.key: plan for plan in plans}.values():
        if (lack := runner.lack_of_memory(plan)) and not _is_answered(runner, plan):
            yield Failure(plan, InputError(f"it {lack}"))
        else:
            fitting.append(plan)
    yield from runner.spread(fitting, stored=_stored, take_turn=_take_turn, deadline=deadline)


def in_worker(name: str, *arguments: Any) -> Any:
    """Calls a function of `stints`, which only workers import, since it brings torch and transformers."""
    from arclab.adapting import stints

    return getattr(stints, name)(*arguments)


def _is_answered(runner: Runner, plan: Plan) -> bool:
    return _stored(plan, runner.store.shelf(plan.key)).prediction is not None


def _stored(plan: Plan, shelf: Shelf) -> Report:
    with suppress(OSError):  # the run's own turn will meet it, and fail alone
        if record := shelf.read("prediction"):
            return Report(plan, plan.spec.settings.steps, prediction_from_arrays(record))
    return Report(plan, 0)


def _take_turn(plan: Plan, turn: Turn, shelf: Shelf, device: str) -> Generator[Report, None, bool]:
    """Half an adaptation has no answer, so a run keeps its worker to the end, whatever its share of time."""
    steps = plan.spec.settings.steps
    if (record := shelf.read("prediction")) and (not plan.keep_lora or shelf.read("lora")):
        yield Report(plan, steps, prediction_from_arrays(record), finished=True)
        return True

    state = shelf.read("lora") or shelf.read("state")
    while state is None or len(state["losses"]) < steps:
        began, start = time.monotonic(), len(state["losses"]) if state else 0
        state = turn.worker.call(in_worker, "advance", plan, device, state, STINT_SECONDS)
        shelf.write("state", state)
        updates = len(state["losses"])
        yield Report(plan, updates, worked=(updates - start) / plan.effort, seconds=time.monotonic() - began)

    began, lora = time.monotonic(), {name: state[name] for name in ("losses", "lora")}
    prediction = turn.worker.call(in_worker, "decode", plan, device, lora)
    if plan.keep_lora:
        shelf.write("lora", lora)
    shelf.write("prediction", prediction_to_arrays(prediction, lora["losses"]))
    shelf.remove("state")
    yield Report(plan, steps, prediction, 1 - steps / plan.effort, time.monotonic() - began, finished=True)
    return True
