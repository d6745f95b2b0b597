"""Guesses compared with the truth cell by cell. A grid of the wrong shape is wrong in every cell."""

import math
from collections import Counter
from collections.abc import Iterable

import numpy as np
from jaxtyping import Bool, Float

from arc_diagnostics.answers import frozen
from arc_diagnostics.columns import Column
from arc_tasks import Answer, Grid


def cell_accuracy(guess: Answer | None, truth: Answer) -> float:
    """The share of the truth's cells, over all its grids, that the guess has right.

    >>> cell_accuracy((((1, 2), (3, 0)),), (((1, 2), (3, 4)),))
    0.75
    """
    wrong = np.concatenate([cells.ravel() for cells in wrong_cells(guess, truth)])
    return float(np.mean(~wrong))


def cell_accuracies(guesses: Iterable[Answer | None], truth: Answer) -> Float[np.ndarray, " steps"]:
    """The cell accuracy of each step's guess."""
    keys, truth = _hashable(guesses), frozen(truth)
    accuracy = {guess: cell_accuracy(guess, truth) for guess in set(keys)}
    return np.array([accuracy[guess] for guess in keys], dtype=float)


def error_rates(guesses: Iterable[Answer | None], truth: Answer) -> tuple[np.ndarray, ...]:
    """For each grid of the truth, the share of the guesses that have each cell wrong.

    >>> error_rates([(((0, 0),),), (((1, 0),),)], (((1, 2),),))
    (array([[0.5, 1. ]]),)
    """
    counts, truth = Counter(_hashable(guesses)), frozen(truth)
    if not counts:
        raise ValueError("guesses must hold at least one guess, got none")
    totals = [np.zeros(np.shape(grid)) for grid in truth]
    for guess, count in counts.items():
        for total, wrong in zip(totals, wrong_cells(guess, truth), strict=True):
            total += count * wrong
    return tuple(total / counts.total() for total in totals)


def stuck_share(rates: Iterable[Column], *, threshold: float = 0.99) -> float:
    """The share of all errors that lie in cells wrong at least `threshold` of the time; NaN with no errors.

    >>> stuck_share([[[1.0, 0.25, 0.0]]])
    0.8
    """
    cells = np.concatenate([np.empty(0), *(np.asarray(grid).ravel() for grid in rates)])
    return float(cells[cells >= threshold].sum() / cells.sum()) if cells.any() else math.nan


def wrong_cells(guess: Answer | None, truth: Answer) -> list[np.ndarray]:
    if not (truth := frozen(truth)):
        raise ValueError("truth must hold at least one grid, got none")
    guess = ((),) * len(truth) if guess is None else frozen(guess)
    if len(guess) != len(truth):
        raise ValueError(f"a guess must hold a grid for each of {len(truth)} test outputs, got {len(guess)}")
    return [_wrong_in_grid(mine, true) for mine, true in zip(guess, truth, strict=True)]


def _wrong_in_grid(guess: Grid, truth: Grid) -> Bool[np.ndarray, "height width"]:
    if list(map(len, guess)) != list(map(len, truth)):
        return np.ones(np.shape(truth), dtype=bool)
    return np.not_equal(guess, truth)


def _hashable(guesses: Iterable[Answer | None]) -> list[Answer | None]:
    return [None if guess is None else frozen(guess) for guess in guesses]
