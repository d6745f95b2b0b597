"""Is one method better than another? Arms run on the same tasks and seeds, and are compared in pairs."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import TYPE_CHECKING, Any

from arc_tasks import Answer, Task
from arc_tasks.drawing import new_figure
from arclab.execution.lab import Lab
from arclab.execution.method import Method
from arclab.execution.result import Result
from arclab.execution.spec import RunSpec

if TYPE_CHECKING:
    from matplotlib.figure import Figure

__all__ = ["Comparison"]


@dataclass(frozen=True)
class Comparison:
    """Each run is marked by itself, with two attempts. The first arm is the one that the others must beat."""

    lab: Lab
    arms: Mapping[str, Method]
    results: Mapping[str, Sequence[Result]]
    """By arm: one for each task."""

    @classmethod
    def plan(
        cls, lab: Lab, arms: Mapping[str, Method], tasks: Sequence[Task], *, seeds: int = 1
    ) -> "Comparison":
        """As the store has it. `lab.finish(comparison.all_results)` runs the rest."""
        return cls(
            lab,
            arms,
            {name: lab.plan((RunSpec(t, arm) for t in tasks), seeds=seeds) for name, arm in arms.items()},
        )

    @property
    def all_results(self) -> list[Result]:
        return [result for results in self.results.values() for result in results]

    def judge(self, answers: Mapping[str, Answer]) -> dict[str, dict[str, Any]]:
        """Each arm's figures, as JSON. A task counts as the share of its seeds that solve it."""
        from arc_diagnostics import paired_difference  # SciPy would slow the command's start

        arms: dict[str, dict[str, Any]] = {}
        for name, results in self.results.items():
            shares = {
                r.task.id: fmean(run.prediction.solves(answers[r.task.id]) for run in r.runs) for r in results
            }
            runs, seconds = sum(len(result.runs) for result in results), [r.cpu_seconds for r in results]
            arm: dict[str, Any] = {
                "method": self.arms[name].name(),
                "settings": self.arms[name].changes(),
                "solved": sum(shares.values()),
                "work": sum(result.work for result in results) / runs,
                "cpu_seconds": None if None in seconds else sum(filter(None, seconds)) / runs,
                "tasks": shares,
                "curve": self._curve(results, answers),
            }
            if first := next(iter(arms.values()), None):
                gains = {id: share - first["tasks"][id] for id, share in shares.items()}
                gain = paired_difference(list(gains.values()))
                arm |= {
                    "difference": gain.value,
                    "interval": [gain.low, gain.high],
                    "verdict": {True: "better", False: "worse", None: "unclear"}[gain.above(0)],
                    "won": [id for id in gains if gains[id] > 0],
                    "lost": [id for id in gains if gains[id] < 0],
                }
            arms[name] = arm
        return arms

    def _curve(self, results: Sequence[Result], answers: Mapping[str, Answer]) -> list[tuple[float, float]]:
        """The mean work of a run, and the tasks solved, had every run stopped at the same step."""
        runs = []
        for result in results:
            for run in result.runs:
                records, marks = self.lab.records(run.spec), {0: (0.0, False)}
                for step, each in records.predictions().items():
                    marks[step] = records.work(step, each), each.solves(answers[result.task.id])
                runs.append(marks)
        curve = []
        for step in sorted({step for marks in runs for step in marks}):
            work, solved = zip(*(marks[max(n for n in marks if n <= step)] for marks in runs), strict=True)
            curve.append((fmean(work), len(results) * fmean(solved)))
        return curve


def draw(arms: Mapping[str, Mapping[str, Any]]) -> "Figure":
    """Tasks solved against work, from what `Comparison.judge` gives."""
    figure = new_figure(figsize=(7, 4.8), layout="constrained")
    axes, count = figure.subplots(), len(next(iter(arms.values()))["tasks"])
    styles = ("o-", "s--", "^-.", "D:", "v-", "P--", "X-.")
    lines = [
        axes.plot(*zip(*arm["curve"], strict=True), styles[n % len(styles)], markersize=3, clip_on=False)[0]
        for n, arm in enumerate(arms.values())
    ]
    names = [ascii(name)[1:-1] for name in arms]
    for label in figure.legend(lines, names, loc="outside lower center", ncols=3).get_texts():
        label.set_parse_math(False)
    axes.set(xlabel="work units for each run", ylabel=f"tasks solved, of {count}")
    axes.set(title="Tasks solved with two attempts, against work", xlim=(0, None), ylim=(0, None))
    return figure
