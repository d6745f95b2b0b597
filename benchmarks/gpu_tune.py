"""Finds each kernel's best number of warps on this card: `python benchmarks/gpu_tune.py`.

It writes those that beat the default to `packages/compressarc/gpu/warps.json`, and times whole steps with
the table and without.
"""

import json
import sys
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from timeit import repeat

import torch

import arc_tasks
from compressarc.gpu.compiling import launches
from compressarc.gpu.launching import TUNED, Launch, Program

TASKS = ("0d3d703e", "0962bcdd", "272f95fa", "3631a71a")
WARPS = (2, 4, 8)
LEAST_GAIN = 0.03
LEAST_LAUNCHES = 200
"""In a timed graph, so that starting it counts for little."""


def seconds(found: Sequence[Launch], warps: Mapping[str, int]) -> float:
    copies = -(-LEAST_LAUNCHES // len(found))
    program = Program([*found] * copies, torch.device("cuda"), warps)

    def run() -> None:
        program.run()
        torch.cuda.synchronize()

    return min(repeat(run, number=1, repeat=8)) / copies  # the first one compiles


def tune(
    found: Iterable[Launch], timed: Callable[[Sequence[Launch], Mapping[str, int]], float]
) -> dict[str, int]:
    by_kind, table = defaultdict(list), {}
    for launch in found:
        by_kind[launch.kind].append(launch)
    for kind, same in sorted(by_kind.items()):
        usual = timed(same, {})
        best, warps = min((timed(same, {kind: warps}), warps) for warps in WARPS if warps != same[0].warps)
        if best < (1 - LEAST_GAIN) * usual:
            table[kind] = warps
            print(f"{kind}: {warps} warps take {best / usual:.2f} of the time", flush=True)
    return table


def main() -> None:
    if not torch.cuda.is_available():
        sys.exit("tuning needs a CUDA GPU that torch can use")
    steps = {id: launches(arc_tasks.load(id), "cuda") for id in TASKS}
    table = tune((launch for found in steps.values() for launch in found), seconds)
    cards = json.loads(TUNED.read_bytes()) | {torch.cuda.get_device_name(): table}
    arc_tasks.write_atomically(TUNED, (json.dumps(cards, indent=2) + "\n").encode())
    for id, found in steps.items():
        before, after = (1000 * seconds(found, warps) for warps in ({}, table))
        print(f"{id}: a conditioned step's graph takes {before:.2f} ms, and {after:.2f} ms with the table")


if __name__ == "__main__":
    main()
