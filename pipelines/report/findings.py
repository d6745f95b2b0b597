"""A published claim, the plan that decides it, the evidence that it is given, and what is found."""

import inspect
import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Annotated, Any

import pandas as pd
from pydantic import Field, StrictBool, create_model

from arc_diagnostics import Estimate, bootstrap_by_task, paired_difference, wilson
from arc_tasks.settings import Count, CountOrZero, Number, Positive
from pipelines.blocks import Block, Extensible, Factor
from pipelines.tables import NoRuns, Tables, plain

REPRODUCED, CONTRADICTED = "reproduced", "contradicted"
BOUNDED, UNSETTLED = "no effect larger than", "can't be settled here"
_ERRORS = 1.96 + 0.84
"""A 95% interval leaves out a value that is so many standard errors from the truth four times in five."""


class ClaimsParams(Extensible):
    caveat: str | None
    confidence: Annotated[Number, Field(gt=0, lt=1)]
    resamples: Count
    seed: CountOrZero
    competing_factor: Factor


class Evidence(Tables):
    """The tables, and estimates from them at the study's confidence and seed."""

    def __init__(self, parts: Callable[[str], Sequence[str]], params: ClaimsParams) -> None:
        super().__init__(parts)
        self.params = params

    def share(self, flags: pd.Series) -> Estimate:
        """For one flag a task, or a seed."""
        return wilson(flags, confidence=self.params.confidence)

    def gain(self, gains: pd.Series) -> Estimate:
        """For one gain a task, from -1 to 1. Its interval stays wide if only a few differ from 0."""
        return paired_difference(gains, confidence=self.params.confidence)

    def by_task(self, statistic: Callable[..., Any], rows: pd.DataFrame, *columns: str) -> Estimate:
        """`statistic(tasks, *columns)`, with an interval from resampling whole tasks."""
        options = self.params.model_dump(include={"seed", "resamples", "confidence"})
        return bootstrap_by_task(statistic, rows.task, *(rows[column] for column in columns), **options)

    def mean(self, values: pd.Series) -> Estimate:
        """Of values that are indexed by task. Each task weighs the same, and NaN is left out."""
        means = values.astype(float).groupby("task").mean().dropna().reset_index(name="mean")
        return self.by_task(lambda _, each: each.mean(), means, "mean")


@dataclass(frozen=True)
class Finding:
    met: Any
    """Whether the claim holds; None if that can't be told; or a verdict, in words."""
    n: int = 0
    measured: Mapping[str, Any] = field(default_factory=dict)
    """Figures by name, the headline first. An `Estimate` brings its interval."""


class Plan(Block):
    """What decides a claim. It is committed before the runs, and its numbers are on the measure's scale."""

    measure: str
    """The name of the figure."""
    above: Number | None = None
    below: Number | None = None
    """The claim says that the measure is between these."""
    is_gain: StrictBool = False
    """Whether `above` is what no effect would give."""
    matters: Positive
    """The smallest difference that would matter."""
    spread: Positive
    """The standard deviation of one task's or seed's part in the measure, as earlier runs showed it."""
    sample: Count
    """Fewer tasks or seeds than this give no verdict."""
    core_hours: Positive
    """What the claim's runs cost."""

    def model_post_init(self, _: object) -> None:
        low, high = self.ends
        if low >= high or (self.above is None and (self.below is None or self.is_gain)):
            raise ValueError("give above, below, or both with above the lower; a gain needs above")
        if self.sample < (least := math.ceil((_ERRORS * self.spread / self.matters) ** 2)):
            raise ValueError(f"a sample of {self.sample} can't see {self.matters:g}; that takes {least}")

    @property
    def ends(self) -> tuple[float, float]:
        return -math.inf if self.above is None else self.above, math.inf if self.below is None else self.below

    def judge(self, measured: Mapping[str, Any]) -> Finding:
        found, (low, high) = measured[self.measure], self.ends
        verdicts = {
            UNSETTLED: found.n < self.sample,
            CONTRADICTED: found.high < low or found.low > high,
            BOUNDED: self.is_gain and found.high < low + self.matters,
            REPRODUCED: low < found.low and found.high < high,
        }
        verdict = next((name for name, applies in verdicts.items() if applies), UNSETTLED)
        return Finding(verdict, found.n, {self.measure: found, **measured})

    def hours_to_settle(self, found: Estimate | None) -> float:
        """Those of the planned sample or, after it, of one that would decide if the estimate were true."""
        if found is None or found.n < self.sample or math.isnan(found.low):
            return self.core_hours
        distance = min(abs(found.value - end) for end in self.ends)
        if self.is_gain:  # showing that the gain is too small to matter would settle it too
            distance = max(distance, self.ends[0] + self.matters - found.value)
        error = (found.high - found.low) / (2 * 1.96)
        return self.core_hours * (_ERRORS * error / distance) ** 2 if distance else math.inf


def some(rows: Any) -> Any:
    if not len(rows):
        raise NoRuns
    return rows


@dataclass(frozen=True, eq=False)
class Claim:
    """Its texts are templates for `sections.fill`, and each goes on from the words that are quoted here."""

    statement: str
    find: Callable[..., Finding]
    """Its name is the claim's id. After the evidence, it takes the claim's settings in `params.yaml`."""
    published: str
    """'The source reports'."""
    rule: str
    """'The claim holds if'. With a plan it only names the measure, and the thresholds are added."""
    measured: str = ""
    """'We find'; by default, in the words of `published`. A sentence with an undefined figure is left out."""
    form: str = ""
    """The format of the headline figure."""
    units: str = "tasks"
    """What its sample is of."""
    advice: tuple[str, str] = ("", "")
    """What to do if the claim holds, and if it doesn't."""

    @property
    def id(self) -> str:
        return self.find.__name__.upper()

    def block(self) -> type[Block]:
        _, *thresholds = inspect.signature(self.find).parameters.values()
        types = {"published": dict[str, int | float]} | {each.name: each.annotation for each in thresholds}
        fields: dict[str, Any] = {name: (kind, ...) for name, kind in types.items()}
        return create_model(self.id, __base__=Block, **fields)

    def plan(self, params: ClaimsParams) -> Plan | None:
        """A claim that needs no sample has none."""
        return getattr(getattr(params, self.id), "plan", None)

    def judge(self, evidence: Evidence) -> dict[str, Any]:
        """As `claims.json` holds it."""
        block, (_, *names) = getattr(evidence.params, self.id), inspect.signature(self.find).parameters
        try:
            found = self.find(evidence, *(getattr(block, name) for name in names))
        except NoRuns:
            found = Finding(None)
        estimates = {name: each for name, each in found.measured.items() if isinstance(each, Estimate)}
        values = {**found.measured, **{name: each.value for name, each in estimates.items()}}
        intervals = {
            name: [plain(e.low), plain(e.high)] for name, e in estimates.items() if not math.isnan(e.low)
        }
        verdict = {True: REPRODUCED, False: CONTRADICTED, None: UNSETTLED}.get(found.met, found.met)
        hours = None
        if (plan := self.plan(evidence.params)) and verdict == UNSETTLED:
            hours = float(f"{plan.hours_to_settle(estimates.get(plan.measure)):.2g}")
        return {
            "published": block.model_dump(mode="json")["published"],
            "measured": {name: plain(value) for name, value in values.items()} or None,
            "interval": intervals or None,
            "n": int(found.n),
            "verdict": f"{BOUNDED} {plan.matters:g}" if plan and verdict == BOUNDED else verdict,
            "core_hours_to_settle": plain(hours),
        }


def claim(statement: str, **texts: Any) -> Callable[[Callable[..., Finding]], Claim]:
    return partial(Claim, statement, **texts)
