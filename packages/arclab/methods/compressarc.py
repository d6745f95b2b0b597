"""CompressARC as a method. Only its run, which lives in a worker, imports torch."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from typing import Any, ClassVar, Self

import numpy as np

import compressarc
from arc_tasks import Task, code
from arclab.execution.machine import check_count
from arclab.execution.method import Cost, Learner, Method
from arclab.execution.store import Arrays
from arclab.execution.workers import Workers
from arclab.methods.compressarc_records import CompressARCRecords, samples_record
from compressarc import Backend, Settings
from compressarc.builds import Kernels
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
_FIXED_FLOPS, _FLOPS_A_SECOND = 100e6, 45e9
"""With these, a step's work is about its time on the fused kernels."""


@dataclass(frozen=True, kw_only=True)
class CompressARCMethod(Settings, Method):
    """Has the fields of `compressarc.Settings`, and these."""

    steps: int = compressarc.STEPS
    backend: Backend = "auto"
    bits: int | None = None
    """Round the trained numbers to so many bits, and answer from them."""
    _sample_every: int | None = None
    _needs_weights: bool = False
    _shift: np.ndarray | None = field(default=None, repr=False, compare=False)
    _shift_digest: str | None = None

    continues = True
    packages = ("compressarc", "arc_optim")
    records: ClassVar[Any] = CompressARCRecords
    weight_name = "vote"

    @classmethod
    def from_options(cls, options: Mapping[str, Any]) -> Self:
        evolving = {"steps": GENERATIONS, "scale_steps": True} if options.get("optimizer") == "es" else {}
        return cls(**{**evolving, **options})

    @property
    def model_settings(self) -> Settings:
        return Settings(**{each.name: getattr(self, each.name) for each in fields(Settings)})

    @property
    def checkpoints(self) -> tuple[int, ...]:
        """The steps after which the frozen weights are sampled."""
        every = self._sample_every or self.steps
        return (*range(every, self.steps, every), self.steps)

    def start(self, task: Task, device: str) -> Learner:
        return _CompressARCLearner(self, task, device)

    def cost(self, task: Task) -> Cost:
        passes = (self.population + 1) / 3 if self.optimizer == "es" else 1  # a pass is a third of a step
        work = passes * (_FIXED_FLOPS + compressarc.step_flops(task, self)) / _FLOPS_A_SECOND
        return Cost(work, compressarc.estimated_memory(task, backend=self.backend, settings=self))

    def place(self, workers: Workers) -> tuple[Self, str]:
        """A GPU is used only if it is asked for: no gain over the fused kernels has been measured."""
        check_count("steps", self.steps)
        if self.bits is not None:
            check_packable(self, self.bits)
        if self.backend == "fused" and workers.compute.accelerator == "cuda":
            raise ValueError("the fused back end runs on a CPU, so it can't be used with the device cuda")
        if self.backend != "fused" and workers.device(prefer_gpu=False) == "cuda":
            return replace(self, backend="torch"), "cuda"
        kernels = min(workers.ask_each_machine(Kernels.here), key=lambda k: (k.built, not k.fault))
        if self.backend == "auto" and not kernels.built:
            logging.getLogger("arclab").warning(kernels.fallback_warning)
        return replace(self, backend=kernels.choose(self.backend)), "cpu"

    def check_batch(self, tasks: Sequence[Task], workers: Workers, device: str) -> None:
        for task in tasks:
            self.check(task)
            if lack := workers.lack_of_memory(self.cost(task).memory, device):
                raise ValueError(f"task {task.id!r} {lack} (on the {self.backend} back end)")

    def identity(self, device: str) -> dict[str, Any]:
        """Settings that give one run are spelled one way, so that they share it."""
        evolution = self if self.optimizer == "es" else Settings()
        spelled: dict[str, Any] = vars(self.model_settings) | {
            "decoder_seed": self.seed if self.decoder_seed is None else self.decoder_seed,
            "scale_steps": bool(self.scale_steps and self.subspace),
            "population": evolution.population,
            "perturbation": evolution.perturbation,
            # A user's file counts by its content, in `edits`, wherever it lies.
            "optimizer": self.optimizer.rpartition(":")[2],
            "layer_steps": tuple(step.rpartition(":")[2] for step in self.layer_steps),
        }
        settings = {
            name: float(value) if isinstance(getattr(Settings, name), float) else value
            for name, value in spelled.items()
            if name in _ALWAYS_IN_KEY or value != getattr(Settings, name)
        }
        own = {name: v for name, v in self.settings().items() if not hasattr(CompressARCMethod, name)}
        return {
            "method": "compressarc",
            "numerics": NUMERICS,
            "settings": settings | own,
            "decoder_shift": self._shift_digest,
            "backend": self.backend,
            "device": device,
        }

    def edits(self) -> dict[str, str]:
        named = enumerate((self.optimizer, *self.layer_steps))
        return super().edits() | {str(n): code.digest_of(name) for n, name in named if ":" in name}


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
            records[f"samples-{steps}"] = samples_record(self.training.sample())
        if steps == method.steps:
            coordinates = self.training.module.weights.coordinates.detach().cpu()
            records[f"weights-{steps}"] = {"coordinates": coordinates.numpy()}
            if method.bits:
                data = pack(self.task, method.model_settings, coordinates, method.bits)
                samples = samples_record(sample_packed(data, self.task, method.backend))
                records[f"packed-{steps}-{method.bits}"] = {"file": np.frombuffer(data, np.uint8), **samples}
        return records
