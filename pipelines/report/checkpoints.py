"""C1 to C3: which checkpoints of a solved run hold its answer."""

from pipelines.report.drawing import BLUE, estimates, label, panels, percent
from pipelines.report.sections import Evidence, Section, headline, table

_RULES = {
    "fewest distinct": "fewest_distinct",
    "last": "last",
    "lowest score": "lowest_score",
    "random": "random",
}
_RIVALS = {
    "the last": "gain",
    "the one with the lowest score": "gain_over_lowest_score",
    "a random one": "gain_over_random",
    "the average checkpoint": "gain_over_average",
}


def blinking(evidence: Evidence) -> Section:
    rows, claim = evidence.tables["checkpoints/checkpoints"], evidence.claims["C3"]
    intervals = claim["interval"] or {}
    tasks = list(rows.groupby("task").holds.mean().sort_values(kind="stable").index)
    figure, (left, right) = panels(2, height=max(4, 2.2 + 0.15 * len(tasks)), width_ratios=(2, 1))
    for holds, own in rows.groupby("holds"):
        colour, name = (BLUE, "holds the answer") if holds else ("#E3E3E3", "lacks it")
        left.plot(own.step, own.task.map(tasks.index), "s", color=colour, label=name)
    left.set_yticks(range(len(tasks)), tasks, fontsize=7)
    label(left, "Every checkpoint of every solved run", "training step", "task")
    estimates(right, claim, _RULES)
    right.xaxis.set_major_formatter(percent())
    right.set_xlim(-0.03, 1.03)
    label(right, "Keeping one checkpoint", "runs in which it\nholds the answer")

    method = (
        f"Each of the {len(tasks)} solved training runs is frozen at {rows.step.nunique()} evenly spaced "
        "checkpoints, and sampled. A run *blinks* if its checkpoints hold the answer, lose it and hold it "
        "again. Four ways of keeping one checkpoint without seeing the answer are compared, run by run."
    )
    title = headline(
        evidence.if_measured("C2", "The answer comes, goes and comes back in {blinking!c} solved runs."),
        evidence.if_measured(
            "C3",
            "The checkpoint with the fewest distinct answers holds it in {fewest_distinct!c}, and the last "
            "in {last!c}.",
        ),
    )
    findings = [
        evidence.measured("C1", "The final weights lack the answer in {share_lacking!i:.0%} of solved runs. ")
        + evidence.measured(
            "C2", "Some checkpoint holds it in {ever_holding!i:.0%} of them, and {blinking!i:.0%} blink."
        ),
        "Does the checkpoint with the fewest distinct answers hold the answer more often than these? The "
        "last row was added after the runs.",
        table(
            ["compared with", "gain, in points of solved runs", "answer"],
            (
                [rival, evidence.measured("C3", f"{{{name}!i:+.0p}}"), _answer(intervals.get(name))]
                for rival, name in _RIVALS.items()
            ),
        ),
    ]
    claims, text = ("C1", "C2", "C3"), "\n\n".join(findings)
    return Section("Answers across checkpoints", claims, "checkpoints", method, figure, title, text)


def _answer(interval: list[float] | None) -> str:
    if interval and interval[0] > 0:
        return "yes"
    return "no, less often" if interval and interval[1] < 0 else "no clear difference"
