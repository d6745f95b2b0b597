"""All that decides a model's shape, its pretraining, and its work on one task."""

import math
from dataclasses import dataclass, fields
from typing import Any, Literal, get_args

NUMERICS = 1
"""Raised whenever settings come to give other numbers. Older runs and checkpoints are then not reused."""

Loss = Literal[
    "cross_entropy",
    "focal",
    "dual_focal",
    "wrong_token",
    "wrong_token_ramp",
    "circular_replica",
    "dense_ordinal_replica",
]
LOSSES: tuple[Loss, ...] = get_args(Loss)


@dataclass(frozen=True, kw_only=True)
class Shape:
    """Of a new Qwen3. The default has 2.1 million parameters."""

    hidden: int = 192
    intermediate: int = 704
    layers: int = 4
    heads: int = 6
    key_value_heads: int = 3
    head_size: int = 32
    stride: int = 32
    """Between the positions of one row and the next. Grids have fewer cells a side than this."""

    def __post_init__(self) -> None:
        _check_numbers(self)
        if self.heads % self.key_value_heads:
            raise ValueError(f"heads must be a multiple of {self.key_value_heads}, not {self.heads}")
        if self.head_size % 2:
            raise ValueError(f"head_size must be even, not {self.head_size}")


@dataclass(frozen=True, kw_only=True)
class PretrainingSettings:
    steps: int
    batch: int = 8
    """Sequences a step, over all devices."""
    learning_rate: int | float = 1e-4
    max_tokens: int = 8192
    """A longer sequence loses its last examples."""
    seed: int = 0

    def __post_init__(self) -> None:
        _check_numbers(self)


@dataclass(frozen=True, kw_only=True)
class Settings:
    """Adapting to one task, and decoding its answers."""

    steps: int = 128
    """0 leaves the model as it is."""
    batch: int = 1
    """Views of the demonstrations a step."""
    learning_rate: int | float = 2e-4
    rank: int = 32
    loss: str = "cross_entropy"
    """One of `LOSSES`."""
    gamma: int | float = 2.0
    """Of the focal family."""
    symmetries: bool = True
    recolour: bool = True
    """These two say which views there are, in adapting and in decoding alike."""
    views: int = 8
    """How many are searched, and then rescore every candidate."""
    cutoff: int | float = 0.1
    """The search finds every grid that is more probable than this under a view."""
    least_candidates: int = 8
    """So many are taken from the first view, however improbable."""
    max_side: int = 30
    """Of an answer, unless the task has a larger grid."""
    seed: int = 0

    def __post_init__(self) -> None:
        _check_numbers(self, may_be_zero=("steps", "gamma"))
        if self.loss not in LOSSES:
            raise ValueError(f"loss must be one of {', '.join(LOSSES)}, not {self.loss!r}")
        if self.cutoff > 1:
            raise ValueError(f"cutoff is a probability, so it can't be {self.cutoff!r}")


def _check_numbers(settings: Any, *, may_be_zero: tuple[str, ...] = ()) -> None:
    for field in fields(settings):
        name, value = field.name, getattr(settings, field.name)
        if not (whole := field.type is int) and field.type != int | float:
            continue
        if isinstance(value, bool) or not isinstance(value, int if whole else int | float):
            raise ValueError(f"{name} must be a {'whole ' * whole}number, not {value!r}")
        if name != "seed" and not (0 < value < math.inf or (value == 0 and name in may_be_zero)):
            least = "0 or more" if name in may_be_zero else "positive"
            raise ValueError(f"{name} must be {least} and finite, not {value!r}")
