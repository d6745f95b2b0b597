"""Asking frozen weights for their answer, many times."""

import math
from dataclasses import replace

import numpy as np
import torch
from jaxtyping import Float
from torch import Tensor

from compressarc.decoding import unpack
from compressarc.model import Model
from compressarc.reconstruction import ANNEALING_STEPS
from compressarc.recorder import candidates, summary
from compressarc.settings import SAMPLES
from compressarc.solution import Samples, Solution


@torch.no_grad()
def sample(
    model: Model, theta: Float[Tensor, " parameters"], *, count: int = SAMPLES, seed: int = 0
) -> Samples:
    """Forward passes with new noise. The same seed gives the same noise, whatever the weights."""
    if count < 1:
        raise ValueError(f"count must be at least 1, not {count}")
    noises = (model.noise(theta, seed=seed, step=i, purpose="sample") for i in range(count))
    passes = [summary(model.puzzle, model(theta, noise, ANNEALING_STEPS)) for noise in noises]
    summaries = torch.stack(passes).cpu().double().numpy()
    finite = summaries[np.isfinite(summaries).all(axis=1)]

    ballots = [(candidate.packed, candidate.score) for candidate in candidates(model.puzzle, finite)]
    answers = tuple(unpack(packed) for packed, _ in ballots)
    solution = replace(Solution.from_ballots(model.puzzle.task, ballots), distinct=len(set(answers)) or None)
    loss = float((finite[:, :2] @ model.settings.loss_weights).mean()) if len(finite) == count else math.inf
    return Samples(answers, loss, solution)
