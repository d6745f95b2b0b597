"""Starting one model from what the others agreed on, and the two starts to compare that with."""

from typing import NamedTuple

import torch
from torch import Tensor

from arc_optim import generator
from arc_optim.settings import as_whole
from arc_optim.vectors import Numbers, as_vector
from decoder_alignment.angles import as_rows


class Starts(NamedTuple):
    consensus: Tensor
    random: Tensor
    unchanged: Tensor


def leave_one_out(start: Numbers, trained: Numbers, index: int, *, seed: int) -> Starts:
    """Three starts for model `index`, none of which depends on its own row of `trained`.

    `consensus` adds the others' mean displacement to `start`, and `random` a uniformly random direction of
    the same length.

    >>> trained = torch.tensor([[9.0, 9.0], [1.0, 2.0], [3.0, 0.0]])
    >>> leave_one_out(torch.zeros(2), trained, 0, seed=0).consensus.tolist()
    [2.0, 1.0]
    """
    start, rows, index = as_vector("start", start), as_rows(trained), as_whole("index", index)
    if start.shape != rows.shape[1:]:
        raise ValueError(f"start must hold {rows.shape[1]} numbers, got shape {tuple(start.shape)}")
    if not 0 <= index < len(rows):
        raise ValueError(f"index must be from 0 to {len(rows) - 1}, got {index}")
    others = [row for row in range(len(rows)) if row != index]
    if diverged := [row for row in others if not rows[row].isfinite().all()]:
        raise ValueError(f"trained must be finite to give a consensus, but rows {diverged} aren't")
    origin = start.detach().to(rows)
    move = rows[others].mean(0) - origin
    direction = torch.empty_like(move).normal_(generator=generator(seed, "control direction", index))
    control = direction * (move.norm() / direction.norm())
    return Starts((origin + move).to(start), (origin + control).to(start), start.detach().clone())
