"""Between a module's parameters and one flat vector."""

from collections.abc import Sequence

import torch
from jaxtyping import Float
from torch import Tensor, nn


def trainable(model: nn.Module) -> dict[str, Tensor]:
    """The parameters that require a gradient, by name; a tied parameter appears once."""
    found: dict[str, Tensor] = {name: p for name, p in model.named_parameters() if p.requires_grad}
    if not found:
        raise ValueError(f"model must have a trainable parameter, got a {type(model).__name__} with none")
    return found


def widened(tensor: Tensor) -> Tensor:
    """In float32 at least: Adam's epsilon is 0 in float16, and bfloat16 rounds a small step away."""
    return tensor.to(torch.promote_types(tensor.dtype, torch.float32))


def split_like(vector: Float[Tensor, " size"], tensors: Sequence[Tensor]) -> list[Tensor]:
    """Consecutive pieces of `vector`, with the shapes and types of `tensors`."""
    pieces = vector.split([tensor.numel() for tensor in tensors])
    return [piece.view_as(tensor).to(tensor.dtype) for piece, tensor in zip(pieces, tensors, strict=True)]
