import math
import threading
import time
from collections import Counter
from types import SimpleNamespace

import pytest

import arc_tasks
from arclab import Compute, Lab, RunsFailed, RunSpec
from arclab.execution.compute import default_jobs, resolve
from arclab.execution.dispatch import Failure, dispatch
from arclab.execution.machine import Machine, cgroup_limits
from arclab.execution.progress import BatchProgress
from arclab.execution.workers import WorkerDied
from compressarc import Settings
from compressarc.builds import Kernels

GB = 10**9
UNBUILT = Kernels(built=False, fault="no build")


def machine(**changes):
    return Machine(**{"cores": 16, "memory": 64 * GB, "free_memory": 60 * GB} | changes)


@pytest.mark.parametrize(
    ("backend", "accelerator", "has", "expected"),
    [
        ("auto", "auto", {}, ("fused", "cpu")),
        ("auto", "auto", {"kernels": UNBUILT}, ("torch", "cpu")),
        ("auto", "auto", {"gpus": (GB,)}, ("torch", "cuda")),
        ("auto", "cpu", {"gpus": (GB,)}, ("fused", "cpu")),
        ("fused", "auto", {"gpus": (GB,)}, ("fused", "cpu")),
        ("torch", "auto", {}, ("torch", "cpu")),
    ],
)
def test_back_end_and_device(backend, accelerator, has, expected):
    assert resolve(backend, Compute(accelerator=accelerator), machine(**has)) == expected


@pytest.mark.parametrize(
    ("backend", "compute", "has", "cause"),
    [
        ("auto", {"accelerator": "cuda"}, {}, "no CUDA GPU"),
        ("fused", {"accelerator": "cuda"}, {"gpus": (GB,)}, "runs on a CPU"),
        ("fused", {}, {"kernels": UNBUILT}, "no build"),
        ("auto", {}, {"kernels": Kernels(fault="wrong path")}, "wrong path"),
        ("auto", {"devices": 2}, {"gpus": (GB,)}, "devices is 2"),
        ("auto", {"accelerator": "tpu"}, {}, "accelerator"),
        ("auto", {"jobs": 0}, {}, "jobs"),
        ("auto", {"devices": 1.5}, {}, "devices"),
        ("auto", {"scheduler": ""}, {}, "scheduler"),
    ],
)
def test_what_cannot_run_is_refused(backend, compute, has, cause):
    with pytest.raises(ValueError, match=cause):
        resolve(backend, Compute(**compute), machine(**has))


def test_default_jobs():
    assert default_jobs(machine(), [GB] * 99) == 16
    assert default_jobs(machine(), [GB] * 99 + [55 * GB]) == 6
    assert default_jobs(machine(free_memory=1), [GB] * 99) == 1
    assert default_jobs(machine(), [GB] * 99, gpus=[80 * GB] * 2) == 8
    assert default_jobs(machine(), [3 * GB] * 99, gpus=[80 * GB, 7 * GB]) == 4


@pytest.mark.parametrize(
    ("files", "limits"),
    [
        ({}, (math.inf, math.inf)),
        (
            {
                "../../../proc/self/cgroup": "0::/job/step\n",
                "job/cpu.max": "250000 100000",
                "job/memory.max": "5000",
                "job/step/cpu.max": "max 100000",
                "job/step/memory.max": "max",
            },
            (2.5, 5000),
        ),
        (
            {
                "../../../proc/self/cgroup": "4:cpu,cpuacct:/docker/a\n3:memory:/docker/a\n",
                "cpu,cpuacct/cpu.cfs_quota_us": "200000",
                "cpu,cpuacct/cpu.cfs_period_us": "100000",
                "cpu,cpuacct/docker/cpu.cfs_quota_us": "-1",
                "cpu,cpuacct/docker/cpu.cfs_period_us": "100000",
                "memory/memory.limit_in_bytes": "7000",
            },
            (2, 7000),
        ),
    ],
)
def test_cgroup_limits(tmp_path, files, limits):
    for name, text in files.items():
        arc_tasks.write_atomically(tmp_path / "sys/fs/cgroup" / name, text.encode())
    assert cgroup_limits(tmp_path) == limits


def placed(monkeypatch, tmp_path, specs, compute, together, **has):
    """The task and device of each run, in the order in which they reach the workers."""
    seen, barrier = [], threading.Barrier(together, timeout=30)

    def call(function, plan, device, *_):
        seen.append((plan.spec.task.id, device))
        barrier.wait()
        raise RuntimeError("only placed")

    monkeypatch.setattr("arclab.execution.runner.this_machine", lambda: machine(**has))
    monkeypatch.setattr(
        "arclab.execution.runner.LocalWorker", lambda: SimpleNamespace(call=call, stop=lambda: None)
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


def test_a_deadline_is_shared_evenly_and_what_one_leaves_goes_to_the_rest(monkeypatch):
    clock, spent = [0.0], Counter()
    monkeypatch.setattr("arclab.execution.dispatch.time", SimpleNamespace(monotonic=lambda: clock[0]))

    def work(item, turn):
        seconds = 1 if item == "quick" else max(turn.seconds, 0.1)
        spent[item] += seconds
        clock[0] += seconds
        yield item
        return item == "quick" or clock[0] >= 101

    list(dispatch(work, ["quick", *"abcd"], [SimpleNamespace(stop=lambda: None)], deadline=101))
    assert [spent[item] for item in "abcd"] == pytest.approx([25] * 4, rel=0.15)


def test_an_item_that_keeps_killing_its_worker_fails_alone():
    tries = Counter()

    def work(item, turn):
        tries[item] += 1
        if item == "fatal" or (item == "unlucky" and tries[item] == 1):
            raise WorkerDied
        yield item
        return True

    reports = [report for report in dispatch(work, ["fatal", "unlucky", "fine"], [None] * 2) if report]
    assert [report.item for report in reports if isinstance(report, Failure)] == ["fatal"]
    assert {report for report in reports if isinstance(report, str)} == {"unlucky", "fine"}
    assert tries == {"fatal": 2, "unlucky": 2, "fine": 1}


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
