"""Turns each pass of a run into its two scored guesses."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import torch
from jaxtyping import Float
from torch import Tensor

from compressarc.architecture import TENSORS
from compressarc.decoding import Candidate, decode
from compressarc.history import History, penalty
from compressarc.outputs import Heads, Output, output_places
from compressarc.puzzle import Puzzle
from compressarc.settings import Settings

AVERAGE_DECAY = 0.97
BATCH = 25
"""Passes wait on their device and are decoded together, so that the vote doesn't hold up each step."""


def summary(puzzle: Puzzle, output: Output) -> Float[Tensor, " numbers"]:
    """What a vote needs of a pass, in one new vector: KL, reconstruction, and the test outputs' heads."""
    return _summaries(observation(puzzle, output)[None])[0]


def observation(puzzle: Puzzle, output: Output) -> Float[Tensor, " numbers"]:
    """As `summary`, with the KL of each latent."""
    with torch.no_grad():
        heads = (head[puzzle.demonstrations :, ..., 1].flatten() for head in output.heads)
        return torch.cat([output.kl, output.reconstruction[None], *heads])


def observed_places(puzzle: Puzzle) -> Tensor:
    """Where an observation's numbers are in a vector that holds a pass's outputs, end to end."""
    kl, reconstruction, *heads = (places.double() for places in output_places(puzzle))
    return observation(puzzle, Output(kl, reconstruction, Heads(*heads))).long()


def _summaries(observations: Float[Tensor, "passes _numbers"]) -> Float[Tensor, "passes _fewer"]:
    kl = torch.stack([each.sum(0, keepdim=True) for each in observations[:, : len(TENSORS)]])
    return torch.cat([kl, observations[:, len(TENSORS) :]], dim=1)


def candidates(puzzle: Puzzle, summaries: Float[np.ndarray, "passes numbers"]) -> list[Candidate]:
    tests, (_, colours, _, height, width) = len(puzzle.task.test_inputs), puzzle.lengths.values()
    shapes = [(tests, colours + 1, height, width), (tests, height), (tests, width)]
    heads = np.split(summaries[:, 2:], np.cumsum([np.prod(shape) for shape in shapes[:2]]), axis=1)
    return decode(puzzle, *(head.reshape(-1, *shape) for head, shape in zip(heads, shapes, strict=True)))


class Recorder:
    def __init__(self, puzzle: Puzzle) -> None:
        self.puzzle = puzzle
        self.settings = Settings()
        self.diverged = False
        self._waiting: list[Tensor] = []
        self._average = np.zeros(1)
        self._losses: list[list[float]] = []
        self._latent_kl: list[Any] = [np.zeros((0, len(TENSORS)), np.float32)]
        self._choices: list[int] = []
        self._scores: list[float] = []
        self._places: dict[bytes, int] = {}

    def observe(self, output: Output) -> None:
        self.keep(observation(self.puzzle, output))

    def keep(self, observed: Float[Tensor, " numbers"]) -> None:
        self._waiting.append(observed)
        if len(self._waiting) == BATCH:
            self._catch_up()

    def observe_many(self, observations: Float[Tensor, "passes numbers"]) -> None:
        self._catch_up()
        self._count(observations)

    @property
    def history(self) -> History:
        self._catch_up()
        kl, reconstruction = np.array(self._losses).reshape(-1, 2).T.copy()
        choices = np.array(self._choices, dtype=np.int32).reshape(-1, 2)
        scores = np.array(self._scores).reshape(-1, 2)
        places, weights = tuple(self._places), self.settings.loss_weights
        latent_kl = np.concatenate(self._latent_kl)
        return History(kl, reconstruction, choices, scores, places, self.diverged, weights, latent_kl)

    def state_dict(self) -> dict[str, Tensor]:
        arrays = self.history.to_arrays() | {"average": self._average}
        return {name: torch.tensor(array) for name, array in arrays.items()}

    def load_state_dict(self, state: Mapping[str, Tensor]) -> None:
        arrays = {name: tensor.numpy(force=True) for name, tensor in state.items()}
        history = History.from_arrays(arrays)
        self.diverged, self._waiting, self._average = history.diverged, [], arrays["average"]
        self._losses = np.stack([history.kl, history.reconstruction], axis=1).tolist()
        self._latent_kl = [history.latent_kl]
        self._choices, self._scores = history.choices.ravel().tolist(), history.scores.ravel().tolist()
        self._places = {packed: place for place, packed in enumerate(history.candidates)}

    def _catch_up(self) -> None:
        waiting, self._waiting = self._waiting, []
        if waiting:
            self._count(torch.stack(waiting).cpu())

    def _count(self, observations: Float[Tensor, "passes numbers"]) -> None:
        if self.diverged:
            return
        samples = _summaries(observations).double().numpy()
        finite = np.isfinite(samples).all(axis=1)
        if not finite.all():
            self.diverged, samples = True, samples[: finite.argmin()]

        guesses = np.repeat(samples, 2, axis=0)
        for average in guesses[1::2]:
            average[:] = self._average = AVERAGE_DECAY * self._average + (1 - AVERAGE_DECAY) * average
        for candidate in candidates(self.puzzle, guesses):
            self._scores.append(candidate.score - penalty(len(self._scores), self.settings.early_steps))
            self._choices.append(self._places.setdefault(candidate.packed, len(self._places)))
        self._losses += samples[:, :2].tolist()
        self._latent_kl.append(observations[: len(samples), : len(TENSORS)].float().numpy().copy())
