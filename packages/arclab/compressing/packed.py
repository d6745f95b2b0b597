"""A run's weights as one small file: rounded numbers and the seeds that give them meaning."""

import torch
from torch import Tensor

from arc_tasks import Task
from arclab.compressing.run import Run
from compressarc import Backend, Model, is_all_black, packing

__all__ = ["pack_run", "unpack_run"]


def pack_run(run: Run, bits: int) -> bytes:
    """The trained numbers, at 1 to 16 bits each. With the task, they are enough to give its answer."""
    spec = run.spec
    if run.history.diverged or is_all_black(spec.task):
        cause = "diverged" if run.history.diverged else "has no model, since the task is all black"
        raise ValueError(f"the run of task {spec.task.id!r} can't be packed: it {cause}")
    if spec.settings.subspace and spec.decoder_shift is not None:
        raise ValueError("a subspace run with a decoder_shift can't be packed: seeds don't give its start")
    return packing.pack(spec.task, spec.settings, torch.tensor(run.coordinates), bits)


def unpack_run(data: bytes, task: Task, *, backend: Backend = "auto") -> tuple[Model, Tensor]:
    """The model and its rounded parameter vector, on the CPU. `compressarc.sample` gives their answer."""
    return packing.unpack(data, task, backend)
