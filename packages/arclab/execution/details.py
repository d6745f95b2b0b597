"""What a run can show of how it came to its answer. A page draws whichever parts are filled in."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from arc_tasks import Answer, Grid


@dataclass(frozen=True)
class Heatmap:
    title: str
    values: np.ndarray
    """By row and column, from -1 to 1."""
    rows: Sequence[str] = ()
    columns: Sequence[str] = ()
    """Labels. Without them, the rows and columns are those of a grid."""


@dataclass(frozen=True)
class Latent:
    title: str
    components: Mapping[str, Sequence[Heatmap]]
    """By title, the strongest first."""


@dataclass(frozen=True)
class Trace:
    """A program at work."""

    lines: Sequence[str]
    grids: Sequence[Sequence[Grid]]
    """For each demonstration and then each test input, the grid after each line until one makes no sense."""
    title: str = "A program"
    words: Sequence[Sequence[tuple[str, str]]] = ()
    """Each line in stretches, each with its meaning or nothing."""
    stages: Sequence[int] = ()
    """The lines after which the grid is shown, from 0. By default, all."""


@dataclass(frozen=True)
class Details:
    answers: Mapping[str, Mapping[int, Answer]] = field(default_factory=dict)
    """By title, an answer after some numbers of steps. The last title's is the run's first attempt."""
    charts: Mapping[str, Mapping[str, np.ndarray]] = field(default_factory=dict)
    """By title, named curves that share a scale. Each has a value for every step, NaN if unknown."""
    latents: Sequence[Latent] = ()
    programs: Sequence[Trace] = ()
    missing: Sequence[str] = ()
    """A sentence for each part that such a run usually shows and this one can't."""
