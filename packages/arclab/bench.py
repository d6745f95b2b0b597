"""`arclab bench`: the speed and memory of whole training steps, each case on one thread of a new process."""

import json
import multiprocessing
import resource
import sys
from collections.abc import Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import asdict, dataclass
from itertools import groupby
from time import monotonic, perf_counter

import torch
from rich.console import Console
from rich.table import Table
from rich.text import Text

import compressarc
from arc_tasks import Task
from arclab.execution.machine import gpu_memories
from compressarc.builds import default_device, vector_path
from compressarc.profiling import breakdown

SECONDS = 3.0
"""Roughly how long each case's training is timed for."""


@dataclass(frozen=True)
class Measurement:
    task: str
    backend: str
    device: str
    vector_path: str | None
    steps_per_second: float
    """Whole steps: noise, forward, backward, Adam, the vote and Lightning's loop."""
    gflops: float
    forward_only_seconds: float
    peak_memory_mb: float
    """Of the whole process, with torch and Lightning loaded; on a GPU, of the card."""
    breakdown_seconds: dict[str, float]


def report(tasks: Sequence[Task], *, backend: compressarc.Backend = "auto", as_json: bool = False) -> str:
    cases: list[tuple[compressarc.Backend, str]] = []
    if backend == "triton":
        cases.append((backend, default_device(backend)))
    elif compressarc.choose_backend(backend) == "fused":
        cases.append(("fused", "cpu"))
    if backend in ("auto", "torch"):
        cases += [("torch", device) for device in ("cpu", "cuda")[: 1 + bool(gpu_memories())]]

    measurements = []
    context = multiprocessing.get_context("spawn")
    with (
        Console(stderr=True).status("") as status,
        ProcessPoolExecutor(1, context, max_tasks_per_child=1) as pool,
    ):
        for task in tasks:
            for case in cases:
                status.update(Text(f"Timing {task.id!r} on {' '.join(case)}"))
                measurements.append(pool.submit(_measure_alone, task, *case).result())
    if as_json:
        return json.dumps([asdict(measurement) for measurement in measurements], indent=2)
    with (console := Console()).capture() as tables:
        console.print(_speeds(measurements), *_breakdowns(measurements))
    return tables.get().rstrip()


def _measure_alone(task: Task, backend: compressarc.Backend, device: str) -> Measurement:
    torch.set_num_threads(1)
    return measure(task, backend, device)


def measure(task: Task, backend: compressarc.Backend, device: str, seconds: float = SECONDS) -> Measurement:
    training = compressarc.Training(task, backend=backend, device=device)
    training.advance(2)  # which allocate, and on a GPU compile and capture
    start = perf_counter()
    training.advance(sys.maxsize, until=monotonic() + seconds)
    step = (perf_counter() - start) / (len(training.history) - 2)
    passes = max(1, round(seconds / 4 / step))
    training.sample(1)
    start = perf_counter()
    training.sample(passes)
    forward_only = (perf_counter() - start) / passes

    on_cpu = device == "cpu"
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return Measurement(
        task=task.id,
        backend=backend,
        device=device,
        vector_path=vector_path() if backend == "fused" else None,
        steps_per_second=1 / step,
        gflops=compressarc.step_flops(task) / step / 1e9,
        forward_only_seconds=forward_only,
        peak_memory_mb=(peak if on_cpu else torch.cuda.max_memory_reserved()) / 1e6,
        breakdown_seconds=breakdown(training.module.model, training.theta, passes=passes) if on_cpu else {},
    )


def _label(measurement: Measurement) -> str:
    return f"{measurement.backend} {measurement.vector_path or measurement.device}"


def _task(measurement: Measurement) -> Text:
    return Text(repr(measurement.task)[1:-1])


def _speeds(measurements: Sequence[Measurement]) -> Table:
    table = Table("task", "back end", title="One thread")
    for heading in ("steps/s", "ms/step", "GFLOP/s", "forward only, ms", "peak MB"):
        table.add_column(heading, justify="right")
    for m in measurements:
        figures = (m.steps_per_second, 1e3 / m.steps_per_second, m.gflops, 1e3 * m.forward_only_seconds)
        table.add_row(_task(m), _label(m), *(f"{x:.1f}" for x in figures), f"{m.peak_memory_mb:.0f}")
    return table


def _breakdowns(measurements: Sequence[Measurement]) -> Iterator[Table]:
    for backend, group in groupby(sorted(measurements, key=_label), _label):
        if timed := [m for m in group if m.breakdown_seconds]:
            table = Table(backend, title="Forward and backward, ms")
            for m in timed:
                table.add_column(_task(m), justify="right")
            for name in timed[0].breakdown_seconds:
                table.add_row(name, *(f"{1e3 * m.breakdown_seconds[name]:.2f}" for m in timed))
            yield table
