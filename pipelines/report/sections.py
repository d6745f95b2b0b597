"""A section of the report, the evidence that it is written from, and the formatting of its numbers."""

import re
import string
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from matplotlib.figure import Figure

from pipelines.frames import Tables, plain
from pipelines.params.claims import ClaimsParams

UNDEFINED = "–"


@dataclass(frozen=True)
class Evidence:
    tables: Tables
    claims: Mapping[str, Any]
    calibration: Mapping[str, Any]
    params: ClaimsParams

    def measured(self, claim: str, template: str) -> str:
        """`fill` with a claim's measured figures and intervals. `{n}` is the claim's sample size."""
        return fill(template, self._figures(claim), self.claims[claim]["interval"] or {})

    def if_measured(self, claim: str, template: str) -> str:
        """As `measured`, but empty if any figure in the template is undefined."""
        names = (name for _, name, _, _ in string.Formatter().parse(template) if name)
        defined = self.claims[claim]["measured"] and None not in map(self._figures(claim).get, names)
        return self.measured(claim, template) if defined else ""

    def _figures(self, claim: str) -> dict[str, Any]:
        return {"n": self.claims[claim]["n"], **(self.claims[claim]["measured"] or {})}


@dataclass(frozen=True)
class Section:
    title: str
    claims: tuple[str, ...]
    stage: str
    method: str
    figure: Figure
    headline: str
    """The figure's title: its finding, in numbers taken from the results."""
    findings: str

    @property
    def anchor(self) -> str:
        return anchor_of(self.title)


def anchor_of(heading: str) -> str:
    """The anchor that GitHub gives a heading."""
    return re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-")


def fill(template: str, figures: Mapping[str, Any], intervals: Mapping[str, Any] | None = None) -> str:
    """Like `str.format`, with a dash for an undefined figure, and these additions.

    `{name!i}` adds the figure's interval, and `{name!c}` writes a share of `n` as a count: "3 of 28".
    The format `p`, as in `{name:+.1p}`, writes a difference of two shares in percentage points.
    """
    pieces = []
    for words, name, form, conversion in string.Formatter().parse(template):
        pieces.append(words)
        if not name:
            continue
        value = figures.get(name)
        if conversion == "c" and value is not None:
            pieces.append(f"{round(value * figures['n']):,} of {figures['n']:,}")
        else:
            pieces.append(number(value, form or ""))
        if conversion == "i" and (interval := (intervals or {}).get(name)):
            pieces.append(f" ({span(interval, form or '')})")
    return "".join(pieces)


def headline(*sentences: str) -> str:
    """Joins the findings that could be measured."""
    return " ".join(filter(None, sentences)) or "Too few runs for a finding."


def number(value: Any, form: str = "") -> str:
    if (value := plain(value)) is None:
        return UNDEFINED
    if isinstance(value, str):
        return value
    if form.endswith("p"):
        value, form = 100 * value, f"{form[:-1]}f"
    return format(value, form or ",g").replace("-", "−")


def span(interval: Sequence[float], form: str) -> str:
    return " to ".join(number(end, form) for end in interval)


def listed(values: Iterable[Any], form: str = "") -> str:
    """Such as "1, 2 and 3". Text is shown as code."""
    *others, last = [f"`{v}`" if isinstance(v, str) else number(v, form) for v in values] or ["none"]
    return f"{', '.join(others)} and {last}" if others else last


def table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join("| " + " | ".join(cell.replace("|", r"\|") for cell in line) + " |" for line in lines)
