"""The latent code: a noisy channel for each tensor, whose capacity is paid for in nats."""

from collections.abc import Mapping

import torch
from jaxtyping import Float
from torch import Tensor

from compressarc.multitensor import Features, channels_first, norm, project


def decode_latent(
    latent: Mapping[str, Tensor],
    decoder: Mapping[str, Tensor],
    noise: Float[Tensor, "*axes 4"],
) -> tuple[Features, Float[Tensor, ""]]:
    """One sample of a tensor's first features, and the KL divergence of its code from a standard normal."""
    mean, offset, noise = (channels_first(x) for x in (latent["mean"], latent["offset"], noise))
    log_capacity = 10 * latent["capacity"][:, None]

    def per_element(log_capacity: Tensor) -> Tensor:
        return (10_000 * log_capacity.exp() + 0.5) / mean.numel()

    gain = -torch.expm1(-2 * per_element(log_capacity))
    nats = per_element(log_capacity + (offset - offset.mean(1, keepdim=True)))
    signal_variance = -torch.expm1(-2 * nats)
    signal = torch.where(2 * nats > 20, 1.0, signal_variance.sqrt())
    message = norm(mean)

    code = gain * (signal * message + torch.exp(-nats) * noise)
    kl = (0.5 * signal_variance * (message * message - 1) + nats).sum()
    return project(code, decoder["weight"]) + decoder["bias"][:, None], kl
