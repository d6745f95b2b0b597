"""What a task will cost, known before any of it is allocated."""

import math

from arc_tasks import Task
from compressarc.layout import LATENT_CHANNELS, Layout, channels
from compressarc.puzzle import Puzzle

_PROCESS_BYTES = 450_000_000
_BYTES_PER_FEATURE = {"fused": 230, "torch": 700}
"""Peak memory of training and sampling, by number in the multitensor. Rounded up from `arclab bench`."""


def estimated_memory(task: Task, *, backend: str = "fused") -> int:
    """The bytes that a process needs to train on this task, with torch and Lightning loaded."""
    layout = Layout(Puzzle.from_task(task))
    features = sum(_positions(layout, s) * channels(s) for s in layout.latents)
    return _PROCESS_BYTES + _BYTES_PER_FEATURE[backend] * features


def step_flops(task: Task) -> int:
    """The operations in one training step's matrix products, as the model defines them.

    A product costs two for each weight and position forward, and twice that backward. The fused kernels
    reach the same values with fewer.
    """
    layout = Layout(Puzzle.from_task(task))
    total = 0
    for group, tensors in layout.groups.items():
        for s, roles in tensors.items():
            shapes = [layout.shapes[name] for role, name in roles.items() if role in ("in", "out", "weight")]
            # Each position of a direction_share meets eight matrices of its stack.
            weights = sum(8 * 64 if "direction" in group else math.prod(shape) for shape in shapes)
            total += 6 * weights * _positions(layout, s)
    return total


def _positions(layout: Layout, tensor: str) -> int:
    return math.prod(layout.latents[tensor]) // LATENT_CHANNELS
