"""What a task will cost, known before any of it is allocated."""

import math
from collections import Counter
from typing import get_args

from arc_tasks import Task
from compressarc.architecture import LAYER_STEPS, LAYERS, channels, step_of
from compressarc.settings import Backend, Settings, layout_of

_PROCESS_BYTES = 450_000_000
_BYTES_PER_FEATURE = {"fused": 230, "torch": 700}
"""Peak memory of the published model, by number in the multitensor. Rounded up from `arclab bench`."""
_TRITON_BYTES = {"position": 740, "position and stage": 170, "stage": 750_000}
"""Above what that back end allocated for five stacks of steps. The published one takes three quarters."""


def estimated_memory(task: Task, *, backend: str = "fused", settings: Settings | None = None) -> int:
    """The bytes that a process needs to train on this task, with torch and Lightning loaded."""
    if backend not in get_args(Backend):
        raise ValueError(f"backend must be one of {', '.join(get_args(Backend))}, not {backend!r}")
    backend = "torch" if backend == "auto" else backend  # the one that needs most
    layout = layout_of(task, settings)
    features = sum(layout.positions(s) * channels(s) for s in layout.latents)
    stages = [stage for layer in layout.architecture.stages for stage in layer]
    if backend == "triton":
        fixed, by_stage, own = _TRITON_BYTES.values()
        return _PROCESS_BYTES + (fixed + by_stage * len(stages)) * layout.noise_size // 4 + own * len(stages)
    per_feature = sum(_BYTES_PER_FEATURE[backend if s.step in LAYER_STEPS else "torch"] for s in stages)
    scaled = per_feature // (LAYERS * len(LAYER_STEPS))
    return _PROCESS_BYTES + max(scaled, _BYTES_PER_FEATURE[backend]) * features


def step_flops(task: Task, settings: Settings | None = None) -> int:
    """The operations in one training step's matrix products, as the model defines them.

    A product costs two for each weight and position forward, and twice that backward. The fused kernels
    reach the same values with fewer.
    """
    return sum(flops_by_step(task, settings).values())


def flops_by_step(task: Task, settings: Settings | None = None) -> Counter[str]:
    """The same for each step of a layer, over all the layers."""
    layout, totals = layout_of(task, settings), Counter[str]()
    for group, tensors in layout.groups.items():
        step = step_of(group)
        for s, roles in tensors.items() if group != "latent" else ():
            weights = sum(
                math.prod(shape) for name in roles.values() if len(shape := layout.shapes[name]) > 1
            )
            # Each position of a direction_share meets eight matrices of its stack.
            totals[step] += 6 * (8 * 64 if step == "direction_share" else weights) * layout.positions(s)
    return totals
