"""What a worker does: advances a run by a stint of steps and hands back its state. It touches no disk."""

import gc
import time
from weakref import WeakSet

from torch import tensor

from arclab.compressing.records import Plan, Stint, samples_to_arrays
from arclab.compressing.spec import shift_tensor
from arclab.execution.alarm import Alarm
from arclab.execution.store import Arrays
from arclab.execution.workers import freeze_imports
from compressarc import Model, Training

_live: dict[tuple[str, str, int], Training] = {}
"""The last stint's run, by key, device and updates, so that the next needn't be sent or built."""
_uncollected: WeakSet[Model] = WeakSet()

freeze_imports()


def advance(
    plan: Plan, device: str, start: int, state: Arrays | None, stop: int, seconds: float
) -> Stint | None:
    """Trains from `start` updates to `stop`, or for `seconds`. None if it needs the state and has none."""
    if (plan.key, device, start) not in _live:
        free_runs()
    stint = _advance(plan, device, start, state, stop, seconds)
    if not _live:
        free_runs()
    return stint


def free_runs() -> None:
    """Lightning holds a run in reference cycles, and the collector can't see how large its buffers are."""
    _live.clear()
    if _uncollected:
        gc.collect()


def _advance(
    plan: Plan, device: str, start: int, state: Arrays | None, stop: int, seconds: float
) -> Stint | None:
    training = _live.pop((plan.key, device, start), None)
    if training is None:
        if start and state is None:
            return None
        spec = plan.spec
        training = Training(
            spec.task, spec.settings, backend=plan.backend, device=device, decoder_shift=shift_tensor(spec)
        )
        _uncollected.add(training.module.model)
        if state is not None:
            training.load_state_dict({name: tensor(array) for name, array in state.items()})

    began = time.monotonic()
    training.advance(stop, callbacks=[Alarm(began + seconds)])
    history, updates = training.history, training.updates
    sampled = updates in plan.checkpoints and not history.diverged
    samples = samples_to_arrays(training.sample()) if sampled else None
    new_state = {name: value.numpy() for name, value in training.state_dict().items()}
    if updates < plan.steps and not history.diverged:
        _live[plan.key, device, updates] = training
    return Stint(updates, history, new_state, samples, time.monotonic() - began)
