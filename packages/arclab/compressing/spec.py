"""A run is a value: all that decides it hashes to its key in the store."""

import hashlib
from dataclasses import asdict, dataclass, field, replace
from typing import TYPE_CHECKING, get_args

import numpy as np

from arc_tasks import Task
from arclab.execution.store import key_of
from compressarc import DECODER_SIZE, Backend, Settings

if TYPE_CHECKING:
    from torch import Tensor

    from arc_optim import Subspace
    from compressarc import Model
    from compressarc.weights import FullSpace

NUMERICS = 1
"""Raised whenever a spec comes to give other numbers, beyond rounding. Older runs are then not reused."""


@dataclass(frozen=True)
class RunSpec:
    task: Task
    settings: Settings = field(default_factory=Settings)
    backend: Backend = "auto"
    decoder_shift: np.ndarray | None = field(default=None, compare=False, repr=False)
    """Added to the decoder's start. It is copied, and specs compare by its content."""
    _shift_digest: str | None = field(default=None, init=False, repr=False)

    def __post_init__(self) -> None:
        if self.backend not in get_args(Backend):
            raise ValueError(f"backend must be one of {', '.join(get_args(Backend))}, not {self.backend!r}")
        if self.decoder_shift is not None:
            shift = np.array(self.decoder_shift, dtype="<f4")
            if shift.shape != (DECODER_SIZE,):
                raise ValueError(f"decoder_shift must have shape ({DECODER_SIZE},), not {shift.shape}")
            shift.flags.writeable = False
            object.__setattr__(self, "decoder_shift", shift)
            object.__setattr__(self, "_shift_digest", hashlib.sha256(shift.tobytes()).hexdigest())


def run_key(spec: RunSpec, *, backend: str, device: str) -> str:
    """The hash of a spec, with the back end and the kind of device that it runs on. Ids are no part of it."""
    description = {
        "method": "compressarc",
        "numerics": NUMERICS,
        "task": spec.task.digest,
        "settings": asdict(_canonical(spec.settings)),
        "decoder_shift": spec._shift_digest,
        "backend": backend,
        "device": device,
    }
    return key_of(description)


def _canonical(settings: Settings) -> Settings:
    """Settings that give one run are spelled one way, so that they share it."""
    evolution = settings if settings.optimizer == "es" else Settings()
    return replace(
        settings,
        decoder_seed=settings.seed if settings.decoder_seed is None else settings.decoder_seed,
        learning_rate=float(settings.learning_rate),
        scale_steps=bool(settings.scale_steps and settings.subspace),
        population=evolution.population,
        perturbation=float(evolution.perturbation),
    )


def shift_tensor(spec: RunSpec) -> "Tensor | None":
    import torch

    return None if spec.decoder_shift is None else torch.tensor(spec.decoder_shift)


def rebuild(spec: RunSpec) -> "tuple[Model, FullSpace | Subspace]":
    """A spec's model and untrained weights, on the CPU.

    `weights()` is θ0, and `weights(torch.tensor(run.coordinates))` is a run's final θ.
    """
    from compressarc import Model
    from compressarc.weights import initial_weights

    model = Model(spec.task, backend=spec.backend)
    return model, initial_weights(model, spec.settings, decoder_shift=shift_tensor(spec))
