"""Throughput on several workers against one: `python benchmarks/jobs.py [JOBS]`.

Both labs train the same runs into stores of their own, by turns, and must get the same results. The first
round starts the workers, and is not counted.
"""

import sys
import tempfile
from statistics import median
from time import perf_counter

import arc_tasks
from arclab import Compute, Lab, RunSpec
from arclab.methods.compressarc_records import CompressARCRun
from compressarc import Settings

TASK, STEPS, ROUNDS = "0962bcdd", 100, 4
RUNS_PER_JOB = 3
"""With one each, a round would measure the slower worker, not their throughput."""


def timed(lab: Lab, specs: list[RunSpec]) -> tuple[float, list[CompressARCRun]]:
    start = perf_counter()
    runs = lab.run_all(specs, steps=STEPS)
    return perf_counter() - start, runs


def main(jobs: int) -> None:
    task, ratios = arc_tasks.load(TASK), []
    with (
        tempfile.TemporaryDirectory() as folder,
        Lab(f"{folder}/one", Compute(accelerator="cpu", jobs=1)) as one,
        Lab(f"{folder}/many", Compute(accelerator="cpu", jobs=jobs)) as many,
    ):
        for turn in range(ROUNDS + 1):
            count = jobs * RUNS_PER_JOB if turn else jobs
            specs = [RunSpec(task, Settings(seed=turn * count + i)) for i in range(count)]
            (alone, expected), (together, runs) = timed(one, specs), timed(many, specs)
            if [run.solution for run in runs] != [run.solution for run in expected]:
                sys.exit("the results depend on the number of jobs")
            ratios.append(alone / together)
    low, high = min(ratios[1:]), max(ratios[1:])
    print(f"{jobs} jobs: {median(ratios[1:]):.2f} times the throughput of one ({low:.2f} to {high:.2f})")


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 2)
