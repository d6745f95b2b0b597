"""C1 to C3: the baseline's solved runs, frozen and sampled at regular steps."""

import pandas as pd

from arc_diagnostics import Choices, blinks, choose_checkpoints
from arc_tasks import InputError
from arc_tasks.settings import Count
from pipelines.blocks import Block, Several
from pipelines.compressarc.measures import judge_frozen, solved_again, truth_of
from pipelines.report.drawing import BLUE, estimates, label, panels
from pipelines.report.findings import Evidence, Finding, Plan, claim, some
from pipelines.report.sections import Content, section, side, table
from pipelines.study import Study
from pipelines.tables import training, write_table
from pipelines.tracked import TrackedLab

COLUMNS = ("task", "step", "diverged", "score", "distinct", "holds", "solved")
_RIVALS = {
    "gain": ("last", "the last"),
    "gain_over_lowest_score": ("lowest_score", "the one with the lowest score"),
    "gain_over_random": ("random", "a random one"),
    "gain_over_average": ("average", "the average checkpoint"),
}


class Params(Block):
    parts: Several[str]
    every: Count


def check(study: Study) -> None:
    for part in study.checkpoints.parts:
        if part not in study.baseline.parts:
            raise InputError(f"params.yaml: checkpoints.parts: {part} is not one of baseline.parts")


def main(params: Params, lab: TrackedLab, part: str) -> None:
    runs = solved_again(lab, "baseline", part, sample_every=params.every)
    rows = [
        {"task": run.spec.task.id, "step": step, **judge_frozen(samples, truth_of(run.spec.task))}
        for run in runs
        for step, samples in sorted(run.checkpoints.items())
    ]
    write_table("checkpoints/checkpoints", rows, part=part, columns=COLUMNS)


@claim(
    "The final weights often lack the answer that their run voted for",
    published="that {share_lacking!c} solved runs lack it",
    measured="that {share_lacking!c} do, or {share_lacking!i:.0%}",
    rule="the share of solved runs whose final weights don't hold the answer",
    form=".0%",
    units="solved runs",
    advice=(
        "Keep a run's vote, not just its final weights.",
        "The final weights usually hold the answer. Keep the vote too, for the rest.",
    ),
)
def c1(evidence: Evidence, plan: Plan) -> Finding:
    runs = training(evidence["baseline/runs"])
    return plan.judge({"share_lacking": evidence.share(~some(runs.holds[runs.solved]))})


@claim(
    "The answer blinks: checkpoints hold it, lose it and hold it again",
    published="that {ever_holding!c} solved runs hold it at some checkpoint and {last_holding!c} at the "
    "last, and doesn't count those that blink",
    measured="that {blinking!c} solved runs blink, or {blinking!i:.0%}. Some checkpoint holds the answer in "
    "{ever_holding!c}, and the last in {last_holding!c}",
    rule="the share of solved runs that blink",
    form=".0%",
    units="solved runs",
    advice=(
        "Vote over the whole run: one checkpoint without the answer doesn't show that it is lost.",
        "Once a checkpoint holds the answer, expect the later ones to.",
    ),
)
def c2(evidence: Evidence, plan: Plan) -> Finding:
    held = some(evidence["checkpoints/checkpoints"]).sort_values("step").groupby("task").holds
    measured = {
        "blinking": evidence.share(held.agg(blinks)),
        "ever_holding": evidence.share(held.any()),
        "last_holding": evidence.share(held.last()),
    }
    return plan.judge(measured)


@claim(
    "The checkpoint with the fewest distinct answers beats the last",
    published="that it holds the answer in {fewest_distinct!c} solved runs, and the last in {last!c}",
    measured="{fewest_distinct!c} against {last!c}, a gain of {gain!i:+.0p} points",
    rule="the gain over the last checkpoint",
    form="+.0p",
    units="solved runs",
    advice=(
        "Sample each checkpoint, and keep the one with the fewest distinct answers.",
        "Keep the last checkpoint, and save the cost of sampling the others.",
    ),
)
def c3(evidence: Evidence, plan: Plan) -> Finding:
    rows = []
    for task, run in evidence["checkpoints/checkpoints"].sort_values("step").groupby("task"):
        kept = choose_checkpoints(run.distinct, run.score, seed=evidence.params.seed, run=task)
        holding = {rule: run.holds.iloc[index] for rule, index in kept._asdict().items()}
        rows.append({"task": task, "average": run.holds.mean(), **holding})
    held = pd.DataFrame(some(rows)).set_index("task").astype(float)
    gains = {name: evidence.gain(held.fewest_distinct - held[rule]) for name, (rule, _) in _RIVALS.items()}
    return plan.judge(gains | {rule: evidence.share(held[rule] > 0) for rule in Choices._fields})


@section("Answers across checkpoints", "C1", "C2", "C3")
def blinking(evidence: Evidence) -> Content:
    rows = evidence["checkpoints/checkpoints"]
    tasks = list(rows.groupby("task").holds.mean().sort_values(kind="stable").index)
    figure, (left, right) = panels(2, height=6, width_ratios=(2, 1))
    bar = {"markersize": 15, "markeredgewidth": min(6, 220 / max(len(tasks), 1))}
    for holds, own in rows.groupby("holds"):
        colour, name = (BLUE, "holds the answer") if holds else ("#E3E3E3", "lacks it")
        left.plot(own.step, own.task.map(tasks.index), "_", color=colour, label=name, **bar)
    left.set_yticks([])
    label(left, "Every checkpoint of every solved run", "training step", "a row for each run")
    estimates(right, "C3", {rule.replace("_", " "): rule for rule in Choices._fields})
    right.set_xlim(-0.03, 1.03)
    label(right, "Keeping one checkpoint", "runs in which it\nholds the answer", percent="x")

    answers = [
        [rival, f"{{C3.{name}!i:+.0p}}", side("C3", name, "yes", "no, less often", "no clear difference")]
        for name, (_, rival) in _RIVALS.items()
    ]
    return Content(
        figure,
        f"Each of the {len(tasks)} solved training runs is frozen at {rows.step.nunique()} evenly spaced "
        "checkpoints, and sampled. A run *blinks* if its checkpoints hold the answer, lose it and hold it "
        "again. Four ways of keeping one checkpoint without seeing the answer are compared, run by run.",
        headline="The answer comes, goes and comes back in {C2.blinking!c} solved runs. The checkpoint with "
        "the fewest distinct answers holds it in {C3.fewest_distinct!c}, and the last in {C3.last!c}.",
        findings="Does the checkpoint with the fewest distinct answers hold the answer more often than "
        "these?\n\n" + table(["compared with", "gain, in points of solved runs", "answer"], answers),
    )
