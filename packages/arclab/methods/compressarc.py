"""CompressARC as a method. Only its learner, which lives in a worker, imports torch."""

import hashlib
from collections.abc import Mapping
from dataclasses import field
from typing import Annotated, Any

import numpy as np
from pydantic import BeforeValidator, Field, model_validator
from pydantic_core import ArgsKwargs

import compressarc
from arc_tasks import Task
from arc_tasks.settings import Count, checked
from arclab.execution.method import Learner
from arclab.execution.spec import RunSpec
from arclab.execution.store import Arrays
from arclab.methods.compressarc_records import CompressARCRecords
from arclab.methods.network import NetworkLearner, NetworkMethod, to_tensors
from compressarc import DECODER_SIZE, Settings
from compressarc.settings import NUMERICS, check_packable

_OF_EVOLUTION = {"steps": 1500, "scale_steps": True}


def _shift_as_bytes(value: Any) -> bytes:
    shift = np.frombuffer(value, "<f4") if isinstance(value, bytes) else np.asarray(value, "<f4")
    if shift.shape != (DECODER_SIZE,):
        raise ValueError(f"must have shape ({DECODER_SIZE},)")
    return shift.tobytes()


@checked
class CompressARCMethod(Settings, NetworkMethod):
    """Has the fields of `compressarc.Settings`, and these."""

    steps: Count = compressarc.STEPS
    bits: Annotated[Count, Field(le=16)] | None = None
    """Round the trained numbers to so many bits, and answer from them."""
    sample_every: Count | None = None
    """Sample the frozen weights after so many steps, and not only at the end."""
    decoder_shift: Annotated[bytes, BeforeValidator(_shift_as_bytes)] | None = field(default=None, repr=False)
    """An array that is added to the decoder's start."""

    version = (NUMERICS,)
    settings_type = Settings
    records = CompressARCRecords

    @model_validator(mode="before")
    @classmethod
    def _with_defaults_of_evolution(cls, given: Any) -> Any:
        named = getattr(given, "kwargs", given) or {}
        return ArgsKwargs((), _OF_EVOLUTION | named) if named.get("optimizer") == "es" else given

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.bits:
            check_packable(self)

    @property
    def checkpoints(self) -> tuple[int, ...]:
        every = self.sample_every or self.steps
        return (*range(every, self.steps, every), self.steps)

    @property
    def shift(self) -> Any:
        import torch

        return self.decoder_shift and torch.tensor(np.frombuffer(self.decoder_shift, "<f4"))

    def start(self, task: Task, device: str) -> Learner:
        return _Learner(self, task, device)

    def identity(self) -> dict[str, Any]:
        """Rounding and sampling only add records to a run."""
        shift = {"shift": hashlib.sha256(self.decoder_shift).hexdigest()} if self.decoder_shift else {}
        return {
            name: v for name, v in super().identity().items() if name not in ("bits", "sample_every")
        } | shift


def rebuild(spec: RunSpec) -> tuple[Any, Any]:
    """A spec's `Model` and untrained weights, on the CPU.

    `weights()` is θ0, and `weights(torch.tensor(run.coordinates))` is a run's final θ.
    """
    from compressarc.weights import initial_weights

    method = spec.settings
    backend: Any = "auto" if method.backend == "triton" else method.backend
    model = compressarc.Model(spec.task, method.model_settings, backend=backend)
    return model, initial_weights(model, model.settings, decoder_shift=method.shift)


class _Learner(NetworkLearner):
    def __init__(self, method: CompressARCMethod, task: Task, device: str) -> None:
        self.method, self.task, self.weights_only = method, task, False
        self.training = compressarc.Training(
            task, method.model_settings, backend=method.backend, device=device, decoder_shift=method.shift
        )

    def advance(self, steps: int, until: float) -> None:
        if steps > self.steps:
            self.training.advance(steps, until=until, threads=self.threads)
            self.steps = self.training.updates

    def state(self) -> Arrays | None:
        return None if self.weights_only or self.training.history.diverged else super().state()

    def load(self, state: Arrays) -> None:
        """The trained numbers alone are enough for a run that has only to be rounded."""
        self.weights_only = "updates" not in state
        (self.training.module.weights if self.weights_only else self.training).load_state_dict(
            to_tensors(state)
        )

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
