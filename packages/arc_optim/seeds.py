"""Randomness as a function of (seed, purpose, step), so that no result depends on what ran before it."""

import hashlib

import torch

from arc_optim.settings import as_whole

__all__ = ["generator"]


def generator(
    seed: int, purpose: str, step: int = 0, *, device: torch.device | str = "cpu"
) -> torch.Generator:
    """Return a fresh generator whose stream depends only on the three arguments and the kind of device.

    The arguments are hashed, not packed side by side, because torch's CPU generator keeps only the low 32
    bits of a seed. Two given streams on a CPU therefore coincide with a chance of one in 2³².

    >>> first, again = (torch.rand(3, generator=generator(0, "noise", 7)) for _ in range(2))
    >>> torch.equal(first, again)
    True
    """
    key = f"{as_whole('seed', seed):d}/{as_whole('step', step):d}/{purpose}"
    digest = hashlib.blake2b(key.encode(), digest_size=8).digest()
    return torch.Generator(device=device).manual_seed(int.from_bytes(digest, "little"))
