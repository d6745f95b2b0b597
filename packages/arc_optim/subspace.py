"""Training in a random subspace, θ0 + P·v (Li, Farkhoor, Liu and Yosinski, 2018)."""

import copy
import math
from typing import Any

import torch
from jaxtyping import Float
from torch import Tensor, nn

from arc_optim.projection import Projection
from arc_optim.settings import check_dimension
from arc_optim.substitution import call_with, own_parameter
from arc_optim.vectors import split_like, trainable


def step_scale(size: int, dimension: int) -> float:
    """√(D/d): the factor on Adam's learning rate, or on ES noise, that makes a step as long as in full space.

    Both move each number that they control by about the same amount, however many there are.

    >>> step_scale(360_000, 10_000)
    6.0
    """
    check_dimension(size, dimension)
    return math.sqrt(size / dimension)


class Subspace(nn.Module):
    """The vector `origin + P·coordinates`, where P has orthonormal columns that depend only on the seed.

    `coordinates` starts at zero, and is the only parameter and the only entry of the state dict.

    >>> subspace = Subspace(torch.ones(1000), 10, seed=0)
    >>> torch.equal(subspace(), torch.ones(1000)), list(subspace.state_dict())
    (True, ['coordinates'])
    """

    origin: Tensor

    def __init__(self, origin: Float[Tensor, " size"], dimension: int, *, seed: int) -> None:
        super().__init__()
        self.projection = Projection(len(origin), dimension, seed=seed, like=origin)
        self.register_buffer("origin", origin.detach().clone(), persistent=False)
        self.coordinates = nn.Parameter(origin.new_zeros(dimension))

    def forward(self, coordinates: Float[Tensor, " dimension"] | None = None) -> Float[Tensor, " size"]:
        """The full vector at the module's own coordinates, or at the given ones."""
        if coordinates is None:
            coordinates = self.coordinates
        elif coordinates.shape != self.coordinates.shape:
            raise ValueError(f"expected {len(self.coordinates)} coordinates, got {len(coordinates)}")
        return self.projection(coordinates).add_(self.origin)


class SubspaceModel(nn.Module):
    """A copy of `model` whose trainable parameters can move only in `dimension` random directions.

    It is called like the model. `coordinates` is its only trainable parameter; the copy's own parameters are
    frozen, and stay in the state dict as θ0.

    >>> small = SubspaceModel(nn.Linear(20, 5), 8, seed=0)
    >>> small(torch.ones(3, 20)).shape, [p.numel() for p in small.parameters() if p.requires_grad]
    (torch.Size([3, 5]), [8])
    """

    def __init__(self, model: nn.Module, dimension: int, *, seed: int) -> None:
        super().__init__()
        moving = trainable(model)
        first = next(iter(moving.values()))
        self.size = sum(parameter.numel() for parameter in moving.values())
        self.projection = Projection(self.size, dimension, seed=seed, like=first)
        self.coordinates = nn.Parameter(first.new_zeros(dimension))
        self.model = copy.deepcopy(model).requires_grad_(False)
        self._names = list(moving)

    def forward(self, *args: Any, **kwargs: Any) -> Any:
        return call_with(self.model, self._weights(), *args, **kwargs)

    @torch.no_grad()
    def merged(self) -> nn.Module:
        """An ordinary model, of the original class, with the weights that the coordinates stand for."""
        model = copy.deepcopy(self.model)
        for name, weight in self._weights().items():
            model.get_parameter(name).copy_(weight).requires_grad_(True)
        return model

    def _weights(self) -> dict[str, Tensor]:
        origins = [own_parameter(self.model, name) for name in self._names]
        moves = split_like(self.projection(self.coordinates), origins)
        return {name: origin + move for name, origin, move in zip(self._names, origins, moves, strict=True)}
