"""Vectors from what a caller gives, and from a module's parameters."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import torch
from jaxtyping import Float
from torch import Tensor, nn

Numbers = Tensor | Iterable[Any]
"""A tensor, a NumPy array, or numbers in a list or an iterator."""


def as_floats(name: str, given: Any, dtype: torch.dtype | None = None) -> Tensor:
    """Floats in tensors and arrays keep their type. Other numbers get `dtype`, or else torch's default.

    >>> as_floats("start", [0, 1])
    tensor([0., 1.])
    """
    values = list(given) if isinstance(given, Iterator | range) else given
    try:
        if isinstance(values, list | tuple) and values and all(isinstance(v, Tensor) for v in values):
            values = torch.stack([v.to(values[0].device) for v in values])
        elif isinstance(values, list | tuple):
            values = torch.tensor([v.tolist() if hasattr(v, "tolist") else v for v in values], dtype=dtype)
        elif not isinstance(values, Tensor):
            values = torch.from_numpy(values.__array__().copy())  # torch takes no read-only or reversed view
    except (AttributeError, TypeError, ValueError, RuntimeError):
        raise ValueError(
            f"{name} must be a tensor, an array or a list of numbers, got a {type(given).__name__} that isn't"
        ) from None
    if values.is_complex():
        raise ValueError(f"{name} must be real, got {values.dtype}")
    return values if values.is_floating_point() else values.to(dtype or torch.get_default_dtype())


def as_vector(name: str, given: Any, dtype: torch.dtype | None = None) -> Float[Tensor, " size"]:
    if isinstance(given, nn.Module):
        raise ValueError(
            f"{name} must be flat numbers, got a {type(given).__name__}; "
            "pass torch.nn.utils.parameters_to_vector(model.parameters())"
        )
    vector = as_floats(name, given, dtype)
    if vector.ndim != 1 or len(vector) == 0:
        raise ValueError(f"{name} must be flat and not empty, got shape {tuple(vector.shape)}")
    return vector


def trainable(model: nn.Module) -> dict[str, Tensor]:
    """The parameters that require a gradient, by name; a tied parameter appears once."""
    if not isinstance(model, nn.Module):
        raise ValueError(f"model must be a torch.nn.Module, got a {type(model).__name__}")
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
