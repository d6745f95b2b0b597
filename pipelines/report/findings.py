"""A published claim, the evidence that its rule is given, and what the rule finds."""

import inspect
import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Annotated, Any

import pandas as pd
from pydantic import Field, create_model

from arc_diagnostics import Estimate, bootstrap_by_task, wilson
from arc_tasks.settings import Count, CountOrZero, Number
from pipelines.blocks import Block, Extensible, Factor
from pipelines.tables import Tables, plain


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
        """For one flag a task."""
        return wilson(flags, confidence=self.params.confidence)

    def by_task(self, statistic: Callable[..., Any], rows: pd.DataFrame, *columns: str) -> Estimate:
        """`statistic(tasks, *columns)`, with an interval from resampling whole tasks."""
        options = self.params.model_dump(include={"seed", "resamples", "confidence"})
        return bootstrap_by_task(statistic, rows.task, *(rows[column] for column in columns), **options)

    def paired_gain(self, rows: pd.DataFrame, first: str, second: str) -> Estimate:
        return self.by_task(lambda _, a, b: a.mean() - b.mean(), rows, first, second)


@dataclass(frozen=True)
class Finding:
    met: Any
    """Whether the rule is met; None if that can't be told; or a verdict of its own, in words."""
    n: int = 0
    measured: Mapping[str, Any] = field(default_factory=dict)
    """Figures by name, the headline first. An `Estimate` brings its interval."""


class NoRuns(Exception):
    """Leaves a claim inconclusive."""


def some(rows: Any) -> Any:
    if not len(rows):
        raise NoRuns
    return rows


@dataclass(frozen=True, eq=False)
class Claim:
    """Its texts are templates for `sections.fill`. In `intervals`, each figure stands for its interval."""

    statement: str
    find: Callable[..., Finding]
    """Its name is the claim's id. After the evidence, it takes the claim's thresholds in `params.yaml`."""
    published: str
    rule: str
    measured: str = ""  # by default, in the words of `published`
    intervals: str = ""

    @property
    def id(self) -> str:
        return self.find.__name__.upper()

    def block(self) -> type[Block]:
        _, *thresholds = inspect.signature(self.find).parameters.values()
        types = {"published": dict[str, int | float]} | {each.name: each.annotation for each in thresholds}
        fields: dict[str, Any] = {name: (kind, ...) for name, kind in types.items()}
        return create_model(self.id, __base__=Block, **fields)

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
        verdicts = {True: "reproduced", False: "not reproduced", None: "inconclusive"}
        return {
            "published": block.model_dump(mode="json")["published"],
            "measured": {name: plain(value) for name, value in values.items()} or None,
            "interval": intervals or None,
            "n": int(found.n),
            "verdict": verdicts.get(found.met, found.met),
        }


def claim(statement: str, **texts: Any) -> Callable[[Callable[..., Finding]], Claim]:
    return partial(Claim, statement, **texts)
