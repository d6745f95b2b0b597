"""Each kernel's share of this core's limits: `python benchmarks/limits.py [TASK...]`.

Arithmetic counts the matrix products as the model defines them. Memory counts five passes over each tensor
that a step writes: it is read and written forward, read backward, and its gradient is read and written.
"""

import ctypes
import sys
from collections import Counter
from collections.abc import Callable
from functools import partial
from time import perf_counter

import torch

import arc_tasks
from compressarc import Model
from compressarc.architecture import LAYER_STEPS, channels
from compressarc.builds import vector_path
from compressarc.cost import flops_by_step
from compressarc.fused.library import load
from compressarc.profiling import breakdown

TASKS, ROUNDS = ("0962bcdd", "3631a71a"), 7
PASSES, FAR = 5, 1 << 26
"""The second is a number of floats that no cache holds."""


def rate(work: Callable[[], float]) -> float:
    start = perf_counter()
    return work() / (perf_counter() - start)


def main(ids: list[str]) -> None:
    torch.set_num_threads(1)
    function, far, result = load(vector_path()).multiply_and_add, torch.ones(FAR), ctypes.c_float()
    function.restype = ctypes.c_double
    arithmetic = partial(function, ctypes.c_int64(10**7), ctypes.c_float(0.5), ctypes.byref(result))
    for task in arc_tasks.load_all(ids or TASKS):
        model, flops, traffic = Model(task, backend="fused"), flops_by_step(task), Counter[str]()
        for stage in model.layout.stages:
            traffic[stage.step] += sum(
                4 * PASSES * model.layout.positions(s) * channels(s) for s in stage.updates
            )
        theta = model.initial_parameters(seed=0)
        rounds = [
            (rate(arithmetic), rate(lambda: 2 * far.neg_().nbytes), breakdown(model, theta))
            for _ in range(ROUNDS)
        ]
        peak, bandwidth = max(each[0] for each in rounds), max(each[1] for each in rounds)
        seconds = {step: min(each[2][step] for each in rounds) for step in rounds[0][2]}
        print(f"{task.id}: {peak / 1e9:.0f} GFLOP/s and {bandwidth / 1e9:.0f} GB/s at most")
        for step in LAYER_STEPS:
            print(
                f"  {step}: {seconds[step] / sum(seconds.values()):.0%} of the time,"
                f" {flops[step] / seconds[step] / peak:.0%} of the arithmetic,"
                f" {traffic[step] / seconds[step] / bandwidth:.0%} of the bandwidth"
            )


if __name__ == "__main__":
    main(sys.argv[1:])
