"""A section of the report, and the formatting of its numbers."""

import re
import string
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

from pipelines.report.findings import Evidence
from pipelines.tables import plain, read_json

UNDEFINED = "–"


@dataclass(frozen=True)
class Content:
    """Its texts are templates for `fill`, which may name any claim's figures, as in `{B1.train}`."""

    figure: Any
    method: str
    headline: str
    """The figure's title. A sentence is left out if it has an undefined figure."""
    findings: str = ""
    footnotes: Sequence[str] = ()
    """Paragraphs that are left out likewise."""


@dataclass(frozen=True)
class Section:
    title: str
    claims: tuple[str, ...]
    write: Callable[[Evidence], Content]

    @property
    def anchor(self) -> str:
        return anchor_of(self.title)


def section(title: str, *claims: str) -> Callable[[Callable[[Evidence], Content]], Section]:
    """Makes a function a section, which ends with a paragraph for each of these claims."""
    return partial(Section, title, claims)


def figures_of(claim: str) -> dict[str, Any]:
    """What the `claims` stage measured, as `fill` takes it."""
    found = read_json("claims.json")[claim]
    intervals = {f"{name}.interval": ends for name, ends in (found["interval"] or {}).items()}
    return {"n": found["n"], **(found["measured"] or {}), **intervals}


def side(claim: str, name: str, above: str, below: str, across: str) -> str:
    """The words for where a figure's interval lies against 0."""
    low, high = figures_of(claim).get(f"{name}.interval", (0, 0))
    return above if low > 0 else below if high < 0 else across


def anchor_of(heading: str) -> str:
    """The anchor that GitHub gives a heading."""
    return re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-")


def fill(template: str, figures: Mapping[str, Any]) -> str:
    """Like `str.format`, with a dash for an undefined figure, and these additions.

    `{name!i}` adds the interval in `figures["name.interval"]`, and `{name!c}` writes a share of the sample
    as a count: "3 of 28". The format `p`, as in `{name:+.1p}`, writes a share in percentage points.
    """
    pieces = []
    for text, name, form, conversion in string.Formatter().parse(template):
        pieces.append(text)
        if not name:
            continue
        if conversion == "c" and figures.get(name) is not None:
            n = figures[re.sub(r"\w+$", "n", name)]
            pieces.append(f"{round(figures[name] * n):,} of {n:,}")
        else:
            pieces.append(number(figures.get(name), form or ""))
        if conversion == "i" and (interval := figures.get(f"{name}.interval")):
            pieces.append(f" ({number(interval, form or '')})")
    return "".join(pieces)


def fill_whole(templates: Iterable[str], figures: Mapping[str, Any]) -> list[str]:
    """Only those that have no undefined figure."""
    return [text for each in templates if UNDEFINED not in (text := fill(each, figures))]


def fill_sentences(template: str, figures: Mapping[str, Any]) -> str:
    return " ".join(fill_whole(re.split(r"(?<=\.) ", template), figures))


def number(value: Any, form: str = "") -> str:
    if (value := plain(value)) is None:
        return UNDEFINED
    if isinstance(value, list):
        return " to ".join(number(end, form) for end in value)
    if isinstance(value, str):
        return value
    if form.endswith("p"):
        value, form = 100 * value, f"{form[:-1]}f"
    return re.sub(r"^-(?=[0.]+%?$)", "", format(value, form or ",g")).replace("-", "−")  # zero has no minus


def listed(values: Iterable[Any], form: str = "") -> str:
    """Such as "1, 2 and 3". Text is shown as code."""
    *others, last = [f"`{v}`" if isinstance(v, str) else number(v, form) for v in values] or ["none"]
    return f"{', '.join(others)} and {last}" if others else last


def table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join("| " + " | ".join(cell.replace("|", r"\|") for cell in line) + " |" for line in lines)
