"""How the report shows a claim: a row of its first figure, and a paragraph."""

import textwrap
from collections.abc import Sequence
from typing import Any

from arc_tasks.drawing import new_figure
from pipelines.report.drawing import BLUE, GREEN, ORANGE, WIDTH
from pipelines.report.findings import BOUNDED, REPRODUCED, UNSETTLED, Claim, ClaimsParams
from pipelines.report.sections import anchor_of, figures_of, fill, fill_sentences, number
from pipelines.tables import read_json


class Verdict:
    """A claim, with what the `claims` stage found."""

    def __init__(self, claim: Claim, params: ClaimsParams) -> None:
        self.claim, self.plan, self.found = claim, claim.plan(params), read_json("claims.json")[claim.id]
        self.settings, self.figures = getattr(params, claim.id).model_dump(mode="json"), figures_of(claim.id)
        name = self.plan.measure if self.plan else next(iter(self.found["measured"] or ()), "")
        self.theirs, self.ours = self.found["published"].get(name), self.figures.get(name)
        self.interval = self.figures.get(f"{name}.interval")
        self.title = f"{claim.id}: {claim.statement}"
        self.link = f"[{claim.id}](#{anchor_of(self.title)})"
        self.awaits_runs = self.plan is not None and self.found["n"] < self.plan.sample

    def amount(self, value: Any, form: str = "") -> str:
        form = form or self.claim.form
        return number(value, form) + " points" * form.endswith("p")

    def threshold(self, value: int | float) -> str:
        return self.amount(value, self.claim.form.lstrip("+"))

    def difference(self, value: int | float) -> str:
        """Two shares differ by points."""
        return self.amount(value, ".0p") if self.claim.form == ".0%" else self.threshold(value)

    @property
    def words(self) -> str:
        if self.plan and self.found["verdict"].startswith(BOUNDED):
            return f"{BOUNDED} {self.difference(self.plan.matters)}"
        return self.found["verdict"] + " yet" * self.awaits_runs

    def paragraph(self) -> str:
        claim, published = self.claim, self.found["published"]
        stated = fill(claim.published, {**self.settings, "n": published.get("solved_runs"), **published})
        ours = fill_sentences(f"We find {claim.measured or claim.published}.", self.figures)
        ours = ours if self.found["measured"] else "We have no runs to judge."
        parts = [f"**{self.words.capitalize()}.** The source reports {stated}.", ours, self._rule()]
        return " ".join(filter(None, [*parts, self._cost(), self._advice()]))

    def _rule(self) -> str:
        rule = f"The claim holds if {fill(self.claim.rule, self.settings)}"
        if not (plan := self.plan):
            return f"{rule}."
        sides = (("above", plan.above), ("below", plan.below))
        region = " and ".join(f"{side} {self.threshold(end)}" for side, end in sides if end is not None)
        return f"{rule} is {region}; a difference of {self.difference(plan.matters)} would matter."

    def _cost(self) -> str:
        if not self.plan or self.found["verdict"] != UNSETTLED:
            return ""
        if (hours := self.found["core_hours_to_settle"]) is None:
            return "The estimate is on the threshold, so no sample would settle it."
        cost = f"about {hours:,.{int(hours < 10)}f} core-hours"
        if self.awaits_runs:
            size = f"{self.plan.sample} {self.claim.units}, and has {self.found['n']}"
            return f"A verdict needs {size}; its planned runs take {cost}."
        return f"If the estimate is right, settling it would take {cost}."

    def _advice(self) -> str:
        holds, fails = self.claim.advice
        if not holds or self.ours is None or self.awaits_runs:  # a few runs lean either way by luck
            return ""
        if self.found["verdict"] != UNSETTLED or not self.plan:
            return f"**What to do:** {holds if self.words == REPRODUCED else fails}"
        low, high = self.plan.ends
        leans = low + self.plan.is_gain * self.plan.matters < self.ours < high
        return f"**What to do, for now:** {holds if leans else fails}"

    def draw(self, axes: Any) -> None:
        ends = [end for end in (self.plan.above, self.plan.below) if end is not None] if self.plan else []
        points = [x for x in (self.theirs, self.ours, *(self.interval or ()), *ends) if x is not None] or [0]
        margin = 0.15 * (max(points) - min(points)) or 1
        left, right = min(points) - margin, max(points) + margin
        if self.plan:
            low, high = self.plan.ends
            axes.axvspan(max(low, left), min(high, right), color=GREEN, alpha=0.15, linewidth=0)
        if self.theirs is not None:
            axes.plot(self.theirs, 0.4, "D", color=ORANGE, markersize=5)
        if self.ours is not None:
            axes.plot(self.interval or [], [-0.4] * len(self.interval or []), color=BLUE)
            axes.plot(self.ours, -0.4, "o", color=BLUE, markerfacecolor="white" if self.awaits_runs else BLUE)
        axes.set(xlim=(left, right), ylim=(-1, 1), yticks=[])
        ends = ends[:1] if ends and ends[-1] - ends[0] < 0.25 * (right - left) else ends  # or they overlap
        axes.set_xticks(ends, [self.threshold(end) for end in ends], fontsize=7)
        axes.tick_params(length=2, pad=1)
        axes.spines[["top", "left", "right"]].set_visible(False)

        theirs = "no figure published" if self.theirs is None else f"published {self.amount(self.theirs)}"
        ours = "no runs" if self.ours is None else f"here {self.amount(self.ours)}"
        ours += f" ({number(self.interval, self.claim.form)})" if self.interval else ""
        note: Any = {"xycoords": "axes fraction", "fontsize": 8}
        axes.annotate(textwrap.fill(self.title, 46), (-0.04, 0.4), ha="right", va="center", **note)
        axes.annotate(f"{theirs}; {ours}", (1.04, 0.45), va="bottom", **note)
        axes.annotate(self.words, (1.04, 0.35), va="top", fontweight="bold", **note)


def draw_all(verdicts: Sequence[Verdict]) -> Any:
    """Each claim has a scale of its own."""
    figure = new_figure(figsize=(WIDTH, 0.9 + 0.5 * len(verdicts)), layout="constrained", facecolor="white")
    for verdict, [axes] in zip(verdicts, figure.subplots(len(verdicts), squeeze=False), strict=True):
        verdict.draw(axes)
    axes.plot([], [], "D", color=ORANGE, markersize=5, label="published")
    axes.plot([], [], "o-", color=BLUE, label="here, with its interval")
    if any(verdict.awaits_runs for verdict in verdicts):
        axes.plot([], [], "o", color=BLUE, markerfacecolor="white", label="fewer runs than planned")
    axes.fill([], [], color=GREEN, alpha=0.15, linewidth=0, label="where the claim holds")
    figure.legend(loc="outside lower center", ncols=4, fontsize=8)
    return figure
