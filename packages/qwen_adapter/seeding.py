"""transformers and peft draw initial weights from torch's global generator, and take no other."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch

from arc_optim import generator


@contextmanager
def seeded(seed: int, purpose: str) -> Iterator[None]:
    """Lends the global generator a stream of its own, and then puts back the one that it had."""
    with torch.random.fork_rng(devices=[]):
        torch.set_rng_state(generator(seed, purpose).get_state())
        yield
