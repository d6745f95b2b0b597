"""What a worker does for an adaptation. It keeps the last model, and nothing of any task."""

import gc
import threading
import time
from collections.abc import Sequence
from functools import lru_cache

import torch
from tqdm import tqdm

from arc_tasks import Grid, InputError
from arclab.adapting.spec import Plan
from arclab.execution.alarm import Alarm
from arclab.execution.store import Arrays
from arclab.execution.workers import freeze_imports
from qwen_adapter.adaptation import Adaptation
from qwen_adapter.decoding import predict, rescore
from qwen_adapter.loading import load_files
from qwen_adapter.model import GridModel
from qwen_adapter.prediction import Prediction
from qwen_adapter.source import Source, find_model

# peft's silent progress bars would make a lock between processes, which a stopped worker is said to leak.
tqdm.set_lock(threading.RLock())

freeze_imports()


def check_model(source: Source) -> None:
    _model(source)


def advance(plan: Plan, device: str, state: Arrays | None, seconds: float) -> Arrays:
    adaptation = _adaptation(plan, state)
    adaptation.advance(device=device, callbacks=[Alarm(time.monotonic() + seconds)])
    return {name: value.numpy() for name, value in adaptation.progress().items()}


def decode(plan: Plan, device: str, lora: Arrays) -> Prediction:
    return predict(_adaptation(plan, lora).adapted().to(device), plan.spec.task, plan.spec.settings)


def score(plan: Plan, device: str, lora: Arrays, grids: Sequence[Grid]) -> tuple[float, ...]:
    model, spec = _adaptation(plan, lora).adapted().to(device), plan.spec
    return tuple(rescore(model, spec.task, test, [grid], spec.settings)[0] for test, grid in enumerate(grids))


def _adaptation(plan: Plan, state: Arrays | None) -> Adaptation:
    gc.collect()  # Lightning holds the last one in reference cycles
    adaptation = Adaptation(_model(plan.source), plan.spec.task, plan.spec.settings)
    if state is not None:
        adaptation.restore({name: torch.tensor(array) for name, array in state.items()})
    return adaptation


@lru_cache(maxsize=1)
def _model(source: Source) -> GridModel:
    """A worker on another machine finds its own copy, which must be the model that the run's key names."""
    here = find_model(source.name)
    if here.digest != source.digest:
        raise InputError(f"model {source.name}: its files have changed, or are not the same on every machine")
    return load_files(here)
