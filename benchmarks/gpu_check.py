"""All that needs a GPU: `python benchmarks/gpu_check.py [ROUND...]`, by default every round in order.

A round takes under ten minutes, and writes its report to runs/gpu-ROUND.md.
"""

import os
import platform
import signal
import subprocess
import sys
import tempfile
from collections.abc import Mapping, Sequence
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path
from time import monotonic

from arc_tasks import write_atomically
from arclab.execution.machine import gpu_memories

PYTEST = "-m pytest -q --tb=short -p no:cacheprovider"
KERNELS = "tests/compressarc/test_triton.py"
COMMANDS = "tests/arclab/test_threads.py tests/arclab/test_documented_commands.py"
PARTS = {
    "The reference outputs": ("-m arclab verify tests/reference/compressarc --backend triton", 65),
    "Each kernel": (f"{PYTEST} {KERNELS} -m= -k=agree", 40),
    "Whole runs on triton": (f"{PYTEST} {KERNELS} {COMMANDS} -m=gpu", 85),
    "Whole runs on torch": (f"{PYTEST} tests/compressarc/test_training.py tests/qwen_adapter -m=gpu", 100),
    "Speed of the triton back end": ("-m arclab bench 0962bcdd 3631a71a --backend triton", 40),
    "Speed of the others": ("-m arclab bench 0962bcdd", 55),
    "Several runs on one card": ("benchmarks/gpu_runs.py", 55),
}
"""Python's arguments, and the seconds after which the part is stopped. They add up to under 8 minutes."""
SOLVE = "-m arclab solve --device cuda --out FOLDER"
ROUNDS = {
    "check": PARTS,
    "methods": {
        "The ensemble": (f"{SOLVE} 6f8cd79b 0962bcdd 272f95fa --set by_evidence=false", 280),
        "Qwen's adaptation": (f"{SOLVE} 6f8cd79b --method qwen --model results/qwen_pretrain/model", 280),
    },
    "tune": {
        "Warps": ("benchmarks/gpu_tune.py", 420),
        "The reference outputs, with those warps": PARTS["The reference outputs"],
        "Several runs on one card, with those warps": PARTS["Several runs on one card"],
    },
    "score": {
        "The 400 tasks, to set beside the curve in results/report.md": (
            f"{SOLVE} arc1/eval --method compressarc --time-limit 480",
            570,
        )
    },
}
GRACE_SECONDS = 3
"""For a stopped part to say what it had found."""
LINES = 40


def run(arguments: str, seconds: float) -> tuple[str, str]:
    """The verdict, and the end of the output. FOLDER is a new one, so that no stored run passes for a new."""
    with tempfile.TemporaryFile("w+") as output, tempfile.TemporaryDirectory() as folder:
        command = [
            sys.executable,
            "-u",
            *(folder if word == "FOLDER" else word for word in arguments.split()),
        ]
        process = subprocess.Popen(command, stdout=output, stderr=output, start_new_session=True)
        try:
            verdict = "FAILED" if process.wait(seconds) else "passed"
        except subprocess.TimeoutExpired:
            verdict = "STOPPED"
            os.killpg(process.pid, signal.SIGINT)
            with suppress(subprocess.TimeoutExpired):
                process.wait(GRACE_SECONDS)
        finally:
            if process.poll() is None:
                os.killpg(process.pid, signal.SIGKILL)
                process.wait()
        output.seek(0)
        return verdict, "\n".join(output.read().splitlines()[-LINES:])


def check(parts: Mapping[str, tuple[str, float]], heading: str, report: Path) -> bool:
    """The report is written again after each part, so a check that is cut short leaves one too."""
    text, passed = f"# arclab's GPU check\n\n{heading}\n", True
    for name, (arguments, seconds) in parts.items():
        start = monotonic()
        verdict, output = run(arguments, seconds)
        print(line := f"{name}: {verdict} after {monotonic() - start:.0f} s", flush=True)
        text, passed = f"{text}\n## {line}\n\n```\n{output}\n```\n", passed and verdict == "passed"
        write_atomically(report, text.encode())
    return passed


def main(rounds: Sequence[str] = ()) -> int:
    if unknown := set(rounds) - set(ROUNDS):
        sys.exit(f"{min(unknown)} is no round; choose from {', '.join(ROUNDS)}")
    if not gpu_memories():
        sys.exit("gpu-check needs a CUDA GPU that torch can use. `make test-triton` needs none.")
    cards = ["nvidia-smi", "--query-gpu=name,memory.total,driver_version", "--format=csv,noheader"]
    versions = ", ".join(f"{name} {version(name)}" for name in ("torch", "triton", "lightning"))
    heading = f"{subprocess.check_output(cards, text=True)}\nPython {platform.python_version()}, {versions}"
    for name in rounds or ROUNDS:
        passed = check(ROUNDS[name], heading, report := Path(f"runs/gpu-{name}.md"))
        print(f"The report is in {report}")
        if not passed:  # the later rounds would measure what is broken
            return 1
    return 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
