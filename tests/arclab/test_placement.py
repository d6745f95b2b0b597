import math
import os
import re
import shlex
import subprocess
import sys
import threading
import time
from collections import Counter
from types import SimpleNamespace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import arc_tasks
from arclab import Compute, Lab, RunsFailed, RunSpec
from arclab.execution.gpu_probe import probe
from arclab.execution.machine import Machine, cgroup_memory, gpu_memories, usable
from arclab.execution.progress import BatchProgress
from arclab.execution.workers import Workers
from arclab.methods import CompressARCMethod
from compressarc import Settings
from compressarc.builds import Kernels

GB = 10**9
UNBUILT = Kernels(built=False, fault="no build")


def machine(**changes):
    return Machine(**{"cores": 16, "memory": 64 * GB, "free_memory": 60 * GB} | changes)


@pytest.fixture
def resolve(monkeypatch):
    def resolve(backend, compute, gpus=(), kernels=None):
        monkeypatch.setattr("arclab.execution.workers.gpu_memories", lambda: gpus)
        monkeypatch.setattr(Kernels, "here", lambda: kernels or Kernels(triton_fault=None))
        monkeypatch.setenv("TRITON_INTERPRET", "0")
        method, device = CompressARCMethod(backend=backend).place(Workers(compute))
        return method.backend, device

    return resolve


@pytest.mark.parametrize(
    ("backend", "accelerator", "has", "expected"),
    [
        ("auto", "auto", {}, ("fused", "cpu")),
        ("auto", "auto", {"kernels": UNBUILT}, ("torch", "cpu")),
        ("auto", "auto", {"gpus": (GB,)}, ("fused", "cpu")),
        ("auto", "cuda", {"gpus": (GB,)}, ("torch", "cuda")),
        ("auto", "cpu", {"gpus": (GB,)}, ("fused", "cpu")),
        ("fused", "auto", {"gpus": (GB,)}, ("fused", "cpu")),
        ("torch", "auto", {"gpus": (GB,)}, ("torch", "cpu")),
        ("triton", "auto", {"gpus": (GB,)}, ("triton", "cuda")),
    ],
)
def test_back_end_and_device(resolve, backend, accelerator, has, expected):
    assert resolve(backend, Compute(accelerator=accelerator), **has) == expected


@pytest.mark.parametrize(
    ("backend", "compute", "has", "cause"),
    [
        ("auto", {"accelerator": "cuda"}, {}, "no CUDA GPU"),
        ("fused", {"accelerator": "cuda"}, {"gpus": (GB,)}, "runs on a CPU"),
        ("fused", {}, {"kernels": UNBUILT}, "no build"),
        ("triton", {}, {}, "needs a CUDA GPU"),
        ("triton", {"accelerator": "cpu"}, {"gpus": (GB,)}, "needs a CUDA GPU"),
        ("triton", {}, {"gpus": (GB,), "kernels": Kernels(triton_fault="no Triton")}, "no Triton"),
        ("auto", {}, {"kernels": Kernels(fault="wrong path")}, "wrong path"),
        ("auto", {"devices": 2}, {"gpus": (GB,)}, "devices is 2"),
        ("auto", {"accelerator": "tpu"}, {}, "accelerator"),
        ("auto", {"jobs": 0}, {}, "jobs"),
        ("auto", {"devices": 1.5}, {}, "devices"),
        ("auto", {"scheduler": ""}, {}, "scheduler"),
    ],
)
def test_what_cannot_run_is_refused(resolve, backend, compute, has, cause):
    with pytest.raises(ValueError, match=cause):
        resolve(backend, Compute(**compute), **has)


def test_default_jobs():
    assert machine().default_jobs([GB] * 99) == 16
    assert machine().default_jobs([GB] * 99 + [55 * GB]) == 6
    assert machine(free_memory=1).default_jobs([GB] * 99) == 1
    assert machine().default_jobs([GB] * 99, gpus=[80 * GB] * 2) == 8
    assert machine().default_jobs([3 * GB] * 99, gpus=[80 * GB, 7 * GB]) == 4
    assert machine().default_jobs([7 * GB] * 99, gpus=[6 * GB], on_gpu=[3 * GB] * 99) == 2


def test_lanes_are_dealt_to_one_process_for_each_gpu(monkeypatch):
    monkeypatch.setattr("arclab.execution.workers.gpu_memories", lambda: (80 * GB, 3 * GB))
    monkeypatch.setattr("arclab.execution.workers.LocalWorker", lambda: SimpleNamespace(stopped=False))
    lanes = Workers(Compute()).take_lanes([GB] * 99, "cuda")
    assert sorted(Counter((id(lane._process), lane._device) for lane in lanes).values()) == [3, 3]
    assert {lane._device for lane in lanes} == {"cuda:0", "cuda:1"}


def test_a_gpu_counts_by_its_free_memory_and_not_at_all_if_torch_has_no_code_for_it(monkeypatch, caplog):
    import torch

    def ones(size, device):
        if device == "cuda:1":
            raise RuntimeError("no kernel image is available\nand some advice")
        return torch.zeros(size)

    monkeypatch.setattr("torch.ones", ones)
    monkeypatch.setattr("torch.cuda.is_available", lambda: True)
    monkeypatch.setattr("torch.cuda.device_count", lambda: 2)
    monkeypatch.setattr("torch.cuda.mem_get_info", lambda index: (GB, 80 * GB))
    assert (usable(probe()[:1]), usable(probe())) == ((GB,), ())
    assert "can't use GPU 1 (no kernel image is available)" in caplog.text


def test_the_probe_runs_as_a_program(monkeypatch):
    monkeypatch.setattr("arclab.execution.machine.ctypes", SimpleNamespace(CDLL=str))
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    assert gpu_memories() == ()


@settings(derandomize=True, max_examples=50)
@given(st.integers(10**8, 10**11), st.integers(1, 10**8))
def test_a_need_never_looks_equal_to_the_limit_that_it_passes(limit, excess):
    need, has = map(float, re.findall(r"[\d.]+", machine(memory=limit).lack_of_memory(limit + excess)))
    assert need > has
    assert machine(memory=limit).lack_of_memory(limit) is None


@pytest.mark.skipif(sys.platform != "linux", reason="other systems don't enforce the limit")
def test_the_memory_check_follows_ulimit(tmp_path):
    command = (
        f"ulimit -v 2000000; exec {shlex.quote(sys.executable)} -m arclab solve 3631a71a --backend torch"
    )
    env = os.environ | {"OPENBLAS_NUM_THREADS": "1"}
    done = subprocess.run(command, shell=True, cwd=tmp_path, env=env, capture_output=True, text=True)
    assert (done.returncode, done.stderr.count("\n")) == (2, 1)
    assert "but ulimit allows a process 2.0 GB" in done.stderr


@pytest.mark.parametrize(
    ("files", "limits"),
    [
        ({}, math.inf),
        (
            {
                "../../../proc/self/cgroup": "0::/job/step\n",
                "job/memory.max": "5000",
                "job/step/memory.max": "max",
            },
            5000,
        ),
        (
            {
                "../../../proc/self/cgroup": "4:cpu,cpuacct:/docker/a\n3:memory:/docker/a\n",
                "memory/memory.limit_in_bytes": "7000",
            },
            7000,
        ),
    ],
)
def test_cgroup_memory(tmp_path, files, limits):
    for name, text in files.items():
        arc_tasks.write_atomically(tmp_path / "sys/fs/cgroup" / name, text.encode())
    assert cgroup_memory(tmp_path) == limits


def placed(monkeypatch, tmp_path, specs, compute, together, gpus=()):
    """The task and device of each run, in the order in which they reach the workers."""
    seen, barrier = [], threading.Barrier(together, timeout=30)

    def call(function, job, device, *_):
        seen.append((job.task.id, device))
        barrier.wait()
        raise arc_tasks.InputError("only placed")

    monkeypatch.setattr("arclab.execution.workers.this_machine", machine)
    monkeypatch.setattr("arclab.execution.workers.gpu_memories", lambda: gpus)
    monkeypatch.setattr(
        "arclab.execution.workers.LocalWorker", lambda: SimpleNamespace(call=call, stop=lambda: None)
    )
    with Lab(tmp_path, compute) as lab, pytest.raises(RunsFailed, match="only placed"):
        lab.run_all(specs)
    return seen


def test_several_runs_to_a_gpu_over_the_gpus_asked_for(monkeypatch, tmp_path, tiny):
    specs = [RunSpec(tiny, Settings(seed=seed)) for seed in range(8)]
    seen = placed(monkeypatch, tmp_path, specs, Compute(devices=2), 8, gpus=(80 * GB,) * 3)
    assert Counter(device for _, device in seen) == {"cuda:0": 4, "cuda:1": 4}


def test_the_largest_task_goes_first(monkeypatch, tmp_path):
    specs = [RunSpec(task) for task in arc_tasks.load_all(["0962bcdd", "0d3d703e", "3631a71a"])]
    seen = placed(monkeypatch, tmp_path, specs, Compute(jobs=1), 1)
    assert [id for id, _ in seen] == ["3631a71a", "0962bcdd", "0d3d703e"]


def test_time_left_is_by_cost_and_ignores_stored_work_and_start_up(monkeypatch, capsys):
    clock = [time.monotonic()]
    monkeypatch.setattr("arclab.execution.progress.time", SimpleNamespace(monotonic=lambda: clock[0]))
    with BatchProgress({"stored": 10, "small": 1, "large": 9}, "runs") as progress:
        progress.update("stored", 1, finished=True)
        assert progress.seconds_left is None
        clock[0] += 60
        progress.update("small", 1, worked=1, took=20, finished=True)
        progress.show()
    assert capsys.readouterr().err == " 55%  2/3 runs  0:01:00 gone, about 0:03:00 left\n"
