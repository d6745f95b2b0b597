"""Steps a second on the triton back end, for one run and for several on one card.

`python benchmarks/gpu_runs.py [RUNS...]`. The runs go through a store, as `arclab solve`'s do, so the time
includes building each one, saving it and sampling its weights.
"""

import sys
import tempfile
from time import perf_counter

import arc_tasks
from arclab import Compute, Lab
from arclab.methods import CompressARCMethod

TASK, STEPS = "0962bcdd", 2000


def steps_a_second(runs: int, steps: int = STEPS) -> float:
    tasks = [arc_tasks.load(TASK)]
    with tempfile.TemporaryDirectory() as store, Lab(store, Compute(devices=1, jobs=runs)) as lab:
        lab.solve(CompressARCMethod(backend="triton", steps=2, seed=runs), tasks)  # starts and compiles
        start = perf_counter()
        lab.solve(CompressARCMethod(backend="triton", steps=steps), tasks, seeds=runs)
        return runs * steps / (perf_counter() - start)


if __name__ == "__main__":
    for count in map(int, sys.argv[1:] or (1, 8)):
        print(f"{count} at once: {steps_a_second(count):.0f} steps a second on {TASK}", flush=True)
