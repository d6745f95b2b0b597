"""The losses of `arc_losses`, on grid tokens."""

from jaxtyping import Float, Int64
from torch import Tensor, nn

import arc_losses
from qwen_adapter.settings import Settings


def make_loss(settings: Settings) -> nn.Module:
    gamma = float(settings.gamma)
    return {
        "cross_entropy": nn.CrossEntropyLoss(),
        "focal": arc_losses.FocalLoss(gamma=gamma),
        "dual_focal": arc_losses.DualFocalLoss(gamma=gamma),
        "wrong_token": arc_losses.WrongTokenLoss(gamma=gamma, schedule="one_cycle"),
        "wrong_token_ramp": arc_losses.WrongTokenLoss(gamma=gamma, schedule="ramp"),
        "circular_replica": arc_losses.CircularReplicaLoss(),
        "dense_ordinal_replica": arc_losses.DenseOrdinalReplicaLoss(),
    }[settings.loss]


def describe_loss(loss: nn.Module) -> dict[str, object]:
    """Its class and its plain options. Its tensors, such as class weights, are in its state dict."""
    options = {name: value for name, value in vars(loss).items() if isinstance(value, int | float | str)}
    options = {name: value for name, value in options.items() if name != "training" and name[0] != "_"}
    return {"class": type(loss).__name__, **options}


def apply_loss(
    loss: nn.Module,
    logits: Float[Tensor, "places vocabulary"],
    target: Int64[Tensor, " places"],
    *,
    progress: float,
) -> Float[Tensor, ""]:
    if isinstance(loss, arc_losses.WrongTokenLoss):
        return loss(logits, target, progress=progress)
    if isinstance(loss, arc_losses.CircularReplicaLoss | arc_losses.DenseOrdinalReplicaLoss):
        # A language model has one logit for a token, so the token's replicas share it.
        logits = logits.repeat_interleave(loss.replicas, dim=1)
    return loss(logits, target)
