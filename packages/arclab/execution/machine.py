"""What a machine has. Without a GPU driver, finding out needs no torch."""

import ctypes
import json
import logging
import math
import os
import subprocess
import sys
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import astuple, dataclass
from pathlib import Path

import loky
import psutil


@dataclass(frozen=True)
class Machine:
    cores: int = sys.maxsize
    memory: float = math.inf
    free_memory: float = math.inf
    process_memory: float = math.inf
    """What `ulimit -v` or `ulimit -d` leaves to each process."""

    def lack_of_memory(self, need: int, gpus: Sequence[int] = ()) -> str | None:
        """Why a run doesn't fit, on these GPUs if any, or None.

        >>> Machine(memory=25.31e9).lack_of_memory(25_340_000_000)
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


def this_machine() -> Machine:
    memory, limits = psutil.virtual_memory(), []
    if hasattr(psutil, "RLIMIT_AS"):
        limits = [psutil.Process().rlimit(kind)[0] for kind in (psutil.RLIMIT_AS, psutil.RLIMIT_DATA)]
    ulimit = min((soft for soft in limits if soft >= 0), default=math.inf)
    return least([Machine(loky.cpu_count(), memory.total, memory.available, ulimit), *cgroups()])


def least(machines: Iterable[Machine]) -> Machine:
    return Machine(*(min(values) for values in zip(*map(astuple, machines), strict=True)))


def cgroups(root: Path = Path("/")) -> Iterator[Machine]:
    """What a container or a batch system allows: the limits of this process's groups, and of those above."""
    for line in _text(root / "proc/self/cgroup").splitlines():
        _, controllers, group = line.split(":", 2)
        for level in (own := Path(group.lstrip("/")), *own.parents):
            folder = root / "sys/fs/cgroup" / controllers / level
            quota = _numbers(folder, "cpu.max", "cpu.cfs_quota_us", "cpu.cfs_period_us")
            if len(quota) == 2:
                yield Machine(cores=math.ceil(quota[0] / quota[1]))
            for limit in _numbers(folder, "memory.max", "memory.limit_in_bytes"):
                used = sum(_numbers(folder, "memory.current", "memory.usage_in_bytes"))
                stat = dict(map(str.split, _text(folder / "memory.stat").splitlines()))
                cache = sum(
                    int(stat.get(f"total_{n}", stat.get(n, 0))) for n in ("active_file", "inactive_file")
                )
                yield Machine(memory=limit, free_memory=limit - used + cache)


def _numbers(folder: Path, *names: str) -> list[int]:
    """Each version of cgroups has some of the files. No limit is written as `max` or -1."""
    return [int(word) for name in names for word in _text(folder / name).split() if word.isdecimal()]


def _text(path: Path) -> str:
    return path.read_text() if os.access(path, os.R_OK) else ""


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
