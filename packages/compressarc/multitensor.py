"""The model's state in PyTorch.

Every tensor has the shape (channels, e, c, d, h, w), with length 1 on the axes that it lacks, so that
tensors broadcast against each other. Channels come first because they are too few to vectorise over.
"""

from collections.abc import Mapping

import torch
import torch.nn.functional as F
from jaxtyping import Float
from torch import Tensor

from compressarc.layout import AXES

Features = Float[Tensor, "_channels _e _c _d _h _w"]
Multitensor = dict[str, Tensor]
Weights = Mapping[str, Mapping[str, Tensor]]
"""One step's parameters, by tensor and role. A step leaves alone the tensors that it has no weights for."""

DIM = {axis: dim for dim, axis in enumerate(AXES, start=1)}
POSITIONS = tuple(DIM.values())


def channels_first(x: Float[Tensor, "*axes channels"], axes: str) -> Features:
    lengths = dict(zip(axes, x.shape, strict=False))
    return x.movedim(-1, 0).reshape(-1, *(lengths.get(axis, 1) for axis in AXES)).contiguous()


def channels_last(x: Features, axes: str) -> Float[Tensor, "*axes channels"]:
    return x.movedim(0, -1).reshape(*(x.shape[DIM[axis]] for axis in axes), -1)


def project(x: Features, matrix: Float[Tensor, "before after"]) -> Features:
    """`x @ matrix` on the channels."""
    return (matrix.T @ x.flatten(1)).view(-1, *x.shape[1:])


def add_projected(x: Features, y: Features, matrix: Float[Tensor, "before after"]) -> Features:
    """`x + y @ matrix`: how every step writes to the state."""
    return torch.addmm(x.flatten(1), matrix.T, y.flatten(1)).view(x.shape)


def centre(x: Features) -> Features:
    return x - x.mean(POSITIONS, keepdim=True)


def norm(x: Features) -> Features:
    """Zero mean and unit variance for each channel, over all positions."""
    # The result doesn't depend on this shift, but without it float32 gradients lose a digit.
    rows = (x - x.detach().mean(POSITIONS, keepdim=True)).flatten(1)
    return F.layer_norm(rows, rows.shape[1:], eps=1e-8).view(x.shape)
