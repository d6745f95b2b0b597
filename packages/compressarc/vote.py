"""The vote: equal answers pool their scores by log-sum-exp, and a tie goes to the one seen first."""

from collections.abc import Sequence

import numpy as np
from jaxtyping import Float, Int

from arc_tasks import Candidate, Prediction, Task
from compressarc.decoding import unpack
from compressarc.solution import Solution


class Tally:
    """A ballot has a score, and a place among the packed `answers`, which are in the order first seen."""

    def __init__(
        self,
        answers: Sequence[bytes],
        choices: Int[np.ndarray, " ballot"],
        scores: Float[np.ndarray, " ballot"],
    ) -> None:
        self.answers = answers
        self.totals = np.full(len(answers), -np.inf)
        np.logaddexp.at(self.totals, choices, scores)
        self.ranking = np.argsort(-self.totals, kind="stable")

    def solution(self, task: Task) -> Solution:
        """The two leading answers, with their shares of all the ballots."""
        if not self.answers:
            return Solution.blank(task)
        first, second = self.ranking[0], self.ranking[:2][-1]
        whole = np.logaddexp.reduce(self.totals)
        share, runner_up = (float(np.exp(self.totals[place] - whole)) for place in (first, second))
        attempts = tuple(zip(unpack(self.answers[first]), unpack(self.answers[second]), strict=True))
        return Solution(attempts, (share, runner_up if second != first else 0.0))

    def prediction(self, most: int) -> Prediction:
        """The leading answers, after one sure ballot for none of them.

        So an answer's weight stays small until many confident guesses have agreed on it.
        """
        votes = np.exp(self.totals)
        support = 1 + float(votes.sum())
        answers = [
            [Candidate(grid, float(votes[place]) / support) for grid in unpack(self.answers[place])]
            for place in self.ranking[:most]
        ]
        return Prediction(tuple(zip(*answers, strict=True)), support=support, joint=True)
