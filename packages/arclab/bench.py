"""The speed and memory of whole training steps: noise, forward, backward, Adam, the vote and Lightning."""

import resource
import sys
from time import monotonic, perf_counter
from typing import Any

import torch

import compressarc
from arc_tasks import Task
from compressarc.builds import vector_path
from compressarc.profiling import breakdown


def measure(task: Task, backend: Any, device: str, seconds: float = 3.0) -> dict[str, Any]:
    """The memory is the whole process's, with torch and Lightning loaded; on a GPU, it is the card's."""
    training = compressarc.Training(task, backend=backend, device=device)
    training.advance(2)  # which allocate, and on a GPU compile and capture
    start = perf_counter()
    training.advance(sys.maxsize, until=monotonic() + seconds)
    step = (perf_counter() - start) / (len(training.history) - 2)
    passes = max(1, round(seconds / 4 / step))
    training.sample(1)
    start = perf_counter()
    training.sample(passes)
    forward_only = (perf_counter() - start) / passes

    on_cpu = device == "cpu"
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return {
        "task": task.id,
        "backend": backend,
        "device": device,
        "vector_path": vector_path() if backend == "fused" else None,
        "steps_per_second": 1 / step,
        "gflops": compressarc.step_flops(task) / step / 1e9,
        "forward_only_seconds": forward_only,
        "peak_memory_mb": (peak if on_cpu else torch.cuda.max_memory_reserved()) / 1e6,
        "breakdown_seconds": breakdown(training.module.model, training.theta, passes=passes)
        if on_cpu
        else {},
    }
