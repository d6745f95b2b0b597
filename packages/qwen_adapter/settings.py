"""All that decides a model's shape, its pretraining, and its work on one task."""

from typing import Annotated, Literal, get_args

from pydantic import Field

from arc_tasks.settings import Count, CountOrZero, Positive, PositiveOrZero, Whole, checked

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


@checked
class Shape:
    """Of a new Qwen3. The default has 2.1 million parameters."""

    hidden: Count = 192
    intermediate: Count = 704
    layers: Count = 4
    heads: Count = 6
    key_value_heads: Count = 3
    head_size: Count = 32
    stride: Count = 32
    """Between the positions of one row and the next. Grids have fewer cells a side than this."""

    def __post_init__(self) -> None:
        if self.heads % self.key_value_heads:
            raise ValueError(f"heads must be a multiple of {self.key_value_heads}, not {self.heads}")
        if self.head_size % 2:
            raise ValueError(f"head_size must be even, not {self.head_size}")


@checked
class PretrainingSettings:
    steps: Count
    batch: Count = 8
    """Sequences a step, over all devices."""
    learning_rate: Positive = 1e-4
    max_tokens: Count = 8192
    """A longer sequence loses its last examples."""
    seed: Whole = 0


@checked
class Settings:
    """Adapting to one task, and decoding its answers."""

    steps: CountOrZero = 128
    """0 leaves the model as it is."""
    batch: Count = 1
    """Views of the demonstrations a step."""
    learning_rate: Positive = 2e-4
    rank: Count = 32
    loss: Loss = "cross_entropy"
    gamma: PositiveOrZero = 2.0
    """Of the focal family."""
    symmetries: bool = True
    recolour: bool = True
    """These two say which views there are, in adapting and in decoding alike."""
    views: Count = 8
    """How many are searched, and then rescore every candidate."""
    cutoff: Annotated[Positive, Field(le=1)] = 0.1
    """The search finds every grid that is more probable than this under a view."""
    least_candidates: Count = 8
    """So many are taken from the first view, however improbable."""
    max_side: Count = 30
    """Of an answer, unless the task has a larger grid."""
    seed: Whole = 0
