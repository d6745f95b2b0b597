"""The search's speed, through the command: `python benchmarks/search.py [OTHER_PYTHON]`.

With the Python of another installation of arclab, such as an earlier release, both solve the same tasks in
turn, and the ratio is printed.
"""

import json
import subprocess
import sys
import tempfile
from pathlib import Path
from time import perf_counter

import arc_tasks

EVERY = 19
"""One design task in so many: 16 in all."""


def measure(python: str, ids: list[str]) -> tuple[float, float]:
    """The command's seconds, and the CPU seconds of its searches."""
    with tempfile.TemporaryDirectory() as out:
        command = [python, "-m", "arclab", "solve", *ids, "--method", "search", "--jobs", "1", "--out", out]
        start = perf_counter()
        subprocess.run(command, check=True, capture_output=True)
        whole = perf_counter() - start
        tasks = json.loads(Path(out, "results.json").read_bytes())["tasks"].values()
    searching, solved = sum(t["cost"]["cpu_seconds"] for t in tasks), sum(t["solved"] for t in tasks)
    print(f"{python}: {solved} of {len(ids)} solved in {whole:.1f} s, of which {searching:.1f} s searching")
    return whole, searching


def main(others: list[str]) -> None:
    ids = [f"arc1/{task.id}" for task in arc_tasks.load_all("arc1/design")[::EVERY]]
    whole, searching = measure(sys.executable, ids)
    for theirs in (measure(python, ids) for python in others):
        print(f"times as fast: {theirs[0] / whole:.1f} in all, {theirs[1] / searching:.1f} searching")


if __name__ == "__main__":
    main(sys.argv[1:])
