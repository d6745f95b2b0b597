import math
import os
import re
import shlex
import subprocess
import sys
from collections import Counter
from pathlib import Path
from types import SimpleNamespace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import arc_tasks
from arclab import Compute, Lab, RunsFailed, RunSpec
from arclab.execution.gpu_probe import probe
from arclab.execution.machine import Machine, cgroups, gpu_memories, least, usable
from arclab.execution.progress import progress_bar
from arclab.execution.records import Run
from arclab.execution.workers import Workers
from arclab.methods import CompressARCMethod
from compressarc import Settings
from compressarc.builds import choose_backend

GB = 10**9
OWN_STEP = f"{Path(__file__).parent}/earlier/own.py:step"
UNBUILT = {"ARCLAB_KERNELS": "no build"}


def machine(**changes):
    return Machine(**{"cores": 16, "memory": 64 * GB, "free_memory": 60 * GB} | changes)


@pytest.fixture
def resolve(monkeypatch):
    def resolve(backend, compute, gpus=(), kernels=None, triton=True, **settings):
        monkeypatch.setattr("arclab.execution.workers.gpu_memories", lambda: gpus)
        monkeypatch.setattr("compressarc.builds.has_triton", lambda: triton)
        for name, value in {"TRITON_INTERPRET": "0", **(kernels or {})}.items():
            monkeypatch.setenv(name, value)
        changes, device = CompressARCMethod(backend=backend, **settings).place(Workers(compute))
        return changes["backend"], device

    return resolve


@pytest.mark.parametrize(
    ("backend", "accelerator", "has", "expected"),
    [
        ("auto", "auto", {}, ("fused", "cpu")),
        ("auto", "auto", {"kernels": UNBUILT}, ("torch", "cpu")),
        ("auto", "auto", {"gpus": (GB,)}, ("fused", "cpu")),
        ("auto", "cuda", {"gpus": (GB,)}, ("triton", "cuda")),
        ("auto", "cuda", {"gpus": (GB,), "triton": False}, ("torch", "cuda")),
        ("auto", "cuda", {"gpus": (GB,), "layer_steps": (OWN_STEP,)}, ("torch", "cuda")),
        ("torch", "cuda", {"gpus": (GB,)}, ("torch", "cuda")),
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
        ("fused", {"accelerator": "cuda"}, {"gpus": (GB,)}, "on a CPU"),
        ("fused", {}, {"kernels": UNBUILT}, "no build"),
        ("triton", {}, {}, "needs a CUDA GPU"),
        ("triton", {"accelerator": "cpu"}, {"gpus": (GB,)}, "needs a CUDA GPU"),
        ("triton", {}, {"gpus": (GB,), "triton": False}, "needs Triton"),
        ("auto", {}, {"kernels": {"ARCLAB_VECTOR_PATH": "wrong path"}}, "wrong path"),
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


def test_default_jobs(monkeypatch):
    def take(needs, gpus=(), on_gpu=None, threads=False, **changes):
        monkeypatch.setattr("arclab.execution.workers.gpu_memories", lambda: gpus)
        monkeypatch.setattr("arclab.execution.workers.this_machine", lambda: machine(**changes))
        return Workers(Compute()).take(needs, (on_gpu or needs) if gpus else (), threads=threads)

    assert len(take([GB] * 99)) == 16
    assert len(take([GB] * 99 + [55 * GB])) == 6
    assert len(take([GB] * 99, free_memory=1)) == 1
    assert len(take([GB] * 99, gpus=[80 * GB] * 2)) == 8
    assert len(take([3 * GB] * 99, gpus=[80 * GB, 7 * GB])) == 4
    assert len(take([7 * GB] * 99, gpus=[6 * GB], on_gpu=[3 * GB] * 99)) == 2
    threads = take([GB] * 99, gpus=(80 * GB, 3 * GB), threads=True, cores=1)
    assert Counter(thread.device for thread in threads) == {"cuda:0": 3, "cuda:1": 3}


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
    arguments = "solve 3631a71a --method compressarc --backend torch"
    command = f"ulimit -v 2000000; exec {shlex.quote(sys.executable)} -m arclab {arguments}"
    env = os.environ | {"OPENBLAS_NUM_THREADS": "1"}
    done = subprocess.run(command, shell=True, cwd=tmp_path, env=env, capture_output=True, text=True)
    assert (done.returncode, done.stderr.count("\n")) == (2, 1)
    assert "but ulimit allows a process 2.0 GB" in done.stderr


V1, V2 = "4:cpu,cpuacct:/docker/a\n3:memory:/docker/a\n", "0::/job/step\n"


@pytest.mark.parametrize(
    ("groups", "files", "limits"),
    [
        (None, {}, {}),
        (V2, {"job/memory.max": "max", "job/cpu.max": "max 100000"}, {}),
        (
            V2,
            {"job/memory.max": "5000", "job/memory.current": "4000", "job/step/memory.max": "max"}
            | {"job/memory.stat": "anon 3000\nactive_file 300\ninactive_file 700\n"},
            {"memory": 5000, "free_memory": 2000},
        ),
        (V2, {"job/cpu.max": "250000 100000", "job/step/cpu.max": "max 100000"}, {"cores": 3}),
        (
            V1,
            {"memory/memory.limit_in_bytes": "7000", "memory/memory.usage_in_bytes": "900"}
            | {"memory/memory.stat": "inactive_file 1\ntotal_inactive_file 400\n"}
            | {"cpu,cpuacct/docker/cpu.cfs_quota_us": "200", "cpu,cpuacct/docker/cpu.cfs_period_us": "100"}
            | {
                "cpu,cpuacct/docker/a/cpu.cfs_quota_us": "-1",
                "cpu,cpuacct/docker/a/cpu.cfs_period_us": "100",
            },
            {"memory": 7000, "free_memory": 6500, "cores": 2},
        ),
    ],
)
def test_the_limits_of_cgroups(tmp_path, groups, files, limits):
    if groups:
        arc_tasks.write_atomically(tmp_path / "proc/self/cgroup", groups.encode())
    for name, text in files.items():
        arc_tasks.write_atomically(tmp_path / "sys/fs/cgroup" / name, text.encode())
    assert least([machine(), *cgroups(tmp_path)]) == machine(**limits)


@pytest.fixture
def placed(monkeypatch, tmp_path, in_process):
    def placed(specs, compute, gpus=()):
        """The task and device of each run, in the order in which they reach the workers."""

        def advance(spec, device, *_):
            seen.append((spec.task.id, device))
            raise arc_tasks.InputError("only placed")

        seen = []
        monkeypatch.setattr("arclab.execution.workers.this_machine", machine)
        monkeypatch.setattr("arclab.execution.workers.gpu_memories", lambda: gpus)
        monkeypatch.setattr("arclab.execution.training.advance", advance)
        with Lab(tmp_path, compute) as lab, pytest.raises(RunsFailed, match="only placed"):
            lab.run_all(specs, backend="torch")
        return seen

    return placed


def test_several_runs_to_a_gpu_over_the_gpus_asked_for(placed, tiny):
    specs = [RunSpec(tiny, Settings(seed=seed)) for seed in range(8)]
    seen = placed(specs, Compute(devices=2), gpus=(80 * GB,) * 3)
    assert Counter(device for _, device in seen) == {"cuda:0": 4, "cuda:1": 4}


def test_the_largest_task_goes_first(placed):
    specs = [RunSpec(task, Settings()) for task in arc_tasks.load_all(["0962bcdd", "0d3d703e", "3631a71a"])]
    seen = placed(specs, Compute(jobs=1))
    assert [id for id, _ in seen] == ["3631a71a", "0962bcdd", "0d3d703e"]


def test_time_left_follows_the_work_that_was_done_and_not_what_was_stored_or_skipped(monkeypatch, capsys):
    clock = [0]
    monkeypatch.setattr("arclab.execution.progress.time", SimpleNamespace(monotonic=lambda: clock[0]))
    with progress_bar(20, 3, math.inf) as show:
        show(1, 10, 0)
        clock[0] += 40
        show(2, 9, 2)
    assert capsys.readouterr().err == " 55%  2/3 done  0:00:40 gone, about 0:03:00 left\n"


def test_without_a_c_compiler_a_gpu_gets_the_torch_back_end(monkeypatch):
    monkeypatch.setattr("compressarc.builds.has_triton", lambda: True)
    monkeypatch.setattr("compressarc.builds.interpreting", lambda: False)
    monkeypatch.setenv("PATH", "")
    monkeypatch.setenv("CC", "cc")
    assert choose_backend("auto", "cuda") == "triton"
    monkeypatch.delenv("CC")
    assert choose_backend("auto", "cuda") == "torch"


def test_runs_that_are_mapped_over_take_the_gpus_in_turn(monkeypatch, tmp_path):
    monkeypatch.setattr("arclab.execution.workers.gpu_memories", lambda: (80 * GB, 80 * GB))
    task = arc_tasks.load("0d3d703e")
    spec = RunSpec(task, CompressARCMethod(backend="torch"), device="cuda")
    run = Run(spec=spec, steps=0, status="not started", prediction=arc_tasks.Prediction.blank(task))
    with Lab(tmp_path, Compute(jobs=2)) as lab:
        assert sorted(lab.map(lambda run: run.placed_on, [run, run])) == ["cuda:0", "cuda:1"]


@pytest.mark.parametrize(
    ("jobs", "runs", "expected"),
    [(None, 1, 16), (None, 3, 5), (None, 20, 1), (1, 1, 1), (4, 2, 2), (50, 1, 16)],
)
def test_runs_share_the_cores_that_no_other_has(
    monkeypatch, tmp_path, in_process, tiny, jobs, runs, expected
):
    def advance(*arguments):
        seen.append(arguments[-1])
        raise arc_tasks.InputError("only placed")

    seen = []
    monkeypatch.setattr("arclab.execution.workers.this_machine", machine)
    monkeypatch.setattr("arclab.execution.training.advance", advance)
    with Lab(tmp_path, Compute(jobs=jobs)) as lab, pytest.raises(RunsFailed):
        lab.run_all([RunSpec(tiny, Settings(seed=seed)) for seed in range(runs)])
    assert seen[0] == expected
