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
from arc_optim.vectors import Numbers, as_vector, split_like, trainable


def step_scale(size: int, dimension: int) -> float:
    """√(D/d): the factor on Adam's learning rate, or on ES noise, that makes a step as long as in full space.

    Both move each number that they control by about the same amount, however many there are.

    >>> step_scale(360_000, 10_000)
    6.0
    """
    check_dimension(size, dimension)
    return math.sqrt(size / dimension)


class _Projected(nn.Module):
    """Coordinates mean nothing in other directions, so a state dict of another seed is refused."""

    projection: Projection

    def __init__(self) -> None:
        super().__init__()
        self.register_state_dict_post_hook(_save_seed)
        self.register_load_state_dict_pre_hook(_check_seed)


def _stored_seed(module: _Projected) -> int:
    """A seed may be any whole number, and a tensor holds 64 bits."""
    return (module.projection.seed + 2**63) % 2**64 - 2**63


def _save_seed(module: _Projected, state: dict[str, Any], prefix: str, *_: Any) -> None:
    state[f"{prefix}seed"] = torch.tensor(_stored_seed(module), device="cpu")


def _check_seed(module: _Projected, state: dict[str, Any], prefix: str, *_: Any) -> None:
    here = _stored_seed(module)
    if (saved := int(state.pop(f"{prefix}seed", here))) != here:
        raise ValueError(f"the subspace's seed is {saved} in the saved state and {here} here")


class Subspace(_Projected):
    """The vector `origin + P·coordinates`, where P has orthonormal columns that depend only on the seed.

    `coordinates` starts at zero, and is the only parameter. The state dict holds it and the seed.

    >>> subspace = Subspace(torch.ones(1000), 10, seed=0)
    >>> torch.equal(subspace(), torch.ones(1000)), list(subspace.state_dict())
    (True, ['coordinates', 'seed'])
    """

    origin: Tensor

    def __init__(self, origin: Numbers, dimension: int, *, seed: int) -> None:
        super().__init__()
        origin = as_vector("origin", origin)
        self.projection = Projection(len(origin), dimension, seed=seed, like=origin)
        self.register_buffer("origin", origin.detach().clone(), persistent=False)
        self.coordinates = nn.Parameter(origin.new_zeros(dimension))

    def forward(self, coordinates: Numbers | None = None) -> Float[Tensor, " size"]:
        """The full vector at the module's own coordinates, or at the given ones."""
        vector = self.coordinates if coordinates is None else as_vector("coordinates", coordinates)
        if vector.shape != self.coordinates.shape:
            raise ValueError(f"expected {len(self.coordinates)} coordinates, got {len(vector)}")
        return self.projection(vector.to(self.origin.device)).add_(self.origin)


class SubspaceModel(_Projected):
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
