"""What a trained model holds: the principal components of each latent's features, and the demonstrations."""

from dataclasses import dataclass

import numpy as np
import torch

from arc_tasks import Answer, Task
from compressarc.conditioned.model import ConditionedModel
from compressarc.demonstrations import demonstration_outputs
from compressarc.latents import decode_latent
from compressarc.model import Model
from compressarc.settings import Settings
from compressarc.weights import initial_weights


@dataclass(frozen=True, eq=False)
class Components:
    kl: float
    shares: np.ndarray
    """Of the features' variance over the latent's positions, the largest first."""
    patterns: np.ndarray
    """For each share, an array with the latent's axes, whose value furthest from zero is 1."""


def _trained(task: Task, settings: Settings, coordinates: np.ndarray) -> tuple[Model, torch.Tensor]:
    model = (Model if settings.solver == Settings.solver else ConditionedModel)(
        task, settings, backend="torch"
    )
    return model, initial_weights(model, settings)(torch.tensor(coordinates))


def fitted_demonstrations(task: Task, settings: Settings, coordinates: np.ndarray, steps: int) -> Answer:
    """From a run's trained numbers. The published model has no other source of an output than its latents."""
    model, theta = _trained(task, settings, coordinates)
    return demonstration_outputs(model, theta, steps, silenced=isinstance(model, ConditionedModel))


@torch.no_grad()
def latent_components(task: Task, settings: Settings, coordinates: np.ndarray) -> dict[str, Components]:
    """By tensor, from a run's trained numbers. Features are linear in the noise, so none gives their mean."""
    model, theta = _trained(task, settings, coordinates)
    parameters = model.views(theta)
    found = {}
    for s, shape in model.layout.latents.items():
        latent, decoder = (
            {role: parameters[name] for role, name in model.layout.groups[group][s].items()}
            for group in ("latent", "decode")
        )
        features, kl = decode_latent(latent, decoder, torch.zeros(shape))
        centred = (features - features.mean(1, keepdim=True)).nan_to_num().double().numpy()
        _, strengths, patterns = np.linalg.svd(centred, full_matrices=False)
        peaks = np.take_along_axis(patterns, np.abs(patterns).argmax(1, keepdims=True), 1)
        shares = strengths**2 / ((strengths**2).sum() or 1)
        found[s] = Components(float(kl), shares, (patterns / peaks).reshape(-1, *shape[:-1]))
    return found
