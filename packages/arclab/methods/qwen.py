"""A language model, adapted to each task, as a method. Only its run imports torch and transformers.

state-N       the LoRA with Adam's moments, while it is being trained
lora          the trained LoRA, if the method keeps it
prediction    the ranked candidates, and each step's loss
"""

import logging
import math
import threading
import time
from collections.abc import Mapping, Sequence
from dataclasses import astuple, dataclass, fields, replace
from functools import lru_cache
from importlib.util import find_spec
from typing import Any, ClassVar, Self

import numpy as np

import qwen_adapter
from arc_tasks import Candidate, Grid, InputError, Prediction, Task
from arclab.execution.method import Cost, Learner, Method
from arclab.execution.records import Progress, Records, Save
from arclab.execution.store import Arrays, from_json_array, json_array
from arclab.execution.workers import WorkerDied, Workers
from qwen_adapter.settings import NUMERICS, Settings
from qwen_adapter.source import Source, find_model
from qwen_adapter.tokens import encode_examples

_DECODING_STEPS = 4
"""What decoding one test input under one view costs, roughly, in steps."""


class QwenRecords(Records):
    def read(self) -> tuple[qwen_adapter.Prediction, np.ndarray]:
        record = self.folder.expect("prediction")
        columns = (
            tuple(
                qwen_adapter.Candidate(tuple(map(tuple, grid)), score, found) for grid, score, found in ranked
            )
            for ranked in from_json_array(record["candidates"])
        )
        return qwen_adapter.Prediction(tuple(columns)), record["losses"]

    def progress(self) -> Progress:
        if not self.folder.read("prediction") or (self.method._keeps_lora and not self.folder.read("lora")):
            steps = max(self.folder.numbers("state"), default=0)
            return Progress(steps, "stopped" if steps else "not started", Prediction.blank(self.task))
        columns = tuple(
            tuple(Candidate(c.grid, math.exp(c.score), {"score": c.score, "found": c.found}) for c in ranked)
            for ranked in self.read()[0].candidates
        )
        return Progress(
            self.method.steps, "done", Prediction(columns, {"candidates": sum(map(len, columns))})
        )

    def resume(self) -> tuple[int, Arrays | None]:
        """Release 0.1 named its state without a number."""
        state = self.folder.read("lora") or super().resume()[1] or self.folder.read("state")
        return len(state["losses"]) if state else 0, state

    def next_stop(self, steps: int) -> int:
        return self.method.steps

    def write(self, save: Save, start: int) -> None:
        super().write(save, start)
        self.folder.remove("state")

    def predictions(self) -> dict[int, Prediction]:
        return {self.method.steps: self.progress().prediction}

    def curves(self) -> Mapping[str, np.ndarray]:
        return {"loss": self.read()[1]}


@dataclass(frozen=True, kw_only=True)
class QwenMethod(Settings, Method):
    """Has the fields of `qwen_adapter.Settings`. The rate falls over the steps, so more are another run."""

    model: str = qwen_adapter.DEFAULT_MODEL
    _source: Any = None
    _keeps_lora: bool = False

    answers_early = False
    save_seconds = 30
    packages = ("qwen_adapter", "arc_losses")
    records: ClassVar[Any] = QwenRecords
    weight_name = "probability"

    @property
    def model_settings(self) -> Settings:
        return Settings(**{each.name: getattr(self, each.name) for each in fields(Settings)})

    def start(self, task: Task, device: str) -> "QwenLearner":
        return QwenLearner(self, task, device)

    def cost(self, task: Task) -> Cost:
        tokens = self.batch * len(encode_examples(task.demonstrations))
        decoding = _DECODING_STEPS * self.views * len(task.test_inputs) / max(self.steps, 1)
        # About three operations for each byte of weights and each token, at 50 GFLOP/s.
        work = (1 + decoding) * tokens * 3 * self._source.weight_bytes / 50e9
        return Cost(work, self._source.memory(tokens), self._source.gpu_memory(tokens))

    def place(self, workers: Workers) -> tuple[Self, str]:
        if not (find_spec("transformers") and find_spec("peft")):
            raise InputError(
                "a language model needs transformers and peft: install arclab with its qwen extra"
            )
        device = workers.device(prefer_gpu=True)
        return replace(self, _source=self._source or find_model(self.model)), device

    def check_batch(self, tasks: Sequence[Task], workers: Workers, device: str) -> None:
        """Refuses a model that can't be loaded. A task that doesn't fit it fails alone."""
        name = self._source.name
        try:
            workers.take([self._source.memory(0)])[0].call(_check_model, self._source)
        except WorkerDied as error:
            raise InputError(
                f"model {name}: {error} on loading it; is it too large for the memory?"
            ) from None
        if not self._source.knows_grids:
            message = "model %s has learnt text and not ARC's grids, so expect little until it is pretrained"
            logging.getLogger("arclab").warning(message, name)

    def identity(self, device: str) -> dict[str, Any]:
        """The model counts by its content, and 2.0 as 2."""
        given = {name: v for name, v in self.settings().items() if name != "model"}
        settings = {
            name: int(v) if isinstance(v, float) and v.is_integer() else v for name, v in given.items()
        }
        return {
            "method": "qwen",
            "numerics": NUMERICS,
            "model": self._source.digest,
            "settings": settings,
            "device": device,
        }


class QwenLearner(Learner):
    def __init__(self, method: QwenMethod, task: Task, device: str) -> None:
        self.method, self.task, self.device = method, task, device
        self.adaptation = qwen_adapter.Adaptation(_model(method._source), task, method.model_settings)

    def advance(self, steps: int, until: float) -> None:
        from lightning.pytorch.callbacks import LambdaCallback

        def stop_in_time(trainer: Any, *_: Any) -> None:
            trainer.should_stop |= time.monotonic() >= until

        self.adaptation.advance(
            device=self.device, callbacks=[LambdaCallback(on_train_batch_end=stop_in_time)]
        )
        self.steps = len(self.adaptation.losses)

    def state(self) -> Arrays:
        return {name: value.numpy() for name, value in self.adaptation.progress().items()}

    def load(self, state: Arrays) -> None:
        import torch

        self.adaptation.restore({name: torch.tensor(array) for name, array in state.items()})

    def records(self) -> Mapping[str, Arrays]:
        if self.steps < self.method.steps:
            return {}
        state, model = self.state(), self.adaptation.adapted().to(self.device)
        [candidates] = astuple(qwen_adapter.predict(model, self.task, self.method.model_settings))
        kept = {"lora": {name: state[name] for name in ("losses", "lora")}} if self.method._keeps_lora else {}
        return kept | {"prediction": {"candidates": json_array(candidates), "losses": state["losses"]}}

    def rescore(self, grids: Sequence[Grid]) -> tuple[float, ...]:
        model, settings = self.adaptation.adapted().to(self.device), self.method.model_settings
        return tuple(
            qwen_adapter.rescore(model, self.task, n, [grid], settings)[0] for n, grid in enumerate(grids)
        )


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
