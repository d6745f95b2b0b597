"""What a model's sampled answers, and a run's guesses over time, say about it.

Where a diverged model gave no answer, pass None.
"""

from collections.abc import Iterable
from numbers import Real
from typing import Any

from arc_tasks import Answer


def distinct_answers(samples: Iterable[Answer | None]) -> int:
    """How many different answers the samples give; it needs no answer key.

    A missing answer agrees with nothing, so that a diverged model doesn't look sure of itself.

    >>> one, two = (((1,),),), (((2,),),)
    >>> distinct_answers([one, two, one]), distinct_answers([None, None])
    (2, 2)
    """
    return len({index if sample is None else frozen(sample) for index, sample in enumerate(samples)})


def holds(samples: Iterable[Answer | None], truth: Answer) -> bool:
    """Whether any one sample has every test output right."""
    return frozen(truth) in (frozen(sample) for sample in samples if sample is not None)


def settled_from(guesses: Iterable[Answer | None], truth: Answer) -> int | None:
    """The index from which every guess is exact, or None if the last one isn't.

    >>> right, wrong = (((1,),),), (((2,),),)
    >>> settled_from([wrong, right, wrong, right, right], right)
    3
    """
    guesses, truth = list(guesses), frozen(truth)
    first = len(guesses)
    while first and holds([guesses[first - 1]], truth):
        first -= 1
    return first if first < len(guesses) else None


def frozen(answer: Any) -> Answer:
    """As tuples of numbers, since lists never equal tuples, and tensors are hashed by identity."""
    try:
        grids = tuple(tuple(map(_items, _items(grid))) for grid in _items(answer))
        if all(isinstance(grid[0][0], Real) for grid in grids if grid and grid[0]):
            return grids
    except TypeError:
        pass
    shown = " ".join(repr(answer).split())
    raise ValueError(f"an answer must hold a grid of numbers for each test input, got {shown:.60}")


def _items(values: Any) -> tuple[Any, ...]:
    return tuple(values.tolist() if hasattr(values, "tolist") else values)
