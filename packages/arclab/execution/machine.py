"""What a process may use of its machine. Without a GPU driver, finding out doesn't import torch."""

import ctypes
import math
import os
import sys
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

import psutil

from compressarc.builds import Kernels


@dataclass(frozen=True, kw_only=True)
class Machine:
    cores: int
    memory: int
    free_memory: int
    gpus: tuple[int, ...] = ()
    """The memory of each."""
    kernels: Kernels = field(default_factory=Kernels)


def this_machine() -> Machine:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    quota, limit = cgroup_limits()
    memory = psutil.virtual_memory()
    return Machine(
        cores=max(1, round(min(cores, quota))),
        memory=int(min(memory.total, limit)),
        free_memory=int(min(memory.available, limit)),
        gpus=_gpus(),
        kernels=Kernels.here(),
    )


def cgroup_limits(root: Path = Path("/")) -> tuple[float, float]:
    """The cores and bytes that a container or a batch system allows, by cgroups of either version."""
    cores = memory = math.inf
    for group in _cgroups(root):
        quota = _numbers(group / "cpu.max") or [
            *_numbers(group / "cpu.cfs_quota_us"),
            *_numbers(group / "cpu.cfs_period_us"),
        ]
        if len(quota) == 2:
            cores = min(cores, quota[0] / quota[1])
        memory = min([memory, *_numbers(group / "memory.max"), *_numbers(group / "memory.limit_in_bytes")])
    return cores, memory


def _cgroups(root: Path) -> Iterator[Path]:
    """This process's groups and all above them, since a limit on any of them binds."""
    for line in _text(root / "proc/self/cgroup").splitlines():
        _, controllers, name = line.split(":", 2)
        group = Path(name.lstrip("/"))
        yield from (root / "sys/fs/cgroup" / controllers / level for level in (group, *group.parents))


def _numbers(path: Path) -> list[int]:
    """No limit is written as `max` or -1."""
    return [int(word) for word in _text(path).split() if word.isdecimal()]


def _text(path: Path) -> str:
    try:
        return path.read_text()
    except OSError:
        return ""


def _gpus() -> tuple[int, ...]:
    try:
        ctypes.CDLL("nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1")
    except OSError:
        return ()
    import torch

    count = torch.cuda.device_count() if torch.cuda.is_available() else 0
    return tuple(torch.cuda.get_device_properties(index).total_memory for index in range(count))
