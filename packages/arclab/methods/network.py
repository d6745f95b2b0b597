"""What the methods that train CompressARC's network share: where they run, and what a task costs them."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from typing import Any, ClassVar, Self

import compressarc
from arc_tasks import Task, code
from arclab.execution.machine import check_count
from arclab.execution.method import Cost, Method
from arclab.execution.workers import Workers
from compressarc import Backend, Settings
from compressarc.builds import Kernels, default_device

_FIXED_FLOPS, _MUON_FLOPS_A_LAYER, _FLOPS_A_SECOND = 100e6, 15e6, 45e9
"""With these, a step's work is about its time on the fused kernels."""


@dataclass(frozen=True, kw_only=True)
class NetworkMethod(Settings, Method):
    backend: Backend = "auto"

    continues = True
    packages = ("compressarc", "arc_optim")
    weight_name = "vote"
    settings_type: ClassVar[Any] = Settings

    @property
    def model_settings(self) -> Any:
        return self.settings_type(**{f.name: getattr(self, f.name) for f in fields(self.settings_type)})

    def cost(self, task: Task) -> Cost:
        passes = (self.population + 1) / 3 if self.optimizer == "es" else 1  # a pass is a third of a step
        fixed = _FIXED_FLOPS + _MUON_FLOPS_A_LAYER * self.layers * (self.optimizer == "muon")
        work = passes * (fixed + compressarc.step_flops(task, self)) / _FLOPS_A_SECOND
        backend: Backend = "torch" if self.backend == "auto" else self.backend  # the one that needs more
        return Cost(work, compressarc.estimated_memory(task, backend=backend, settings=self))

    def shares_process(self) -> bool:
        return self.backend == "triton"

    def place(self, workers: Workers) -> tuple[Self, str]:
        """A GPU is used only if it is asked for: its runs differ from a CPU's, and are stored apart."""
        check_count("steps", self.steps)
        if self.backend == "fused" and workers.compute.accelerator == "cuda":
            raise ValueError("the fused back end runs on a CPU, so it can't be used with the device cuda")
        steps, optimizer = tuple(map(code.absolute, self.layer_steps)), code.absolute(self.optimizer)
        method = replace(self, layer_steps=steps, optimizer=optimizer)
        if self.backend == "triton":
            return method, self._triton_device(workers)
        if self.backend != "fused" and workers.device(prefer_gpu=False) == "cuda":
            return replace(method, backend="torch"), "cuda"
        kernels = min(workers.ask_each_machine(Kernels.here), key=lambda k: (k.built, not k.fault))
        if self.backend == "auto" and not kernels.built:
            logging.getLogger("arclab").warning(kernels.fallback_warning)
        return replace(method, backend=kernels.choose(self.backend)), "cpu"

    def _triton_device(self, workers: Workers) -> str:
        self.architecture.require_built_in_steps()
        for kernels in workers.ask_each_machine(Kernels.here):
            kernels.choose("triton")
        if (device := default_device("triton")) == "cuda" and not workers.gpus:
            raise ValueError("the triton back end needs a CUDA GPU, and has none to use")
        return device

    def check_batch(self, tasks: Sequence[Task], workers: Workers, device: str) -> None:
        for task in tasks:
            self.check(task)
            if lack := workers.lack_of_memory(self.cost(task).memory, device):
                raise ValueError(f"task {task.id!r} {lack} (on the {self.backend} back end)")

    def settings_in_key(self) -> dict[str, Any]:
        """A user's file counts by its content, in `edits`, wherever it lies."""
        steps = tuple(step.rpartition(":")[2] for step in self.layer_steps)
        return super().settings_in_key() | {
            "optimizer": self.optimizer.rpartition(":")[2],
            "layer_steps": steps,
        }

    def edits(self) -> dict[str, str]:
        named = enumerate((self.optimizer, *self.layer_steps))
        return super().edits() | {str(n): code.digest_of(name) for n, name in named if ":" in name}
