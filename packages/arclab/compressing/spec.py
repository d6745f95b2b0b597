"""All that decides a run of CompressARC, but for its length."""

import hashlib
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, get_args

import numpy as np

from arc_tasks import Task
from arclab.methods.compressarc import CompressARCMethod
from compressarc import DECODER_SIZE, Backend, Settings

if TYPE_CHECKING:
    from arc_optim import Subspace
    from compressarc import Model
    from compressarc.weights import FullSpace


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

    def method(self, steps: int, sample_every: int | None = None) -> CompressARCMethod:
        return CompressARCMethod(
            **vars(self.settings),
            steps=steps,
            backend=self.backend,
            _sample_every=sample_every,
            _needs_weights=True,
            _shift=self.decoder_shift,
            _shift_digest=self._shift_digest,
        )


def rebuild(spec: RunSpec) -> "tuple[Model, FullSpace | Subspace]":
    """A spec's model and untrained weights, on the CPU.

    `weights()` is θ0, and `weights(torch.tensor(run.coordinates))` is a run's final θ.
    """
    import torch

    from compressarc import Model
    from compressarc.weights import initial_weights

    model = Model(spec.task, spec.settings, backend=spec.backend)
    shift = None if spec.decoder_shift is None else torch.tensor(spec.decoder_shift)
    return model, initial_weights(model, spec.settings, decoder_shift=shift)
