"""A run's weights as one small file: rounded numbers and the seeds that give them meaning."""

import json

import numpy as np
import torch
from torch import Tensor

import arc_optim
from arc_tasks import Task
from arclab.compressing.run import Run
from arclab.compressing.spec import NUMERICS, RunSpec, rebuild
from compressarc import Backend, Model, Samples, Settings, is_all_black, sample

__all__ = ["pack_run", "unpack_run"]

_FORMAT = 1
_DIGEST_DIGITS = 8


def pack_run(run: Run, bits: int) -> bytes:
    """The trained numbers, at 1 to 16 bits each. With the task, they are enough to give its answer."""
    if run.history.diverged or is_all_black(run.spec.task):
        cause = "diverged" if run.history.diverged else "has no model, since the task is all black"
        raise ValueError(f"the run of task {run.spec.task.id!r} can't be packed: it {cause}")
    return pack_coordinates(run.spec, run.coordinates, bits)


def unpack_run(data: bytes, task: Task, *, backend: Backend = "auto") -> tuple[Model, Tensor]:
    """The model and its rounded parameter vector, on the CPU. `compressarc.sample` gives their answer."""
    return _unpack(data, task, backend)[:2]


def pack_coordinates(spec: RunSpec, coordinates: np.ndarray, bits: int) -> bytes:
    settings = spec.settings
    if settings.subspace and spec.decoder_shift is not None:
        raise ValueError("a subspace run with a decoder_shift can't be packed: seeds don't give its start")
    digest = spec.task.digest[:_DIGEST_DIGITS]
    note = [_FORMAT, NUMERICS, digest, settings.seed, settings.decoder_seed, settings.subspace]
    return arc_optim.pack(
        torch.tensor(coordinates), bits, note=json.dumps(note, separators=(",", ":")).encode()
    )


def sample_packed(data: bytes, task: Task, backend: Backend = "auto") -> Samples:
    """With the noise that sampled the run's own weights, so that only the rounding differs."""
    model, theta, seed = _unpack(data, task, backend)
    return sample(model, theta, seed=seed)


@torch.no_grad()
def _unpack(data: bytes, task: Task, backend: Backend) -> tuple[Model, Tensor, int]:
    coordinates, _, note = arc_optim.unpack(data)
    settings = _read_note(note, task)
    model, weights = rebuild(RunSpec(task, settings, backend))
    if len(coordinates) != (needed := len(weights.coordinates)):
        raise ValueError(f"the packed run has {len(coordinates)} numbers, but its model takes {needed}")
    return model, weights(coordinates), settings.seed


def _read_note(note: bytes, task: Task) -> Settings:
    try:
        fields = json.loads(note)
    except ValueError:
        fields = None
    match fields:
        case [int(version), *_] if version != _FORMAT:
            raise ValueError(f"the packed run has format {version}, and this release reads format {_FORMAT}")
        case [_, int(numerics), str(digest), int(seed), int() | None as decoder, int() | None as subspace]:
            if numerics != NUMERICS:
                raise ValueError(
                    f"the packed run has numerics version {numerics}, and this release {NUMERICS}"
                )
            if digest != task.digest[:_DIGEST_DIGITS]:
                raise ValueError(f"the packed run was trained on another task than {task.id!r}")
            return Settings(seed=seed, decoder_seed=decoder, subspace=subspace)
    raise ValueError("the file is a packed vector, but not of a run")
