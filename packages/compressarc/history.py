"""The record of a run: its losses and its guesses, step by step. It never sees the true answer."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, get_args

import numpy as np
from jaxtyping import Float, Int

from arc_tasks import Answer, Prediction, Task
from compressarc.architecture import TENSORS
from compressarc.decoding import unpack
from compressarc.settings import LOSS_WEIGHTS, check_count
from compressarc.solution import Solution
from compressarc.vote import Tally

Guess = Literal["sample", "average", "leader"]

AVERAGE_PENALTY = 4
EARLY_PENALTY = 10


def penalty(ballot: int, early_steps: int) -> int:
    """What is taken off a guess's score. A step casts two ballots: its sample, then the running average."""
    step, is_average = divmod(ballot, 2)
    return EARLY_PENALTY * (step < early_steps) + AVERAGE_PENALTY * is_average


@dataclass(frozen=True, eq=False)
class History:
    """Row k is the pass before update k. A run that diverged ends before its first loss that isn't finite."""

    kl: Float[np.ndarray, " step"]
    reconstruction: Float[np.ndarray, " step"]
    choices: Int[np.ndarray, "step 2"]
    """The sample's and the average's place among the candidates."""
    scores: Float[np.ndarray, "step 2"]
    candidates: tuple[bytes, ...]
    """The distinct answers, packed, in the order in which they were first seen."""
    diverged: bool = False
    loss_weights: tuple[float, float] = LOSS_WEIGHTS
    latent_kl: Float[np.ndarray, "step latent"] | None = None
    """In the order of `architecture.TENSORS`. It is NaN for steps that were stored without it."""

    def __len__(self) -> int:
        return len(self.kl)

    @property
    def loss(self) -> Float[np.ndarray, " step"]:
        return self.loss_weights[0] * self.kl + self.loss_weights[1] * self.reconstruction

    def until(self, steps: int) -> "History":
        """The history that a run of only this many steps has."""
        check_count("steps", steps, least=0)
        choices = self.choices[:steps]
        return History(
            self.kl[:steps],
            self.reconstruction[:steps],
            choices,
            self.scores[:steps],
            self.candidates[: choices.max(initial=-1) + 1],
            self.diverged and steps > len(self),
            self.loss_weights,
            None if self.latent_kl is None else self.latent_kl[:steps],
        )

    def solution(self, task: Task) -> Solution:
        """The vote's two attempts."""
        return self._tally.solution(task)

    def prediction(self, most: int = 100) -> Prediction:
        """The vote's leading answers."""
        check_count("most", most)
        return self._tally.prediction(most)

    def guesses(self, kind: Guess = "average") -> list[Answer]:
        """Each step's sample, average, or the vote's leader once that step has voted."""
        if kind not in get_args(Guess):
            raise ValueError(f"kind must be one of {', '.join(get_args(Guess))}, not {kind!r}")
        places = self._leaders if kind == "leader" else self.choices[:, ("sample", "average").index(kind)]
        answers = {place: unpack(self.candidates[place]) for place in set(places.tolist())}
        return [answers[place] for place in places.tolist()]

    def first_guesses(self) -> dict[Answer, int]:
        """Each answer, with the step at which it was first guessed, counted from 1."""
        ballots = np.unique(self.choices, return_index=True)[1]
        return dict(zip(map(unpack, self.candidates), (ballots // 2 + 1).tolist(), strict=True))

    @property
    def _tally(self) -> Tally:
        return Tally(self.candidates, self.choices.ravel(), self.scores.ravel())

    @cached_property
    def _leaders(self) -> Int[np.ndarray, " step"]:
        totals, leaders = np.full(len(self.candidates), -np.inf), np.zeros(len(self), dtype=int)
        for step, (choices, scores) in enumerate(zip(self.choices, self.scores, strict=True)):
            np.logaddexp.at(totals, choices, scores)
            leaders[step] = totals.argmax()
        return leaders

    def to_arrays(self) -> dict[str, np.ndarray]:
        return {
            "kl": self.kl,
            "reconstruction": self.reconstruction,
            "choices": self.choices,
            "scores": self.scores,
            "candidates": np.frombuffer(b"".join(self.candidates), dtype=np.uint8),
            "candidate_ends": np.cumsum([len(packed) for packed in self.candidates], dtype=np.int64),
            "diverged": np.array(self.diverged),
            **({} if self.loss_weights == LOSS_WEIGHTS else {"loss_weights": np.array(self.loss_weights)}),
            **({} if self.latent_kl is None else {"latent_kl": self.latent_kl}),
        }

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray]) -> "History":
        packed, ends = arrays["candidates"].tobytes(), arrays["candidate_ends"].tolist()
        return cls(
            arrays["kl"],
            arrays["reconstruction"],
            arrays["choices"],
            arrays["scores"],
            tuple(packed[start:end] for start, end in zip([0, *ends], ends, strict=False)),
            bool(arrays["diverged"]),
            tuple(arrays["loss_weights"].tolist()) if "loss_weights" in arrays else LOSS_WEIGHTS,
            arrays.get("latent_kl", np.full((len(arrays["kl"]), len(TENSORS)), np.nan, np.float32)),
        )
