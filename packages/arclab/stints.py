"""What a worker does: advances a run by a stint of steps and hands back its state. It touches no disk."""

import time
from typing import Any

from lightning.pytorch import Callback, Trainer
from torch import tensor

from arclab.records import Plan, Stint, samples_to_arrays
from arclab.spec import shift_tensor
from arclab.store import Arrays
from compressarc import Training

_live: dict[tuple[str, str, int], Training] = {}
"""The last stint's run, by key, device and updates, so that the next needn't be sent or built."""


def advance(
    plan: Plan, device: str, start: int, state: Arrays | None, stop: int, seconds: float
) -> Stint | None:
    """Trains from `start` updates to `stop`, or for `seconds`. None if it needs the state and has none."""
    training = _live.pop((plan.key, device, start), None)
    _live.clear()
    if training is None:
        if start and state is None:
            return None
        spec = plan.spec
        training = Training(
            spec.task, spec.settings, backend=plan.backend, device=device, decoder_shift=shift_tensor(spec)
        )
        if state is not None:
            training.load_state_dict({name: tensor(array) for name, array in state.items()})

    began = time.monotonic()
    training.advance(stop, callbacks=[_Alarm(began + seconds)])
    history, updates = training.history, training.updates
    sampled = updates in plan.checkpoints and not history.diverged
    samples = samples_to_arrays(training.sample()) if sampled else None
    new_state = {name: value.numpy() for name, value in training.state_dict().items()}
    if updates < plan.steps:
        _live[plan.key, device, updates] = training
    return Stint(updates, history, new_state, samples, time.monotonic() - began)


class _Alarm(Callback):
    def __init__(self, when: float) -> None:
        self.when = when

    def on_train_batch_end(self, trainer: Trainer, *_: Any) -> None:
        trainer.should_stop |= time.monotonic() >= self.when
