"""The model's state in PyTorch.

A tensor is a matrix, with a row for each channel and a column for each position. Channels come first because
they are too few to vectorise over. A step that needs the axes views it as (channels, e, c, d, h, w), with
length 1 on those that it lacks, so that tensors broadcast against each other.
"""

from collections.abc import Mapping

import torch
import torch.nn.functional as F
from jaxtyping import Float
from torch import Tensor

from compressarc.architecture import AXES

Features = Float[Tensor, "_channels positions"]
Unfolded = Float[Tensor, "channels _e _c _d _h _w"]
Multitensor = dict[str, Tensor]
Weights = Mapping[str, Mapping[str, Tensor]]
"""One step's parameters, by tensor and role. A step leaves alone the tensors that it has no weights for."""

DIM = {axis: dim for dim, axis in enumerate(AXES, start=1)}


def channels_first(x: Float[Tensor, "... channels"]) -> Float[Tensor, "channels positions"]:
    return x.reshape(-1, x.shape[-1]).T.contiguous()


def project(x: Features, matrix: Float[Tensor, "before after"]) -> Features:
    """`x @ matrix` on the channels."""
    return matrix.T @ x


def add_projected(x: Features, y: Features, matrix: Float[Tensor, "before after"]) -> Features:
    """`x + y @ matrix`: how every step writes to the state."""
    return torch.addmm(x, matrix.T, y)


def norm(x: Features) -> Features:
    """Zero mean and unit variance for each channel, over all positions."""
    # The result doesn't depend on this shift, but without it float32 gradients lose a digit.
    return F.layer_norm(x - x.detach().mean(1, keepdim=True), x.shape[1:], eps=1e-8)
