"""CompressARC as a method. Only its run, which lives in a worker, imports torch."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, ClassVar, Self

import numpy as np

import compressarc
from arc_tasks import Task
from arclab.execution.method import Learner
from arclab.execution.store import Arrays
from arclab.execution.workers import Workers
from arclab.methods.compressarc_records import CompressARCRecords
from arclab.methods.network import NetworkMethod
from compressarc import Settings
from compressarc.settings import NUMERICS, check_packable

GENERATIONS = 1500

_ALWAYS_IN_KEY = {
    "seed",
    "decoder_seed",
    "optimizer",
    "learning_rate",
    "subspace",
    "scale_steps",
    "population",
    "perturbation",
}
"""Any other setting is in a run's key only if it isn't at its default."""


@dataclass(frozen=True, kw_only=True)
class CompressARCMethod(NetworkMethod):
    """Has the fields of `compressarc.Settings`, and these."""

    steps: int = compressarc.STEPS
    bits: int | None = None
    """Round the trained numbers to so many bits, and answer from them."""
    _sample_every: int | None = None
    _needs_weights: bool = False
    _shift: np.ndarray | None = field(default=None, repr=False, compare=False)
    _shift_digest: str | None = None

    records: ClassVar[Any] = CompressARCRecords

    @classmethod
    def from_options(cls, options: Mapping[str, Any]) -> Self:
        evolving = {"steps": GENERATIONS, "scale_steps": True} if options.get("optimizer") == "es" else {}
        return cls(**{**evolving, **options})

    @property
    def checkpoints(self) -> tuple[int, ...]:
        """The steps after which the frozen weights are sampled."""
        every = self._sample_every or self.steps
        return (*range(every, self.steps, every), self.steps)

    def start(self, task: Task, device: str) -> Learner:
        return _CompressARCLearner(self, task, device)

    def place(self, workers: Workers) -> tuple[Self, str]:
        if self.bits is not None:
            check_packable(self, self.bits)
        return super().place(workers)

    def identity(self, device: str) -> dict[str, Any]:
        """Settings that give one run are spelled one way, so that they share it."""
        evolution = self if self.optimizer == "es" else Settings()
        spelled: dict[str, Any] = self.settings_in_key() | {
            "decoder_seed": self.seed if self.decoder_seed is None else self.decoder_seed,
            "scale_steps": bool(self.scale_steps and self.subspace),
            "population": evolution.population,
            "perturbation": evolution.perturbation,
        }
        del spelled["backend"], spelled["bits"]
        settings = {
            name: float(value) if isinstance(default, float) else value
            for name, value in spelled.items()
            if value != (default := getattr(Settings, name, None)) or name in _ALWAYS_IN_KEY
        }
        return {
            "method": "compressarc",
            "numerics": NUMERICS,
            "settings": settings,
            "decoder_shift": self._shift_digest,
            "backend": self.backend,
            "device": device,
        }


class _CompressARCLearner(Learner):
    def __init__(self, method: CompressARCMethod, task: Task, device: str) -> None:
        import torch

        shift = None if method._shift is None else torch.tensor(method._shift)
        self.method, self.task, self.weights_only = method, task, False
        self.training = compressarc.Training(
            task, method.model_settings, backend=method.backend, device=device, decoder_shift=shift
        )

    def advance(self, steps: int, until: float) -> None:
        if steps > self.steps:
            self.training.advance(steps, until=until)
            self.steps = self.training.updates

    def state(self) -> Arrays | None:
        if self.weights_only or self.training.vote.recorder.diverged:
            return None
        return {name: value.numpy() for name, value in self.training.state_dict().items()}

    def load(self, state: Arrays) -> None:
        """The trained numbers alone are enough for a run that has only to be rounded."""
        import torch

        self.weights_only = "updates" not in state
        target = self.training.module.weights if self.weights_only else self.training
        target.load_state_dict({name: torch.tensor(array) for name, array in state.items()})

    def records(self) -> Mapping[str, Arrays]:
        from compressarc.packing import pack, sample_packed

        method, steps, history = self.method, self.steps, self.training.history
        records: dict[str, Arrays] = {} if self.weights_only else {"history": history.to_arrays()}
        if history.diverged:
            return records
        if steps in method.checkpoints and not self.weights_only:
            records[f"samples-{steps}"] = self.training.sample().to_arrays()
        if steps == method.steps:
            coordinates = self.training.module.weights.coordinates.detach().cpu()
            records[f"weights-{steps}"] = {"coordinates": coordinates.numpy()}
            if method.bits:
                data = pack(self.task, method.model_settings, coordinates, method.bits)
                samples = sample_packed(data, self.task, method.backend).to_arrays()
                records[f"packed-{steps}-{method.bits}"] = {"file": np.frombuffer(data, np.uint8), **samples}
        return records
