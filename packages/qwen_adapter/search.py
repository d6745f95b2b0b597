"""Searches over the answers that a grammar admits. Probabilities are the model's own, not renormalised."""

import heapq
import math
from collections.abc import Iterator

from qwen_adapter.grammar import Grammar
from qwen_adapter.predictor import Predictor
from qwen_adapter.tokens import Tokens


def above(cutoff: int | float, predictor: Predictor, grammar: Grammar) -> Iterator[Tokens]:
    """Every answer that is more probable than `cutoff`, depth first. No beginning below it can recover."""
    floor = math.log(cutoff)
    stack: list[tuple[Tokens, float]] = [((), 0.0)]
    while stack:
        answer, so_far = stack.pop()
        if not (allowed := grammar.allowed(answer)):
            yield answer
            continue
        row = predictor.next(answer)
        for token in sorted(allowed, key=row.__getitem__):
            if so_far + row[token] > floor:
                stack.append(((*answer, token), so_far + row[token]))


def greedy_first(predictor: Predictor, grammar: Grammar) -> Iterator[Tokens]:
    """The greedy answer, and then every other once, whatever its probability.

    Each leaves an earlier one at a single token and goes on greedily. They come in order of what they would
    score if that token changed nothing after it, which for a grid's cells is nearly so.
    """
    forks: list[tuple[float, Tokens]] = [(0.0, ())]
    while forks:
        _, answer = heapq.heappop(forks)
        passed = []
        while allowed := grammar.allowed(answer):
            row = predictor.next(answer)
            best = max(allowed, key=row.__getitem__)
            passed += [(row[best] - row[token], (*answer, token)) for token in allowed if token != best]
            answer = (*answer, best)
        yield answer
        surprise = -predictor.log_probability(answer)
        for regret, beginning in passed:
            heapq.heappush(forks, (surprise + regret, beginning))
