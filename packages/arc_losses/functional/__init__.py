"""The losses as pure functions.

Logits are ``(N, classes, ...)`` with integer targets ``(N, ...)``, or ``(classes,)`` with a scalar target.
Positions whose target is ``ignore_index`` have no loss and no gradient, and the mean over no position is 0.
``weight`` has a number for each value of the target, and the mean divides by the targets' total weight.
Half-precision logits give a float32 loss.
"""

from arc_losses.functional._focal import dual_focal_loss, focal_loss, wrong_token_loss
from arc_losses.functional._replica import (
    circular_replica_loss,
    circular_targets,
    decode_colours,
    dense_ordinal_replica_loss,
    ordinal_distances,
)

__all__ = [
    "circular_replica_loss",
    "circular_targets",
    "decode_colours",
    "dense_ordinal_replica_loss",
    "dual_focal_loss",
    "focal_loss",
    "ordinal_distances",
    "wrong_token_loss",
]
