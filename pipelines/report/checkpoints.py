"""C1 to C3."""

from matplotlib.ticker import PercentFormatter

from pipelines.report.drawing import BLUE, estimates, label, panels
from pipelines.report.sections import Evidence, Section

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
    "a random one, averaged over every draw": "gain_over_average",
}


def blinking(evidence: Evidence) -> Section:
    rows, claim = evidence.tables["checkpoints/checkpoints"], evidence.claims["C3"]
    tasks = list(rows.groupby("task").holds.mean().sort_values(kind="stable").index)
    figure, (left, right) = panels(2, height=max(3, 1 + 0.15 * len(tasks)), width_ratios=(2, 1))
    for holds, own in rows.groupby("holds"):
        left.plot(own.step, own.task.map(tasks.index), "s", color=BLUE if holds else "#E3E3E3")
    left.set_yticks(range(len(tasks)), tasks, fontsize=7)
    label(left, "Checkpoints that hold the answer (blue)", "step")
    estimates(right, claim, _RULES)
    right.xaxis.set_major_formatter(PercentFormatter(1))
    right.set_xlim(-0.03, 1.03)
    label(right, "The checkpoint kept", "runs in which it holds")

    method = (
        f"Each of the {len(tasks)} solved training runs is frozen at {rows.step.nunique()} evenly spaced "
        "checkpoints, and sampled. A checkpoint *holds* the answer if any sample is right. Four rules each "
        "keep one checkpoint without seeing the answer, and are compared run by run."
    )
    findings = [
        evidence.measured("C1", "The final model lacks the answer in {share_lacking!i:.0%} of solved runs. ")
        + evidence.measured(
            "C2",
            "Some checkpoint holds it in {ever_holding!i:.0%}, and {blinking!i:.0%} hold it, lose it and "
            "hold it again.",
        ),
        "**Does keeping the checkpoint with the fewest distinct answers beat**",
        "\n".join(
            f"- **{rival}?** {_answer((claim['interval'] or {}).get(name))}: "
            + evidence.measured("C3", f"the gain is {{{name}!i:+.0%}}.")
            for rival, name in _RIVALS.items()
        ),
    ]
    claims = ("C1", "C2", "C3")
    return Section("Answers across checkpoints", claims, "checkpoints", method, figure, "\n\n".join(findings))


def _answer(interval: list[float] | None) -> str:
    if interval and interval[0] > 0:
        return "Yes"
    return "No, it is worse" if interval and interval[1] < 0 else "These runs don't show that it does"
