"""Where runs go: which back end and device each gets, and how many run at once."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate
from typing import Literal, get_args

from arclab.execution.machine import Machine

Accelerator = Literal["auto", "cpu", "cuda"]

RUNS_PER_GPU = 4
"""One run's small operations leave most of a GPU idle."""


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


def usable_gpus(compute: Compute, machine: Machine) -> tuple[int, ...]:
    if compute.accelerator == "cuda" and not machine.gpus:
        raise ValueError("the device is cuda, but torch finds no CUDA GPU; use cpu or auto")
    gpus = () if compute.accelerator == "cpu" else machine.gpus
    if gpus and (compute.devices or 0) > len(gpus):
        raise ValueError(f"devices is {compute.devices}, but torch finds only {len(gpus)}")
    return gpus[: compute.devices]


def resolve(backend: str, compute: Compute, machine: Machine) -> tuple[Literal["torch", "fused"], str]:
    """The back end and the kind of device that a run gets."""
    if backend == "fused":
        if compute.accelerator == "cuda":
            raise ValueError("the fused back end runs on a CPU, so it can't be used with the device cuda")
    elif usable_gpus(compute, machine):
        return "torch", "cuda"
    return machine.kernels.choose(backend), "cpu"


def default_jobs(machine: Machine, needs: Sequence[int], gpus: Sequence[int] = ()) -> int:
    """A worker for each core, or as many as can hold the largest runs, of `needs` bytes each, at once.

    >>> default_jobs(Machine(cores=8, memory=16, free_memory=10), needs=[1, 6, 3, 2, 1])
    2
    """
    largest = sorted(needs, reverse=True)
    limits = [machine.cores, sum(total <= machine.free_memory for total in accumulate(largest))]
    if gpus:
        on_one = sum(total <= min(gpus) for total in accumulate(largest[:RUNS_PER_GPU]))
        limits.append(len(gpus) * max(1, on_one))
    return max(1, min(limits))


def device_of(worker: int, kind: str, gpus: int) -> str:
    """Workers take the GPUs in turn.

    >>> [device_of(worker, "cuda", gpus=2) for worker in range(3)]
    ['cuda:0', 'cuda:1', 'cuda:0']
    """
    return f"cuda:{worker % gpus}" if kind == "cuda" else kind
