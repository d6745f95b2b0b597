"""The lab that a stage is given. It logs to W&B while it runs, and draws the runs that it trains."""

import math
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any, cast

import arc_tasks
from arc_tasks import Answer, Attempts, Task
from arc_tasks.public import find_public
from arclab import Compute, Lab, Result, Run
from arclab.execution.store import key_of
from arclab.methods import CompressARCMethod, QwenMethod
from arclab.tracked_batch import Conclusion, Curves, Score
from arclab.tracking import Tracker
from pipelines import checkout
from pipelines.compressarc.measures import summarise
from pipelines.losses.automaton import AutomatonMethod
from pipelines.tables import write_picture

HELD_OUT = ("arc1/check", "arc1/eval", "arc2/eval")
"""W&B gets no picture, program or verdict of one of their tasks, so that nobody tunes on it."""


class TrackedLab(Lab):
    def __init__(self, compute: Compute, *, upload: bool = False) -> None:
        self.folder = checkout.store(on_cluster=compute.scheduler is not None)
        checkout.use_own_kernels()
        super().__init__(self.folder, compute)
        self._upload = upload
        self._held_out: dict[Task, tuple[str, Answer]] = {}
        self.begin("study")

    def begin(self, stage: str) -> None:
        """What is logged from now on is in this stage's group."""
        self.tracker = Tracker(checkout.runs_folder(), group=stage, upload=self._upload)

    def hold_out(self, name: str, answers: Mapping[Task, Answer]) -> None:
        """Makes these tasks a set of which only totals are logged."""
        self._held_out |= {task: (name, answer) for task, answer in answers.items()}

    def run(
        self,
        results: Sequence[Result],
        deadline: float = math.inf,
        *,
        watch: Callable[[Sequence[Result]], None] = lambda changed: None,
        weights: bool = False,
    ) -> None:
        """A claim's stage studies the runs of `run_all`. Any other batch is a solver's, with a score."""
        studied, batches = [], defaultdict(list)
        for result in results:
            method = result.runs[0].spec.settings
            if isinstance(method, CompressARCMethod | QwenMethod | AutomatonMethod) and weights:
                studied.append(result)
            else:
                batches[repr(method)].append(result)
        trained = dict.fromkeys(studied + [each for batch in batches.values() for each in self._shown(batch)])
        curves = Curves(self.tracker, self, list(trained), partial(self._conclude, weights=weights))
        scores = [self._score(batch) for batch in batches.values()]

        def watch_all(changed: Sequence[Result]) -> None:
            watch(changed)
            curves.watch([result for result in changed if result in trained])
            for score in scores:
                score.watch(changed)

        is_over = False
        try:
            super().run(results, deadline, watch=watch_all, weights=weights)
            is_over = True
        finally:
            curves.close(interrupted=not is_over)
            for score in scores:
                score.close(self._picture, self._shown(score.results) if is_over else ())
        for result in (result for result in studied if result.finished):
            self._picture(result)

    def _score(self, batch: Sequence[Result]) -> Score:
        tasks = (result.task for result in batch)
        known = {task.id: self._held_out.get(task) or (set_of(task), _answer_to(task)) for task in tasks}
        answers = {id: truth for id, (_, truth) in known.items() if truth}
        return Score(self.tracker, self, batch, answers, sources=sorted({name for name, _ in known.values()}))

    def _shown(self, results: Sequence[Result]) -> list[Result]:
        return [r for r in results if r.task not in self._held_out and set_of(r.task) not in HELD_OUT]

    def _conclude(self, run: Run, *, weights: bool) -> Conclusion:
        if set_of(task := run.spec.task) in HELD_OUT or not (truth := _answer_to(task)):
            return {}, {}
        summary: Any = {"solved": run.prediction.solves(truth)}
        if weights and isinstance(run.spec.settings, CompressARCMethod):
            summary = summarise(cast(Any, self.records(run.spec, weights=True).whole()))
        return summary, {"picture": self._picture(Result(task, [run]))}

    def _picture(self, result: Result) -> Path:
        return picture(self.tracker, result.task, result.prediction.attempts)


def picture(tracker: Tracker, task: Task, attempts: Sequence[Attempts]) -> Path:
    """Drawn once, in the stage's folder. One that fails costs no table."""
    name = f"{arc_tasks.file_name(task.id)}-{key_of({'task': task.digest, 'attempts': attempts})[:8]}.png"
    if not (path := tracker.folder / "pictures" / tracker.group / name).exists():
        with tracker.guard():
            write_picture(path, arc_tasks.draw(task, attempts), dpi=72)
    return path


def set_of(task: Task) -> str:
    """By its id, so that a held-out task's copy in another set is held out too."""
    return next(
        (name for name in (*HELD_OUT, "arc1/design", "arc2/design") if task.id in find_public(name)), "own"
    )


def _answer_to(task: Task) -> Answer | None:
    """None for a task of our own, even one with a public task's id."""
    names = (name for split in arc_tasks.SPLITS if find_public(name := f"{split}/{task.id}"))
    return next((arc_tasks.load_answers(n)[task.id] for n in names if arc_tasks.load(n) == task), None)
