"""Columns of a table of runs, and the seeded generators that resample them."""

import hashlib
from collections.abc import Iterable, Iterator, ValuesView
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

Column = Iterable[Any] | ArrayLike


def as_columns(*given: Column) -> list[np.ndarray]:
    columns = [
        np.asarray(list(column) if isinstance(column, Iterator | ValuesView) else column) for column in given
    ]
    shapes = [column.shape for column in columns]
    if len(set(shapes)) > 1 or any(len(shape) != 1 for shape in shapes):
        raise ValueError(f"columns must be flat and of one length, got shapes {shapes}")
    return columns


def as_scores(column: np.ndarray) -> np.ndarray:
    """A score that isn't finite comes from a diverged run, and ties for the worst."""
    scores = column.astype(float)
    return np.where(np.isfinite(scores), scores, np.inf)


def as_flags(name: str, column: np.ndarray) -> np.ndarray:
    # Left to NumPy, an empty cell (NaN) and the text "False" would both count as true.
    if column.dtype != bool:
        for value in column.tolist():
            if value not in (0, 1):
                raise ValueError(f"{name} must hold only true and false, got {value!r}")
    return column.astype(bool)


def rows_by_task(tasks: np.ndarray) -> list[np.ndarray]:
    if any(task is None or task != task for task in tasks.tolist()):
        raise ValueError("every run must have a task, got an empty cell")
    return [np.flatnonzero(tasks == task) for task in np.unique(tasks)]


def random_stream(seed: int, purpose: str) -> np.random.Generator:
    if not isinstance(seed, int | np.integer):
        raise ValueError(f"seed must be a whole number, got {seed!r}")
    return np.random.default_rng(
        list(hashlib.blake2b(f"{seed:d}/{purpose}".encode(), digest_size=16).digest())
    )
