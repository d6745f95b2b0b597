"""What the methods that train CompressARC's network share: where they run, and what a task costs them."""

from collections.abc import Mapping, Sequence
from dataclasses import fields
from functools import partial
from typing import Any, ClassVar

import compressarc
from arc_tasks import Task, code
from arc_tasks.settings import checked
from arclab.execution.method import Cost, Learner, Method
from arclab.execution.store import Arrays
from arclab.execution.workers import Workers
from compressarc import Backend
from compressarc.builds import choose_backend, default_device

_FIXED_FLOPS, _MUON_FLOPS_A_LAYER, _FLOPS_A_SECOND = 100e6, 15e6, 45e9
"""With these, a step's work is about its time on the fused kernels."""


@checked
class NetworkMethod(Method):
    """A subclass also extends its `settings_type`."""

    backend: Backend = "auto"

    continues = True
    weight_name = "vote"
    settings_type: ClassVar[Any]

    @property
    def model_settings(self) -> Any:
        return self.settings_type(
            **{each.name: getattr(self, each.name) for each in fields(self.settings_type)}
        )

    def cost(self, task: Task) -> Cost:
        model = self.model_settings
        passes = (model.population + 1) / 3 if model.optimizer == "es" else 1  # a pass is a third of a step
        fixed = _FIXED_FLOPS + _MUON_FLOPS_A_LAYER * model.layers * (model.optimizer == "muon")
        work = passes * (fixed + compressarc.step_flops(task, model)) / _FLOPS_A_SECOND
        backend: Backend = "torch" if self.backend == "auto" else self.backend  # the one that needs more
        memory = compressarc.estimated_memory(task, backend=backend, settings=model)
        return Cost(work, memory, shares_process=backend == "triton")

    def place(self, workers: Workers) -> tuple[dict[str, Any], str]:
        """A GPU is used only if it is asked for: its runs differ from a CPU's, and are stored apart."""
        model, device = self.model_settings, default_device(self.backend)
        if self.backend != "triton":
            device = workers.device(prefer_gpu=False)  # type: ignore[assignment]
        elif device == "cuda" and not workers.gpus:
            raise ValueError("the triton back end needs a CUDA GPU, and has none to use")
        chosen = set(workers.ask_each_machine(partial(choose_backend, self.backend, device, model)))
        files = {
            "layer_steps": tuple(map(code.absolute, model.layer_steps)),
            "optimizer": code.absolute(model.optimizer),
        }
        return {"backend": "torch" if "torch" in chosen else chosen.pop(), **files}, device

    def check_batch(self, tasks: Sequence[Task], workers: Workers, device: str) -> None:
        for task in tasks:
            self.model_settings.check(task)
            if lack := workers.lack_of_memory(self.cost(task).memory, device):
                raise ValueError(f"task {task.id!r} {lack} (on the {self.backend} back end)")

    def unused(self) -> set[str]:
        model = self.model_settings
        of_evolution = set() if model.optimizer == "es" else {"population", "perturbation"}
        return of_evolution | (set() if model.subspace else {"scale_steps"})

    def identity(self) -> dict[str, Any]:
        """A user's file counts by its content, wherever it lies."""
        model = self.model_settings
        return super().identity() | {
            "optimizer": code.by_content(model.optimizer),
            "layer_steps": tuple(map(code.by_content, model.layer_steps)),
            "decoder_seed": model.seed if model.decoder_seed is None else model.decoder_seed,
        }


class NetworkLearner(Learner):
    def __init__(self, training: Any) -> None:
        self.training = training

    def state(self) -> Arrays | None:
        return to_arrays(self.training.state_dict())

    def load(self, state: Arrays) -> None:
        self.training.load_state_dict(to_tensors(state))


def to_arrays(tensors: Mapping[str, Any]) -> Arrays:
    return {name: tensor.numpy() for name, tensor in tensors.items()}


def to_tensors(arrays: Arrays) -> dict[str, Any]:
    import torch

    return {name: torch.tensor(array) for name, array in arrays.items()}
