"""The flat parameter vector: its named views and its initial values."""

import torch
from jaxtyping import Float
from torch import Tensor

from arc_optim import generator
from compressarc.layout import Layout


def named_views(layout: Layout, theta: Float[Tensor, " parameters"]) -> dict[str, Tensor]:
    """Every parameter by name, sharing `theta`'s memory. Shapes are axes first, channels last."""
    pieces = zip(layout.shapes.items(), theta.split(layout.sizes), strict=True)
    return {name: piece.view(shape) for (name, shape), piece in pieces}


def initial_parameters(
    layout: Layout, *, seed: int, decoder_seed: int, capacity: float = 0.0
) -> Float[Tensor, " parameters"]:
    """The start of training. The decoder depends on `decoder_seed` alone, so tasks can share it."""
    theta = torch.zeros(layout.size, dtype=torch.float32)
    views = named_views(layout, theta)

    decoder = generator(decoder_seed, "decoder")
    for name in layout.architecture.decoder:
        # A bias is drawn as its weight is. Any other vector or number stays at zero.
        matrix = layout.shapes.get(name.replace(".bias", ".weight"), layout.shapes[name])
        if len(matrix) > 1:
            views[name].normal_(std=matrix[-2] ** -0.5, generator=decoder)
    views["head.weight"][:, 1] = views["head.weight"][:, 0]

    latents = generator(seed, "latents")
    for s in layout.latents:
        views[f"latent.{s}.mean"].normal_(std=0.01, generator=latents)
        views[f"latent.{s}.capacity"].fill_(capacity)
    for s, roles in layout.groups.get("input", {}).items():
        weight = views[roles["weight"]]
        weight.normal_(std=0.5 * len(weight) ** -0.5, generator=generator(seed, f"input {s}"))
    return theta
