"""The numbers that a run trains: the whole parameter vector, or its coordinates in a subspace."""

import inspect
from collections.abc import Iterable
from typing import Any

import torch
from jaxtyping import Float
from torch import Tensor, nn

from arc_optim import Subspace
from arc_tasks import code
from compressarc.architecture import PUBLISHED
from compressarc.layout import DECODER_SIZE, Layout
from compressarc.model import Model
from compressarc.muon import Muon
from compressarc.settings import Settings


class FullSpace(nn.Module):
    def __init__(self, origin: Float[Tensor, " parameters"]) -> None:
        super().__init__()
        self.coordinates = nn.Parameter(origin)

    def forward(self, coordinates: Tensor | None = None) -> Float[Tensor, " parameters"]:
        return self.coordinates if coordinates is None else coordinates


def initial_weights(
    model: Model, settings: Settings, *, decoder_shift: Tensor | None = None
) -> FullSpace | Subspace:
    """A module that gives the parameter vector, at its own `coordinates` or at those it is called with."""
    settings.check(model.puzzle.task)
    origin = model.initial_parameters(seed=settings.seed, decoder_seed=settings.decoder_seed)
    if decoder_shift is not None:
        if settings.architecture != PUBLISHED:
            raise ValueError("a decoder_shift fits only the published layers")
        if decoder_shift.shape != (DECODER_SIZE,) or not decoder_shift.isfinite().all():
            raise ValueError(f"decoder_shift must be a vector of {DECODER_SIZE} finite numbers")
        origin[:DECODER_SIZE] += decoder_shift
    return Subspace(origin, settings.subspace, seed=settings.seed) if settings.subspace else FullSpace(origin)


def make_optimizer(
    parameters: Iterable[Tensor],
    settings: Settings,
    scale: float = 1.0,
    layout: Layout | None = None,
    *,
    fused: bool = False,
) -> torch.optim.Optimizer:
    rate = settings.learning_rate * scale
    if ":" in settings.optimizer:
        return _own_optimizer(settings.optimizer, list(parameters), rate)
    options: dict[str, Any] = {"lr": rate, "betas": settings.betas, "eps": 1e-8, "fused": True}
    if settings.optimizer == "muon":
        assert layout
        return Muon(parameters, layout, kernel=fused, **options)
    return torch.optim.Adam(parameters, **options)


def _own_optimizer(reference: str, parameters: list[Tensor], rate: float) -> torch.optim.Optimizer:
    try:
        optimizer = code.load(reference)(parameters, lr=rate)
        inspect.signature(optimizer.step).bind()
    except (TypeError, AttributeError) as error:
        raise ValueError(
            f"{reference} must take (parameters, lr), and step with no closure: {error}"
        ) from None
    return optimizer
