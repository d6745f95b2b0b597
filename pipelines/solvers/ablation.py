"""What each change is worth: variants on the same design tasks and seeds, each against the first."""

from typing import Annotated, Any

from pydantic import Field

import arc_tasks
from arc_tasks.errors import located
from arc_tasks.settings import Count
from arclab.comparison import Comparison, draw
from arclab.methods import make_arm
from pipelines.blocks import Block
from pipelines.tables import RESULTS, write_picture, write_table
from pipelines.tracked import TrackedLab

COLUMNS = ("arm", "tasks", "solved", "work", "difference", "low", "high", "won", "lost", "verdict")


class Params(Block):
    places: tuple[Count, Count]
    """The first and the last of the design tasks, from the smallest, counted from 1."""
    every: Count
    seeds: Count
    steps: Count
    arms: Annotated[dict[str, dict[str, Any]], Field(min_length=2)]
    """Each one's settings, as `arclab compare` takes them."""

    def model_post_init(self, _: object) -> None:
        if not self.tasks():
            raise ValueError(f"places {list(self.places)} hold no design task")
        for name, settings in self.arms.items():
            with located(f"arms.{name}"):
                make_arm(settings, self.steps)

    def tasks(self) -> list[arc_tasks.Task]:
        by_size = arc_tasks.smallest(arc_tasks.load_all("arc1/design"))
        return by_size[self.places[0] - 1 : self.places[1] : self.every]


def main(params: Params, lab: TrackedLab) -> None:
    tasks, methods = params.tasks(), {name: make_arm(own, params.steps) for name, own in params.arms.items()}
    comparison = Comparison.plan(lab, methods, tasks, seeds=params.seeds)
    lab.finish(comparison.all_results)
    arms = comparison.judge(arc_tasks.load_answers("arc1/design"))

    rows = [{**arm, "arm": name, "tasks": len(tasks)} for name, arm in arms.items()]
    for row in rows[1:]:
        row["low"], row["high"] = row["interval"]
        row["won"], row["lost"] = len(row["won"]), len(row["lost"])
    write_table("ablation/arms", rows, columns=COLUMNS)
    shares = [{"arm": arm, "task": id, "solved": s} for arm in arms for id, s in arms[arm]["tasks"].items()]
    write_table("ablation/tasks", shares)
    write_picture(RESULTS / "ablation" / "solved.png", draw(arms))
