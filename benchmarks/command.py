"""One task through the command, on one core and on several: `python benchmarks/command.py [ARGUMENT...]`.

It takes the arguments of `arclab solve`. Each turn has a new store, and all must give the same answer.
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import median
from time import perf_counter

USUAL = ["272f95fa", "--method", "compressarc"]
JOBS, ROUNDS = int(os.environ.get("JOBS", "2")), int(os.environ.get("ROUNDS", "3"))


def timed(options: list[str], jobs: int) -> tuple[float, bytes]:
    with tempfile.TemporaryDirectory() as folder:
        start = perf_counter()
        command = [sys.executable, "-m", "arclab", "solve", *options, "--jobs", str(jobs), "--out", folder]
        subprocess.run(command, check=True, capture_output=True)
        return perf_counter() - start, Path(folder, "submission.json").read_bytes()


def main(options: list[str]) -> None:
    rounds = [(timed(options, 1), timed(options, JOBS)) for _ in range(ROUNDS)]
    if len({answer for both in rounds for _, answer in both}) > 1:
        sys.exit("the answers depend on the number of jobs")
    ratios = [alone / together for (alone, _), (together, _) in rounds]
    seconds = median(alone for (alone, _), _ in rounds)
    print(f"one core: {seconds:.1f} s")
    print(f"{JOBS} cores: {median(ratios):.2f} times as fast ({min(ratios):.2f} to {max(ratios):.2f})")


if __name__ == "__main__":
    main(sys.argv[1:] or USUAL)
