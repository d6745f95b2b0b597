"""What a subspace adds to a training step, on one thread: `python benchmarks/subspace.py`."""

import statistics
import time
from collections.abc import Callable

import torch

from arc_optim import Subspace, generator

SIZES = (187_124, 332_140, 1_546_268)  # CompressARC on 05269061, 0962bcdd and 06df4c85
DIMENSION = 10_000


def median_ms(action: Callable[[], object], repeats: int) -> float:
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        action()
        times.append(time.perf_counter() - start)
    return 1000 * statistics.median(times)


def measure(size: int) -> str:
    origin = torch.randn(size, generator=generator(0, "origin"))
    subspace = Subspace(origin, DIMENSION, seed=0)
    build = median_ms(lambda: Subspace(origin, DIMENSION, seed=0), 3)
    with torch.no_grad():
        forward = median_ms(subspace, 300)
    both = median_ms(lambda: subspace().backward(origin), 300)
    megabytes = sum(buffer.nbytes for buffer in subspace.buffers()) / 1e6
    return f"| {size:,} | {build:.0f} | {forward:.2f} | {both:.2f} | {megabytes:.1f} |"


if __name__ == "__main__":
    torch.set_num_threads(1)
    print("| parameters | build, ms | θ0 + P·v, ms | with its gradient, ms | held, MB |")
    print("|---|---|---|---|---|")
    for size in SIZES:
        print(measure(size))
