"""Cell accuracy as a torchmetrics metric, which accumulates over batches and processes."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor
from torchmetrics import Metric

from arc_diagnostics.cells import wrong_cells
from arc_tasks import Answer

__all__ = ["CellAccuracy"]


class CellAccuracy(Metric):
    """The share of all true cells seen that the guesses have right.

    >>> CellAccuracy()([(((1, 0),),)], [(((1, 2),),)])
    tensor(0.5000)
    """

    is_differentiable = False
    higher_is_better = True
    full_state_update = False

    right: Tensor
    cells: Tensor

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.add_state("right", torch.tensor(0), "sum")
        self.add_state("cells", torch.tensor(0), "sum")

    def update(self, guesses: Sequence[Answer | None], truths: Sequence[Answer]) -> None:
        grids = [grid for pair in zip(guesses, truths, strict=True) for grid in wrong_cells(*pair)]
        self.right += sum(int((~wrong).sum()) for wrong in grids)
        self.cells += sum(wrong.size for wrong in grids)

    def compute(self) -> Tensor:
        return self.right / self.cells
