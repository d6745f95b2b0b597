"""What a run of CompressARC keeps in its folder.

history       the longest so far; a shorter run's is its beginning
state-N       all that is needed to go on from N steps, with Adam's moments
weights-N     the trained numbers of a run that was asked for N steps
samples-N     100 samples of the frozen weights after N steps
packed-N-B    the weights after N steps as a file of B bits a number, with its samples
"""

import logging
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from arc_tasks import Prediction
from arclab.execution.details import Details
from arclab.execution.records import Progress, Records, Save, Status
from arclab.execution.store import Arrays
from arclab.methods.chance import chance_of
from arclab.methods.network_details import network_details
from compressarc import History, Samples, Solution, is_all_black

SAVE_STEPS = 100
"""The most that a crash can lose of a run."""
_CURVE_POINTS = 40
_NO_HISTORY = History(np.zeros(0), np.zeros(0), np.zeros((0, 2), np.int32), np.zeros((0, 2)), ())


class CompressARCRecords(Records):
    _has_warned = False

    def history(self) -> History:
        return self._longest_history().until(self.method.steps)

    def samples(self, name: str) -> Samples:
        return Samples.from_arrays(self.folder.expect(name))

    def progress(self) -> Progress:
        if is_all_black(self.task):
            return Progress(0, "all black", Solution.blank(self.task).prediction)
        method, history = self.method, self.history()
        prediction = self._vote(history)
        if (
            unfinished := self._untrained(history) is not None or self._unpacked(history)
        ) or history.diverged:
            status: Status = ("stopped" if len(history) else "not started") if unfinished else "diverged"
            # Beside a rounded model's answer, a vote during training counts for nothing.
            scale = 1e-12 if method.bits else 1
            return Progress(len(history), status, replace(prediction, support=scale * prediction.support))
        frozen = self.samples(self._packed if method.bits else f"samples-{method.steps}").solution
        evidence: dict[str, Any] = {"distinct": frozen.distinct} if frozen.distinct else {}
        files = {}
        if method.bits:
            files[f".seed{method.seed}.arcq"] = data = self.folder.expect(self._packed)["file"].tobytes()
            prediction, evidence["bytes"] = frozen.prediction, len(data)
        elif (
            frozen.distinct and (chance := chance_of(method, self.task, history, frozen.distinct)) is not None
        ):
            evidence["chance"] = chance
        return Progress(len(history), "done", replace(prediction, evidence=evidence), files)

    def resume(self) -> tuple[int, Arrays | None]:
        steps, missing = self.method.steps, self._untrained(self.history())
        if missing is None and (weights := self.folder.read(f"weights-{steps}")):
            return steps, weights
        return self.folder.latest("state", missing or steps)

    def next_stop(self, steps: int) -> int:
        """A state that lies on a checkpoint whose samples are lost is sampled before it moves on."""
        lost = steps in self.method.checkpoints and self.folder.read(f"samples-{steps}") is None
        later = (n for n in self.method.checkpoints if n > steps)
        return steps if lost else min(next(later, steps), steps + SAVE_STEPS)

    def write(self, save: Save, start: int) -> None:
        records, stored = dict(save.records), self._longest_history()
        if "history" in records:
            new = History.from_arrays(records["history"])
            both = min(len(new), len(stored))
            if not self._has_warned and not np.array_equal(new.loss[:both], stored.loss[:both]):
                self._has_warned = True
                logging.getLogger("arclab").warning(
                    "task %r: training it again gives other numbers than the stored run's, as on another "
                    "kind of CPU or build; delete %s to have records of one run",
                    *(self.task.id, self.folder.path),
                )
            if len(new) <= len(stored) and not new.diverged:
                del records["history"]
        super().write(replace(save, records=records), start)

    def predictions(self) -> dict[int, Prediction]:
        history, progress = self.history(), self.progress()
        steps = np.linspace(0, len(history), _CURVE_POINTS + 1).astype(int).tolist()
        return {n: history.until(n).prediction(2) for n in steps if n} | {progress.steps: progress.prediction}

    def curves(self) -> Mapping[str, np.ndarray]:
        history = self.history()
        return {"loss": history.loss, "kl": history.kl, "reconstruction": history.reconstruction}

    def details(self) -> Details:
        return network_details(self, history := self.history(), lambda n: history.until(n).prediction(1))

    @property
    def _packed(self) -> str:
        return f"packed-{self.method.steps}-{self.method.bits}"

    def _longest_history(self) -> History:
        arrays = self.folder.read("history")
        return _NO_HISTORY if arrays is None else History.from_arrays(arrays)

    def _vote(self, history: History) -> Prediction:
        if len(history):
            return history.prediction()
        return replace(Solution.blank(self.task).prediction, support=0.0)

    def _untrained(self, history: History) -> int | None:
        """The first step that training has still to pass through. Nothing comes after a run has diverged."""
        method = self.method
        for n in method.checkpoints:
            if (n <= len(history) or not history.diverged) and self.folder.read(f"samples-{n}") is None:
                return n
        lacks_weights = method._needs_weights and self.folder.read(f"weights-{method.steps}") is None
        return (
            method.steps if not history.diverged and (len(history) < method.steps or lacks_weights) else None
        )

    def _unpacked(self, history: History) -> bool:
        return bool(self.method.bits) and not history.diverged and self.folder.read(self._packed) is None
