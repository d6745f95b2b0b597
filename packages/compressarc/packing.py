"""Trained numbers as one small file: rounded, with a note of the settings that give them meaning."""

import json

import numpy as np
import torch
from torch import Tensor

import arc_optim
from arc_tasks import Task
from compressarc.builds import default_device
from compressarc.model import Model
from compressarc.sampling import sample
from compressarc.settings import NUMERICS, Backend, Settings, check_packable, parameter_count
from compressarc.solution import Samples
from compressarc.weights import initial_weights

_DIGEST_DIGITS = 8
_FORMAT = 2
"""Format 2 adds the settings of a variant to the end of the note. Other runs are written in format 1."""
_OF_A_VARIANT = ("layers", "layer_steps", "initial_capacity", "kl_weight", "reconstruction_weight")


def pack(task: Task, settings: Settings, coordinates: Tensor | np.ndarray, bits: int) -> bytes:
    """A run's trained numbers, each rounded to so many bits."""
    check_packable(settings, bits)
    coordinates = (torch.tensor(coordinates) if isinstance(coordinates, np.ndarray) else coordinates).detach()
    if coordinates.shape != (needed := settings.subspace or parameter_count(task, settings),):
        raise ValueError(f"this run trains {needed} numbers, not {tuple(coordinates.shape)}")
    variant = {n: value for n in _OF_A_VARIANT if (value := getattr(settings, n)) != getattr(Settings, n)}
    fields = [NUMERICS, task.digest[:_DIGEST_DIGITS], settings.seed, settings.decoder_seed, settings.subspace]
    note = [_FORMAT, *fields, variant] if variant else [1, *fields]
    return arc_optim.pack(coordinates, bits, note=json.dumps(note, separators=(",", ":")).encode())


@torch.no_grad()
def unpack(data: bytes, task: Task, backend: Backend = "auto") -> tuple[Model, Tensor]:
    """The model and the parameter vector of a packed run."""
    coordinates, _, note = arc_optim.unpack(data)
    model = Model(task, _read_note(note, task), backend=backend)
    weights = initial_weights(model, model.settings)
    if len(coordinates) != (needed := len(weights.coordinates)):
        raise ValueError(f"the packed run has {len(coordinates)} numbers, but its model takes {needed}")
    return model, weights(coordinates)


def sample_packed(data: bytes, task: Task, backend: Backend = "auto") -> Samples:
    """With the noise that sampled the run's own weights, so that only the rounding differs."""
    model, theta = unpack(data, task, backend)
    return sample(model, theta.to(default_device(backend)), seed=model.settings.seed)


def _read_note(note: bytes, task: Task) -> Settings:
    try:
        fields = json.loads(note)
    except ValueError:
        fields = None
    match fields:
        case [int(version), *_] if version > _FORMAT:
            raise ValueError(f"the packed run has format {version}, and this release reads format {_FORMAT}")
        case [1, *rest]:
            fields = [_FORMAT, *rest, {}]
    match fields:
        case [
            _,
            int(numerics),
            str(digest),
            int(seed),
            int() | None as decoder,
            int() | None as subspace,
            dict(variant),
        ]:
            if numerics != NUMERICS:
                raise ValueError(
                    f"the packed run has numerics version {numerics}, and this release {NUMERICS}"
                )
            if digest != task.digest[:_DIGEST_DIGITS]:
                raise ValueError(f"the packed run was trained on another task than {task.id!r}")
            # A step named with a colon would be loaded as code.
            if variant.keys() <= set(_OF_A_VARIANT) and ":" not in str(variant.get("layer_steps")):
                return Settings(seed=seed, decoder_seed=decoder, subspace=subspace, **variant)
    raise ValueError("the file is a packed vector, but not of a run")
