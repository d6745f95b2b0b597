"""Replica losses and the focal family, each called as ``torch.nn.functional.cross_entropy`` is.

The modules here only hold settings: the mathematics is in :mod:`arc_losses.functional`.
"""

from arc_losses import functional
from arc_losses._causal_lm import for_causal_lm
from arc_losses._modules import (
    CircularReplicaLoss,
    DenseOrdinalReplicaLoss,
    DualFocalLoss,
    FocalLoss,
    WrongTokenLoss,
)

__all__ = [
    "CircularReplicaLoss",
    "DenseOrdinalReplicaLoss",
    "DualFocalLoss",
    "FocalLoss",
    "WrongTokenLoss",
    "for_causal_lm",
    "functional",
]
