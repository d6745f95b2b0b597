"""A language model, adapted to each task, as a method. Only its learner imports torch and transformers.

state-N       the LoRA with Adam's moments, while it is being trained
history       each step's loss so far, while it is being trained
lora          the trained LoRA, if `Lab.run_all` asked for the run
prediction    the ranked candidates, and each step's loss
"""

import gc
import logging
import math
import threading
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields
from functools import lru_cache, partial
from importlib.util import find_spec
from typing import Annotated, Any

import numpy as np
from pydantic import BeforeValidator

import qwen_adapter
from arc_tasks import Candidate, Grid, InputError, Prediction, Task
from arc_tasks.settings import checked
from arclab.execution.dispatch import WorkerDied, as_death
from arclab.execution.method import Cost, Learner, Method
from arclab.execution.records import Records, Run
from arclab.execution.store import Arrays, from_json_array, json_array
from arclab.execution.workers import Workers
from arclab.methods.network import to_arrays, to_tensors
from qwen_adapter.settings import NUMERICS, Settings
from qwen_adapter.source import Source, find_model
from qwen_adapter.tokens import encode_examples

_DECODING_STEPS = 4
"""What decoding one test input under one view costs, roughly, in steps."""


@dataclass(frozen=True, eq=False, kw_only=True)
class QwenRun(Run):
    losses: np.ndarray
    lora: Arrays

    def rescore(self, grids: Sequence[Grid]) -> tuple[float, ...]:
        """For each test input, the score that one more candidate would get. It loads the model."""
        gc.collect()  # Lightning holds the last adaptation in reference cycles
        task, device = self.spec.task, self.placed_on or self.spec.device
        learner = self.spec.settings.start(task, device)
        learner.load(self.lora)
        model, settings = learner.adaptation.adapted().to(device), learner.settings
        return tuple(
            qwen_adapter.rescore(model, task, n, [grid], settings)[0] for n, grid in enumerate(grids)
        )


class QwenRecords(Records["QwenMethod"]):
    def run(self) -> Run:
        if not (record := self.folder.read("prediction")) or (
            self.needs_weights and not self.folder.read("lora")
        ):
            steps = max(self.folder.numbers("state"), default=0)
            return self.at(steps, "stopped" if steps else "not started", Prediction.blank(self.task))
        columns = tuple(
            tuple(
                Candidate(tuple(map(tuple, grid)), math.exp(score), {"score": score, "found": found})
                for grid, score, found in ranked
            )
            for ranked in from_json_array(record["candidates"])
        )
        return self.at(self.method.steps, "done", Prediction(columns, {"candidates": sum(map(len, columns))}))

    def whole(self) -> QwenRun:
        run = super().whole()
        return QwenRun(**vars(run), losses=run.curves["loss"], lora=self.folder.expect("lora"))

    def resume(self) -> tuple[int, Arrays | None]:
        return (self.method.steps, lora) if (lora := self.folder.read("lora")) else super().resume()

    def next_stop(self, steps: int) -> int:
        return self.method.steps

    def write(self, name: str, record: Arrays) -> None:
        if name != "lora" or self.needs_weights:
            super().write(name, record)
        if name == "prediction":
            self.folder.remove("history")

    def curves(self) -> Mapping[str, np.ndarray]:
        record = self.folder.read("prediction") or self.folder.read("history")
        return {"loss": record["losses"] if record else np.zeros(0)}


@checked
class QwenMethod(Settings, Method):
    """Has the fields of `qwen_adapter.Settings`. The rate falls over the steps, so more are another run."""

    model: Annotated[str, BeforeValidator(str)] = qwen_adapter.DEFAULT_MODEL
    source: Any = field(default=None, repr=False)
    """The model's files. The lab finds them."""

    version = (NUMERICS,)
    answers_early = False
    save_seconds = 30
    records = QwenRecords
    weight_name = "probability"

    def start(self, task: Task, device: str) -> Learner:
        return QwenLearner(self, task, device)

    def cost(self, task: Task) -> Cost:
        tokens = self.batch * len(encode_examples(task.demonstrations))
        decoding = _DECODING_STEPS * self.views * len(task.test_inputs) / max(self.steps, 1)
        # About three operations for each byte of weights and each token, at 50 GFLOP/s.
        work = (1 + decoding) * tokens * 3 * self.source.weight_bytes / 50e9
        return Cost(work, self.source.memory(tokens), self.source.gpu_memory(tokens))

    def place(self, workers: Workers) -> tuple[dict[str, Any], str]:
        if not (find_spec("transformers") and find_spec("peft")):
            raise InputError(
                "a language model needs transformers and peft: install arclab with its qwen extra"
            )
        device = workers.device(prefer_gpu=True)
        return {"source": find_model(self.model)}, device

    def check_batch(self, tasks: Sequence[Task], workers: Workers, device: str) -> None:
        """Refuses a model that can't be loaded. A task that doesn't fit it fails alone."""
        name, [worker, *_] = self.source.name, workers.take([self.source.memory(0)])
        if error := worker.submit(partial(_check_model, self.source)).exception():
            if isinstance(death := as_death(error), WorkerDied):
                raise InputError(f"model {name}: {death} on loading it; is it too large for the memory?")
            raise error
        if not self.source.knows_grids:
            message = "model %s has learnt text and not ARC's grids, so expect little until it is pretrained"
            logging.getLogger("arclab").warning(message, name)

    def unused(self) -> set[str]:
        return {"gamma"} if self.loss == "cross_entropy" or self.loss.endswith("replica") else set()

    def identity(self) -> dict[str, Any]:
        return super().identity() | {"model": self.source.digest}


class QwenLearner(Learner):
    def __init__(self, method: QwenMethod, task: Task, device: str) -> None:
        self.task, self.device = task, device
        self.settings = Settings(**{each.name: getattr(method, each.name) for each in fields(Settings)})
        self.adaptation = qwen_adapter.Adaptation(_model(method.source), task, self.settings)

    def advance(self, steps: int, until: float) -> None:
        from lightning.pytorch.callbacks import LambdaCallback

        def stop_in_time(trainer: Any, *_: Any) -> None:
            trainer.should_stop |= time.monotonic() >= until

        self.adaptation.advance(
            device=self.device, callbacks=[LambdaCallback(on_train_batch_end=stop_in_time)]
        )
        self.steps = len(self.adaptation.losses)

    def state(self) -> Arrays:
        return to_arrays(self.adaptation.progress())

    def load(self, state: Arrays) -> None:
        self.adaptation.restore(to_tensors(state))

    def records(self) -> Mapping[str, Arrays]:
        if self.steps < self.settings.steps:
            return {"history": {"losses": np.array(self.adaptation.losses)}}
        state, model = self.state(), self.adaptation.adapted().to(self.device)
        columns = qwen_adapter.predict(model, self.task, self.settings).candidates
        ranked = [[(c.grid, c.evidence["score"], c.evidence["found"]) for c in column] for column in columns]
        return {
            "lora": {name: state[name] for name in ("losses", "lora")},
            "prediction": {"candidates": json_array(ranked), "losses": state["losses"]},
        }


def quiet_progress_bars() -> None:
    """peft's silent ones would make a lock between processes, which a stopped worker is said to leak."""
    from tqdm import tqdm

    tqdm.set_lock(threading.RLock())


def _check_model(source: Source) -> None:
    _model(source)


@lru_cache(maxsize=1)
def _model(source: Source) -> "qwen_adapter.GridModel":
    """A worker on another machine finds its own copy, which must be the model that the run's key names."""
    from qwen_adapter.loading import load_files

    quiet_progress_bars()
    if (here := find_model(source.name)).digest != source.digest:
        raise InputError(f"model {source.name}: its files have changed, or are not the same on every machine")
    return load_files(here)
