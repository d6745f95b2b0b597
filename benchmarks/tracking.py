"""What W&B costs, as a share of the CPU time of the same run's steps: `python benchmarks/tracking.py`.

It counts the thread that calls W&B, the lab's reading of curves, and W&B's own process. It logs offline.
"""

import os
import tempfile
import time
from collections.abc import Mapping, Sequence
from pathlib import Path

import psutil
import torch
from lightning.pytorch.callbacks import LambdaCallback

import arc_tasks
import grid_automaton
import qwen_adapter
from arc_tasks import Task
from arclab import Compute, Lab, Method, Result, RunSpec
from arclab.methods import CompressARCMethod, ConditionedMethod, QwenMethod
from arclab.tracked_batch import Curves
from arclab.tracked_logger import TrackedLogger
from arclab.tracking import TrackedRun, Tracker

TASKS = ("0d3d703e", "025d127b")
"""Among the smallest, and a usual one."""


def elsewhere() -> float:
    """The CPU seconds of W&B's process, and of this one's other threads."""
    cores = [child for child in psutil.Process().children() if child.name() == "wandb-core"]
    return sum(sum(core.cpu_times()[:2]) for core in cores) + time.process_time() - time.thread_time()


def in_the_lab(lab: Lab, tracker: Tracker, method: Method, task: Task) -> tuple[float, float]:
    results = lab.plan([RunSpec(task, method)])
    curves, spent = Curves(tracker, lab, results, lambda run: ({}, {})), [-elsewhere()]

    def watch(changed: Sequence[Result]) -> None:
        began = time.thread_time()
        curves.watch(changed)
        spent.append(time.thread_time() - began)

    lab.run(results, watch=watch)
    curves.close()
    return sum(spent) + elsewhere(), results[0].cpu_seconds or 0


class TimedLogger(TrackedLogger):
    seconds = 0.0

    def log_metrics(self, metrics: Mapping[str, float], step: int | None = None) -> None:
        began = time.thread_time()
        super().log_metrics(metrics, step)
        self.seconds += time.thread_time() - began


def in_a_trainer(tracker: Tracker, task: Task, name: str) -> tuple[float, float]:
    logger, clock, before = TimedLogger(TrackedRun(tracker, name, {})), [], elsewhere()
    timing = LambdaCallback(on_train_batch_start=lambda *_: clock.append(time.thread_time()))
    if name == "automaton":
        grid_automaton.fit(task, "circular", logger=logger, log_every=10, callbacks=[timing])
    else:
        model, settings = (
            qwen_adapter.create(qwen_adapter.Shape()),
            qwen_adapter.PretrainingSettings(steps=40, batch=1),
        )
        qwen_adapter.pretrain(
            model, [task], settings, tracker.folder, logger=logger, log_every_n_steps=1, callbacks=[timing]
        )
    return logger.seconds + elsewhere() - before, clock[-1] - clock[0] - logger.seconds


def main(folder: Path) -> None:
    os.environ["WANDB_MODE"] = "offline"
    torch.set_num_threads(1)
    tracker = Tracker(folder, group="benchmark")
    (first := TrackedRun(tracker, "start", {})).finish({}, {})  # so that W&B's own start isn't counted
    first.tracker.wait()
    qwen_adapter.save(qwen_adapter.create(qwen_adapter.Shape()), folder / "model")
    qwen = QwenMethod(model=str(folder / "model"), views=1, max_side=1, least_candidates=1)
    with Lab(folder / "store", Compute(accelerator="cpu", jobs=1)) as lab:
        for task in arc_tasks.load_all(TASKS):
            methods = CompressARCMethod(), ConditionedMethod(stop_share=1), qwen
            costs = {method.name(): in_the_lab(lab, tracker, method, task) for method in methods}
            costs |= {name: in_a_trainer(tracker, task, name) for name in ("automaton", "pretraining")}
            for name, (logging, steps) in costs.items():
                print(f"{task.id}, {name}: {logging:.2f} s on {steps:.1f} s, or {logging / steps:.1%}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
