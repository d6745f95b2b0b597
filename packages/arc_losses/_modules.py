"""Modules that hold the settings of the functions in :mod:`arc_losses.functional`."""

from jaxtyping import Float, Integer, Real
from torch import Tensor, nn

from arc_losses import functional
from arc_losses.functional._competitor import Competitor
from arc_losses.functional._focal import Schedule
from arc_losses.functional._positions import Reduction, check_tensor


class _Weighted(nn.Module):
    weight: Tensor | None

    def __init__(self, weight: Real[Tensor, "..."] | None) -> None:
        super().__init__()
        if weight is not None:
            check_tensor("weight", weight)
        self.register_buffer("weight", weight)


class FocalLoss(_Weighted):
    """See :func:`arc_losses.functional.focal_loss`."""

    def __init__(
        self,
        *,
        gamma: float = 2.0,
        weight: Real[Tensor, "..."] | None = None,
        ignore_index: int = -100,
        reduction: Reduction = "mean",
    ) -> None:
        super().__init__(weight)
        self.gamma = gamma
        self.ignore_index = ignore_index
        self.reduction = reduction

    def forward(
        self, logits: Float[Tensor, "*logits"], target: Integer[Tensor, "*positions"]
    ) -> Float[Tensor, "..."]:
        return functional.focal_loss(
            logits,
            target,
            gamma=self.gamma,
            weight=self.weight,
            ignore_index=self.ignore_index,
            reduction=self.reduction,
        )


class DualFocalLoss(_Weighted):
    """See :func:`arc_losses.functional.dual_focal_loss`."""

    def __init__(
        self,
        *,
        gamma: float = 2.0,
        competitor: Competitor = "largest_other",
        weight: Real[Tensor, "..."] | None = None,
        ignore_index: int = -100,
        reduction: Reduction = "mean",
    ) -> None:
        super().__init__(weight)
        self.gamma = gamma
        self.competitor = competitor
        self.ignore_index = ignore_index
        self.reduction = reduction

    def forward(
        self, logits: Float[Tensor, "*logits"], target: Integer[Tensor, "*positions"]
    ) -> Float[Tensor, "..."]:
        return functional.dual_focal_loss(
            logits,
            target,
            gamma=self.gamma,
            competitor=self.competitor,
            weight=self.weight,
            ignore_index=self.ignore_index,
            reduction=self.reduction,
        )


class WrongTokenLoss(_Weighted):
    """See :func:`arc_losses.functional.wrong_token_loss`."""

    def __init__(
        self,
        *,
        gamma: float = 2.0,
        schedule: Schedule = "one_cycle",
        weight: Real[Tensor, "..."] | None = None,
        ignore_index: int = -100,
    ) -> None:
        super().__init__(weight)
        self.gamma = gamma
        self.schedule = schedule
        self.ignore_index = ignore_index

    def forward(
        self,
        logits: Float[Tensor, "*logits"],
        target: Integer[Tensor, "*positions"],
        progress: float | int | Real[Tensor, ""],
    ) -> Float[Tensor, ""]:
        return functional.wrong_token_loss(
            logits,
            target,
            progress=progress,
            gamma=self.gamma,
            schedule=self.schedule,
            weight=self.weight,
            ignore_index=self.ignore_index,
        )


class CircularReplicaLoss(_Weighted):
    """See :func:`arc_losses.functional.circular_replica_loss`."""

    def __init__(
        self,
        *,
        replicas: int = 10,
        spillover: float = 0.03,
        entropy_weight: float = 0.01,
        weight: Real[Tensor, "..."] | None = None,
        ignore_index: int = -100,
        reduction: Reduction = "mean",
    ) -> None:
        super().__init__(weight)
        self.replicas = replicas
        self.spillover = spillover
        self.entropy_weight = entropy_weight
        self.ignore_index = ignore_index
        self.reduction = reduction

    def forward(
        self, logits: Float[Tensor, "*logits"], target: Integer[Tensor, "*positions"]
    ) -> Float[Tensor, "..."]:
        return functional.circular_replica_loss(
            logits,
            target,
            replicas=self.replicas,
            spillover=self.spillover,
            entropy_weight=self.entropy_weight,
            weight=self.weight,
            ignore_index=self.ignore_index,
            reduction=self.reduction,
        )


class DenseOrdinalReplicaLoss(_Weighted):
    """See :func:`arc_losses.functional.dense_ordinal_replica_loss`."""

    def __init__(
        self,
        *,
        replicas: int = 10,
        weight: Real[Tensor, "..."] | None = None,
        ignore_index: int = -100,
        reduction: Reduction = "mean",
    ) -> None:
        super().__init__(weight)
        self.replicas = replicas
        self.ignore_index = ignore_index
        self.reduction = reduction

    def forward(
        self, logits: Float[Tensor, "*logits"], target: Integer[Tensor, "*positions"]
    ) -> Float[Tensor, "..."]:
        return functional.dense_ordinal_replica_loss(
            logits,
            target,
            replicas=self.replicas,
            weight=self.weight,
            ignore_index=self.ignore_index,
            reduction=self.reduction,
        )
