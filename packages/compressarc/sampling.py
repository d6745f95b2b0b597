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
from compressarc.settings import SAMPLES, check_count
from compressarc.solution import Samples
from compressarc.vote import Tally


@torch.no_grad()
def sample(
    model: Model, theta: Float[Tensor, " parameters"], *, count: int = SAMPLES, seed: int = 0
) -> Samples:
    """Forward passes with new noise. The same seed gives the same noise, whatever the weights."""
    check_count("count", count)
    noises = (model.noise(theta, seed=seed, step=i, purpose="sample") for i in range(count))
    passes = [summary(model.puzzle, model(theta, noise, ANNEALING_STEPS)) for noise in noises]
    summaries = torch.stack(passes).cpu().double().numpy()
    finite = summaries[np.isfinite(summaries).all(axis=1)]

    guesses, places = candidates(model.puzzle, finite), dict[bytes, int]()
    choices = np.array([places.setdefault(guess.packed, len(places)) for guess in guesses], dtype=int)
    tally = Tally(tuple(places), choices, np.array([guess.score for guess in guesses]))
    solution = replace(tally.solution(model.puzzle.task), distinct=len(places) or None)
    loss = float((finite[:, :2] @ model.settings.loss_weights).mean()) if len(finite) == count else math.inf
    return Samples(tuple(unpack(guess.packed) for guess in guesses), loss, solution)
