"""What a section of the report is made from, what it is, and how figures get into its words."""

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
        """Fills in a claim's figures. `{name!i:.0%}` is one with its interval, and `{n}` is the claim's n."""
        found = self.claims[claim]
        return fill(template, {"n": found["n"], **(found["measured"] or {})}, found["interval"] or {})


@dataclass(frozen=True)
class Section:
    title: str
    claims: tuple[str, ...]
    stage: str
    method: str
    figure: Figure
    findings: str

    @property
    def anchor(self) -> str:
        return anchor_of(self.title)


def anchor_of(heading: str) -> str:
    """As GitHub makes it."""
    return re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-")


def fill(template: str, figures: Mapping[str, Any], intervals: Mapping[str, Any] | None = None) -> str:
    """A figure that the runs can't define is a dash."""
    pieces = []
    for words, name, form, conversion in string.Formatter().parse(template):
        pieces.append(words)
        if name:
            pieces.append(number(figures.get(name), form or ""))
            if conversion and (interval := (intervals or {}).get(name)):
                pieces.append(f" ({span(interval, form or '')})")
    return "".join(pieces)


def number(value: Any, form: str = "") -> str:
    if (value := plain(value)) is None:
        return UNDEFINED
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
