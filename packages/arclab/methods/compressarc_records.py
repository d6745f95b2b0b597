"""What a run of CompressARC keeps in its folder.

history       the longest so far; a shorter run's is its beginning
state-N       all that is needed to go on from N steps, with Adam's moments
weights-N     the trained numbers of a run that was asked for N steps
samples-N     100 samples of the frozen weights after N steps
packed-N-B    the weights after N steps as a file of B bits a number, with its samples
"""

import json
import logging
import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

import compressarc
from arc_tasks import Prediction
from arclab.execution.details import Details
from arclab.execution.records import Run, Status
from arclab.execution.store import Arrays
from arclab.methods.choice import attempt_chances
from arclab.methods.network_details import NO_HISTORY, NetworkRecords, network_details
from compressarc import History, Samples, Settings, Solution, is_all_black

FIT = Path(__file__).with_name("calibration.json")
"""The `coefficients` and `steps` of the study's `results/calibration/fit.json`."""
SAVE_STEPS, SAVE_STEPS_ON_TRITON = 100, 1000
"""The most that a crash can lose of a run. A save costs the host as much however quick the steps are."""
_CURVE_POINTS = 40


@dataclass(frozen=True, eq=False, kw_only=True)
class CompressARCRun(Run):
    """After a run has diverged, its samples have no answers and an infinite loss, and its numbers are NaN."""

    history: History
    coordinates: np.ndarray
    """The trained numbers at the end: θ, or v in a subspace."""
    checkpoints: Mapping[int, Samples]
    """100 seeded samples of the frozen weights, by step."""

    @property
    def samples(self) -> Samples:
        return self.checkpoints[self.steps]

    @property
    def solution(self) -> Solution:
        return replace(self.history.solution(self.spec.task), distinct=self.samples.solution.distinct)

    def pack(self, bits: int) -> bytes:
        """The trained numbers, at 1 to 16 bits each. `compressarc.unpack` reads them, given the task."""
        import torch

        method = self.spec.settings
        if self.status != "done":
            raise ValueError(f"the run of {self.spec} can't be packed: its status is {self.status}")
        if method.subspace and method.decoder_shift:
            raise ValueError(
                "a subspace run with a decoder_shift can't be packed: seeds don't give its start"
            )
        return compressarc.pack(self.spec.task, method.model_settings, torch.tensor(self.coordinates), bits)


class CompressARCRecords(NetworkRecords):
    _has_warned = False

    def history(self) -> History:
        return self._longest_history().until(self.method.steps)

    def samples(self, name: str) -> Samples:
        return Samples.from_arrays(self.folder.expect(name))

    def run(self) -> Run:
        if is_all_black(self.task):
            return self.at(0, "all black", Solution.blank(self.task).prediction)
        method, history = self.method, self.history()
        vote = history.prediction() if history else replace(Solution.blank(self.task).prediction, support=0.0)
        unfinished = self._untrained(history) is not None or self._unpacked(history)
        if unfinished or history.diverged:
            status: Status = ("stopped" if history else "not started") if unfinished else "diverged"
            # Beside a rounded model's answer, a vote during training counts for nothing.
            return self.at(
                len(history), status, replace(vote, support=vote.support * (1e-12 if method.bits else 1))
            )
        frozen = self.samples(self._packed if method.bits else f"samples-{method.steps}").solution
        evidence: dict[str, Any] = {"distinct": frozen.distinct} if frozen.distinct else {}
        if not method.bits:
            return self.at(
                len(history), "done", replace(vote, evidence=evidence | self._chance(history, vote, frozen))
            )
        data = self.folder.expect(self._packed)["file"].tobytes()
        run = self.at(
            len(history), "done", replace(frozen.prediction, evidence=evidence | {"bytes": len(data)})
        )
        return replace(run, files={f".seed{method.seed}.arcq": data})

    def whole(self) -> CompressARCRun:
        run, method, history = replace(super().whole(), steps=self.method.steps), self.method, self.history()
        nothing = Samples((), math.inf, Solution.blank(self.task))
        checkpoints = {
            n: self.samples(f"samples-{n}") if n <= len(history) else nothing for n in method.checkpoints
        }
        if run.status == "done":
            coordinates = self.folder.expect(f"weights-{method.steps}")["coordinates"]
        else:
            size = history.diverged and (method.subspace or compressarc.parameter_count(self.task, method))
            coordinates = np.full(int(size), np.nan, np.float32)
        return CompressARCRun(**vars(run), history=history, coordinates=coordinates, checkpoints=checkpoints)

    def resume(self) -> tuple[int, Arrays | None]:
        steps, missing = self.method.steps, self._untrained(self.history())
        if missing is None and (weights := self.folder.read(f"weights-{steps}")):
            return steps, weights
        return self.folder.latest("state", missing or steps)

    def next_stop(self, steps: int) -> int:
        """A state that lies on a checkpoint whose samples are lost is sampled before it moves on."""
        lost = steps in self.method.checkpoints and self.folder.read(f"samples-{steps}") is None
        later = (n for n in self.method.checkpoints if n > steps)
        most = SAVE_STEPS_ON_TRITON if self.method.backend == "triton" else SAVE_STEPS
        return steps if lost else min(next(later, steps), steps + most)

    def write(self, name: str, record: Arrays) -> None:
        if name == "history":
            new, stored = History.from_arrays(record), self._longest_history()
            both = min(len(new), len(stored))
            if not self._has_warned and not np.array_equal(new.loss[:both], stored.loss[:both]):
                self._has_warned = True
                logging.getLogger("arclab").warning(
                    "task %r: training it again gives other numbers than the stored run's, as on another "
                    "kind of CPU or build; delete %s to have records of one run",
                    *(self.task.id, self.folder.path),
                )
            if len(new) <= len(stored) and not new.diverged:
                return
        super().write(name, record)

    def predictions(self) -> dict[int, Prediction]:
        history, run = self.history(), self.run()
        steps = np.linspace(0, len(history), _CURVE_POINTS + 1).astype(int).tolist()
        return {n: history.until(n).prediction(2) for n in steps if n} | {run.steps: run.prediction}

    def details(self) -> Details:
        history = self.history()
        return network_details(self, history, history.guesses("leader")) if history else Details()

    @property
    def _packed(self) -> str:
        return f"packed-{self.method.steps}-{self.method.bits}"

    def _longest_history(self) -> History:
        arrays = self.folder.read("history")
        return NO_HISTORY if arrays is None else History.from_arrays(arrays)

    def _chance(self, history: History, vote: Prediction, frozen: Solution) -> dict[str, float]:
        """It is fitted only for the published method, on any seed. The attempts share it by their votes."""
        fit, method = json.loads(FIT.read_bytes()), self.method
        is_published = replace(method.model_settings, seed=0) == Settings() and not method.decoder_shift
        if not (
            frozen.distinct
            and is_published
            and (method.name(), method.steps) == ("compressarc", fit["steps"])
        ):
            return {}
        from arc_diagnostics import Calibration  # SciPy would slow the command's start

        confidence = history.solution(self.task).confidence
        [chance] = Calibration(**fit["coefficients"]).chance([confidence], [frozen.distinct])
        votes = np.array([each.weight for each in vote.candidates[0][:2]])
        return attempt_chances([chance * votes / votes.sum()])

    def _untrained(self, history: History) -> int | None:
        """The first step that training has still to pass through. Nothing comes after a run has diverged."""
        method = self.method
        for n in method.checkpoints:
            if (n <= len(history) or not history.diverged) and self.folder.read(f"samples-{n}") is None:
                return n
        lacks_weights = self.needs_weights and self.folder.read(f"weights-{method.steps}") is None
        return (
            method.steps if not history.diverged and (len(history) < method.steps or lacks_weights) else None
        )

    def _unpacked(self, history: History) -> bool:
        return bool(self.method.bits) and not history.diverged and self.folder.read(self._packed) is None
