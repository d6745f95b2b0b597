"""What `solve --wandb` logs, in a group of the command's own."""

from collections.abc import Sequence

from arclab.cli.answers import AnswerFiles
from arclab.execution.lab import Lab
from arclab.execution.records import Run
from arclab.execution.result import Result
from arclab.tracked_batch import Conclusion, Curves, Score, batch_key
from arclab.tracking import Tracker


class LoggedAnswers:
    """Watches a batch for the answer files, and for W&B."""

    def __init__(self, files: AnswerFiles, lab: Lab, sources: Sequence[str]) -> None:
        self.files, results = files, files.results
        group = f"solve-{files.method.name()}-{batch_key(results)[:8]}"
        tracker = Tracker(lab.store.folder, group=group, upload=True)
        self._curves = Curves(tracker, lab, results, self._conclude)
        self._score = Score(tracker, lab, results, files.answers, sources=sources, trial=True)

    def watch(self, changed: Sequence[Result]) -> None:
        for watcher in (self.files, self._curves, self._score):
            watcher.watch(changed)

    def close(self, *, interrupted: bool) -> None:
        """Call it once the pictures are written."""
        self._curves.close(interrupted=interrupted)
        self._score.close(self.files.picture, () if interrupted else self.files.results)

    def _conclude(self, run: Run) -> Conclusion:
        answer = self.files.answers.get(run.spec.task.id)
        return {"solved": run.prediction.solves(answer)} if answer else {}, {}
