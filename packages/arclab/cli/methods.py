"""From the options of `arclab solve` to a checked batch, for each method."""

from collections.abc import Callable, Generator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import compressarc
import qwen_adapter
from arc_tasks import Task
from arclab.adapting import AdaptationSpec
from arclab.adapting import batch as adapting
from arclab.cli.decoded import Decoded
from arclab.cli.outcome import Outcome
from arclab.cli.voted import Voted
from arclab.compressing import batch as compressing
from arclab.compressing.spec import RunSpec
from arclab.execution.runner import Runner

GENERATIONS = 1500


@dataclass(frozen=True)
class Batch:
    outcomes: Sequence[Outcome]
    run: Callable[..., Generator[Any, None, None]]
    """Takes the `deadline`, and yields what `Runner.spread` does."""


def compressarc_batch(
    runner: Runner,
    tasks: Sequence[Task],
    seeds: range,
    *,
    steps: int | None = None,
    backend: compressarc.Backend = "auto",
    bits: int | None = None,
    **settings: Any,
) -> Batch:
    evolving = settings.get("optimizer") == "es"
    each = [compressarc.Settings(seed=seed, scale_steps=evolving, **settings) for seed in seeds]
    specs = [RunSpec(task, own, backend) for task in tasks for own in each]
    steps = steps or (GENERATIONS if evolving else compressarc.STEPS)
    plans = compressing.plan_all(runner, specs, steps=steps, bits=bits)
    outcomes = [Voted(task, plans[i * len(seeds) :][: len(seeds)]) for i, task in enumerate(tasks)]
    return Batch(outcomes, partial(compressing.train, runner, plans))


def qwen_batch(
    runner: Runner,
    tasks: Sequence[Task],
    seeds: range,
    *,
    model: str = qwen_adapter.DEFAULT_MODEL,
    **settings: Any,
) -> Batch:
    each = [qwen_adapter.Settings(seed=seed, **settings) for seed in seeds]
    plans = adapting.plan_all(runner, [AdaptationSpec(task, model, own) for task in tasks for own in each])
    outcomes = [Decoded(task, plans[i * len(seeds) :][: len(seeds)]) for i, task in enumerate(tasks)]
    return Batch(outcomes, partial(adapting.adapt, runner, plans))
