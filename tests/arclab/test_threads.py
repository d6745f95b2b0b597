"""Runs that are threads of one process. Without a GPU they have no streams, and all else is the same."""

import gc
import time
import weakref
from dataclasses import replace
from functools import partial

import pytest
import torch

import arc_tasks
from arc_optim.streams import wait
from arclab import Compute, Lab, RunSpec
from arclab.execution.workers import Workers
from arclab.methods import CompressARCMethod


def test_threads_take_turns_and_give_way_while_they_wait():
    arrived, running = set(), []

    def work(number):
        arrived.add(number)
        most, end = 0, time.monotonic() + 30
        while time.monotonic() < end:
            running.append(number)
            time.sleep(0.002)
            most = max(most, len(running))
            running.remove(number)
            if len(arrived) == 3:
                break
            wait(torch.device("cpu"))
        return len(arrived), most

    threads = Workers(Compute(jobs=3)).take([1] * 5, threads=True)
    assert isinstance(threads[0].submit(lambda: 1 / 0).exception(), ZeroDivisionError)
    futures = [thread.submit(partial(work, n)) for n, thread in enumerate(threads)]
    assert {future.result() for future in futures} == {(3, 1)}


def results(folder, method, task, **compute):
    with Lab(folder, Compute(**compute)) as lab:
        [result] = lab.solve(method, [task], seeds=3)
    return [run.prediction for run in result.runs]


def test_threads_give_the_results_of_processes_and_free_their_runs(tmp_path, tiny, saves):
    trainings = []

    class InThreads(CompressARCMethod):
        save_seconds = 0.0

        def cost(self, task):
            return replace(super().cost(task), shares_process=True)

        def start(self, task, device):
            trainings.append(weakref.ref((learner := super().start(task, device)).training))
            return learner

    expected = results(tmp_path / "a", CompressARCMethod(steps=4, layers=1), tiny, jobs=1)
    assert results(tmp_path / "b", InThreads(steps=4, layers=1), tiny, jobs=2) == expected
    gc.collect()
    assert [training() for training in trainings] == [None] * 3


@pytest.mark.gpu
def test_runs_that_share_a_gpu_give_what_they_give_alone(tmp_path):
    method, task = CompressARCMethod(steps=200, backend="triton"), arc_tasks.load("0962bcdd")
    assert results(tmp_path / "a", method, task, jobs=3) == results(tmp_path / "b", method, task, jobs=1)


@pytest.mark.parametrize(
    ("settings", "stop"),
    [
        ({"backend": "fused"}, 100),
        ({"backend": "triton"}, 1000),
        ({"backend": "triton", "sample_every": 300}, 300),
    ],
)
def test_a_gpu_s_run_is_saved_less_often_and_still_stops_at_its_checkpoints(tmp_path, tiny, settings, stop):
    with Lab(tmp_path) as lab:
        assert lab.records(RunSpec(tiny, CompressARCMethod(**settings))).next_stop(0) == stop
