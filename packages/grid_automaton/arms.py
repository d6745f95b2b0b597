"""The six pairings of a head's width with a loss."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import torch
from jaxtyping import Float, Int64
from torch import Tensor
from torch.nn.functional import cross_entropy

from arc_losses.functional import circular_replica_loss, dense_ordinal_replica_loss
from arc_optim.seeds import generator
from grid_automaton.grids import COLOURS, PADDING

ARMS = ("one_hot", "label_smoothing", "no_spillover", "circular", "shuffled_ring", "dense_ordinal")

REPLICAS = 10
SPILLOVER = 0.03


@dataclass(frozen=True)
class Arm:
    """How many classes the head gives each colour, and the loss on them."""

    replicas: int
    loss: Callable[[Tensor, Tensor], Tensor]


def make_arm(name: str, seed: int) -> Arm:
    """The seed matters only to the shuffled ring, whose order it draws."""
    circular = partial(circular_replica_loss, replicas=REPLICAS, spillover=SPILLOVER)
    match name:
        case "one_hot":
            return Arm(1, cross_entropy)
        case "label_smoothing":
            # torch returns a share of the smoothing to the true colour. This leaves the others SPILLOVER.
            return Arm(1, partial(cross_entropy, label_smoothing=SPILLOVER * COLOURS / (COLOURS - 1)))
        case "no_spillover":
            return Arm(REPLICAS, partial(circular, spillover=0.0, entropy_weight=0.0))
        case "circular":
            return Arm(REPLICAS, circular)
        case "shuffled_ring":
            ring = torch.randperm(COLOURS, generator=generator(seed, "automaton/ring"))
            return Arm(REPLICAS, partial(_on_ring, circular, ring))
        case "dense_ordinal":
            return Arm(REPLICAS, partial(dense_ordinal_replica_loss, replicas=REPLICAS))
    raise ValueError(f"arm must be one of {', '.join(ARMS)}, not {name!r}")


def _on_ring(
    loss: Callable[[Tensor, Tensor], Tensor],
    ring: Int64[Tensor, " colours"],
    logits: Float[Tensor, "grids classes height width"],
    target: Int64[Tensor, "grids height width"],
) -> Float[Tensor, ""]:
    """Seat colour `ring[i]` at place `i` inside the loss alone, so that the head keeps its colours."""
    ring = ring.to(logits.device)
    seated = logits.unflatten(1, (COLOURS, REPLICAS))[:, ring].flatten(1, 2)
    return loss(seated, ring.argsort()[target.clamp(min=0)].where(target != PADDING, PADDING))
