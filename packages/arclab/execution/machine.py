"""What a machine has, and what the user asks of it. Without a GPU driver, finding out needs no torch."""

import ctypes
import json
import logging
import math
import subprocess
import sys
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import accumulate
from pathlib import Path
from typing import Literal, get_args

import loky
import psutil

Accelerator = Literal["auto", "cpu", "cuda"]

RUNS_PER_GPU = 4
"""One run's small operations leave most of a GPU idle."""
LANES_PER_GPU = 8
"""The same for runs that share a process, which need no core of their own."""


@dataclass(frozen=True, kw_only=True)
class Compute:
    accelerator: Accelerator = "auto"
    devices: int | None = None
    """How many GPUs of a machine to use. All by default."""
    jobs: int | None = None
    """Worker processes. By default the cores that this process may use, within its memory."""
    scheduler: str | None = None
    """A Dask scheduler's address. Its workers then do the work."""

    def __post_init__(self) -> None:
        if self.accelerator not in get_args(Accelerator):
            raise ValueError(f"accelerator must be auto, cpu or cuda, not {self.accelerator!r}")
        for name in ("devices", "jobs"):
            if (value := getattr(self, name)) is not None:
                check_count(name, value)
        if self.scheduler is not None and not (isinstance(self.scheduler, str) and self.scheduler):
            raise ValueError(f"scheduler must be an address like tcp://host:8786, not {self.scheduler!r}")


def check_count(name: str, value: object) -> None:
    if isinstance(value, bool) or not isinstance(value, int) or value < 1:
        raise ValueError(f"{name} must be a whole number of at least 1, not {value!r}")


@dataclass(frozen=True, kw_only=True)
class Machine:
    cores: int
    memory: float
    free_memory: float
    process_memory: float = math.inf
    """What `ulimit -v` or `ulimit -d` leaves to each process."""

    def default_jobs(self, needs: Sequence[int], gpus: Sequence[int] = (), on_gpu: Sequence[int] = ()) -> int:
        """A worker for each core, or as many as can hold the largest runs, of `needs` bytes each, at once.

        `on_gpu` is what they need there, if that differs.

        >>> Machine(cores=8, memory=16, free_memory=10).default_jobs([1, 6, 3, 2, 1])
        2
        """
        largest = sorted(needs, reverse=True)
        limits = [self.cores, sum(total <= self.free_memory for total in accumulate(largest))]
        if gpus:
            limits.append(runs_on_gpus(on_gpu or needs, gpus, RUNS_PER_GPU))
        return max(1, min(limits))

    def lack_of_memory(self, need: int, gpus: Sequence[int] = ()) -> str | None:
        """Why a run doesn't fit, on these GPUs if any, or None.

        >>> Machine(cores=1, memory=25.31e9, free_memory=0).lack_of_memory(25_340_000_000)
        'needs about 25.4 GB of memory, but the machine has 25.3 GB'
        """
        limits = {"the machine has": self.memory, "ulimit allows a process": self.process_memory}
        holder, limit = (
            ("the GPU's free memory is", min(gpus)) if gpus else min(limits.items(), key=lambda item: item[1])
        )
        if need <= limit:
            return None
        # Rounded apart, so that they never look equal.
        return f"needs about {math.ceil(need / 1e8) / 10} GB of memory, but {holder} {limit // 1e8 / 10} GB"


def runs_on_gpus(needs: Sequence[int], gpus: Sequence[int], most: int) -> int:
    """How many of the largest runs the cards hold at once, with `most` on each at most, and one at least."""
    fitting = sum(total <= min(gpus) for total in accumulate(sorted(needs, reverse=True)[:most]))
    return len(gpus) * max(1, fitting)


def this_machine() -> Machine:
    memory, limit, soft_limits = psutil.virtual_memory(), cgroup_memory(), []
    if hasattr(psutil, "RLIMIT_AS"):
        soft_limits = [psutil.Process().rlimit(kind)[0] for kind in (psutil.RLIMIT_AS, psutil.RLIMIT_DATA)]
    return Machine(
        cores=loky.cpu_count(),
        memory=min(memory.total, limit),
        free_memory=min(memory.available, limit),
        process_memory=min((soft for soft in soft_limits if soft >= 0), default=math.inf),
    )


def cgroup_memory(root: Path = Path("/")) -> float:
    """The bytes that a container or a batch system allows, which psutil doesn't know."""
    limits = [math.inf]
    for line in path.read_text().splitlines() if (path := root / "proc/self/cgroup").exists() else ():
        _, controllers, group = line.split(":", 2)
        for level in (own := Path(group.lstrip("/")), *own.parents):  # a limit on any group above binds too
            for name in ("memory.max", "memory.limit_in_bytes"):
                with suppress(OSError, ValueError):  # no limit is written as `max`
                    limits.append(int((root / "sys/fs/cgroup" / controllers / level / name).read_text()))
    return min(limits)


def gpu_memories() -> tuple[int, ...]:
    """The free bytes of each GPU."""
    try:
        ctypes.CDLL("nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1")
    except OSError:
        return ()
    probe = Path(__file__).with_name("gpu_probe.py")
    return usable(json.loads(subprocess.check_output([sys.executable, "-P", probe]).splitlines()[-1]))


def usable(found: Sequence[int | str]) -> tuple[int, ...]:
    """The probed cards' memories. They are placed by number, so one that can't be used rules out all."""
    for index, fault in enumerate(found):
        if isinstance(fault, str):
            logging.getLogger("arclab").warning(
                "torch can't use GPU %d (%s), so none is used. CUDA_VISIBLE_DEVICES can hide it", index, fault
            )
            return ()
    return tuple(map(int, found))
