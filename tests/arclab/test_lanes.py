"""Runs that are threads of one process. Without a GPU they have no streams, and all else is the same."""

import gc
import os
import threading
import time
import weakref
from concurrent.futures import ThreadPoolExecutor

import pytest
import torch

import arc_tasks
from arc_optim.streams import wait
from arclab import Compute, Lab
from arclab.execution.workers import WorkerDied, Workers
from arclab.methods import CompressARCMethod


@pytest.fixture
def lanes():
    workers = Workers(Compute(accelerator="cpu", jobs=3))
    yield workers.take_lanes([1] * 5, "cpu")
    workers.close()


def test_lanes_share_a_process_take_turns_and_give_way_while_they_wait(lanes):
    def work(number):
        shared = vars(threading).setdefault("test_of_lanes", {"arrived": set(), "running": 0})
        shared["arrived"].add(number)
        most, end = 0, time.monotonic() + 30
        while time.monotonic() < end:
            shared["running"] += 1
            time.sleep(0.002)
            most = max(most, shared["running"])
            shared["running"] -= 1
            if len(shared["arrived"]) == 3:
                break
            wait(torch.device("cpu"))
        return os.getpid(), len(shared["arrived"]), most

    with ThreadPoolExecutor(3) as callers:
        [(process, arrived, most)] = set(callers.map(lambda n: lanes[n].call(work, n), range(len(lanes))))
    assert (process != os.getpid(), arrived, most) == (True, 3, 1)


def test_an_error_is_one_lane_s_and_a_death_is_every_lane_s(lanes):
    def wait_for_ever():
        vars(threading)["test_of_lanes"] = True
        while True:
            wait(torch.device("cpu"))
            time.sleep(0.01)

    def die_once_the_other_runs():
        while "test_of_lanes" not in vars(threading):
            wait(torch.device("cpu"))
            time.sleep(0.01)
        os._exit(3)

    with ThreadPoolExecutor(1) as callers:
        other = callers.submit(lanes[0].call, wait_for_ever)
        with pytest.raises(ZeroDivisionError):
            lanes[1].call(divmod, 1, 0)
        with pytest.raises(WorkerDied):
            lanes[1].call(die_once_the_other_runs)
        assert isinstance(other.exception(60), WorkerDied)
    assert lanes[0].call(divmod, 7, 2) == (3, 1)


def results(folder, method, task, **compute):
    with Lab(folder, Compute(**compute)) as lab:
        [result] = lab.solve(method, [task], seeds=3)
    return [run.prediction for run in result.runs]


def test_lanes_give_the_results_of_processes(tmp_path, tiny):
    class InLanes(CompressARCMethod):
        def shares_process(self):
            return True

    expected = results(tmp_path / "a", CompressARCMethod(steps=30), tiny, jobs=1)
    assert results(tmp_path / "b", InLanes(steps=30), tiny, jobs=2) == expected


def test_finished_runs_are_freed_though_other_lanes_were_running(tmp_path, tiny):
    def runs_alive():
        gc.collect()
        return sum(reference() is not None for reference in vars(threading)["test_of_lanes"])

    class Noted(CompressARCMethod):
        save_seconds = 0.0

        def shares_process(self):
            return True

        def start(self, task, device):
            learner = super().start(task, device)
            vars(threading).setdefault("test_of_lanes", []).append(weakref.ref(learner.training))
            return learner

    with Lab(tmp_path, Compute(jobs=2)) as lab:
        lab.solve(Noted(steps=4, layers=1), [tiny], seeds=5)
        assert lab.workers.take_lanes([1], "cpu")[0].call(runs_alive) == 0


def test_a_broken_device_ends_the_process(lanes):
    def break_it():
        from arc_optim import streams

        def fail(device):
            raise RuntimeError("an illegal address")

        streams.wait = fail
        fail(None)

    with pytest.raises(WorkerDied):
        lanes[0].call(break_it)


@pytest.mark.gpu
def test_runs_that_share_a_gpu_give_what_they_give_alone(tmp_path):
    method, task = CompressARCMethod(steps=200, backend="triton"), arc_tasks.load("0962bcdd")
    assert results(tmp_path / "a", method, task, jobs=3) == results(tmp_path / "b", method, task, jobs=1)
