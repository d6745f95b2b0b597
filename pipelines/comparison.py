"""Sets one folder of results against another: which figures are equal, within their intervals, or moved."""

import json
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path
from typing import Any

import pandas as pd

from arc_tasks import InputError
from pipelines.tables import FORMAT, Row, plain

TOTALS = {
    "conditioned/check": ["steps"],
    "ablation/arms": ["arm"],
    "search/efforts": ["set", "effort"],
    "ensemble_fit/arms": ["arm"],
    "ensemble_check/efforts": ["effort"],
    "solvers/totals": ["split", "solver"],
}
"""The tables that hold the solvers' figures, with the columns that name a row."""

Name = tuple[str, str]
"""A claim's id or a table's name, and the figure's name there."""


@dataclass(frozen=True)
class Figure:
    value: Any = None
    interval: Any = None

    def admits(self, value: Any) -> bool:
        low, high = self.interval or (None, None)
        return None not in (low, value, high) and low <= value <= high


def compare(old: Path, new: Path, sources: Collection[str] | None = None) -> str:
    """As Markdown. `sources` are the claims and tables whose figures count; by default all do."""
    for folder in (old, new):
        if not (marker := folder / "format").is_file() or marker.read_text().strip() != str(FORMAT):
            raise InputError(f"{folder} holds no results of the study in format {FORMAT}")
    before, after = dict(_figures(old)), dict(_figures(new))
    names = [name for name in before | after if sources is None or name[0] in sources]
    equal, within, moved = list[Name](), list[Any](), list[Any]()
    for name in names:
        was, now = before.get(name, Figure()), after.get(name, Figure()).value
        if was.value == now:
            equal.append(name)
        else:
            interval = " to ".join(map(_text, was.interval or [None]))
            row = {"figure": " ".join(name), "before": _text(was.value), "its interval": interval}
            (within if was.admits(now) else moved).append(row | {"now": _text(now)})
    counts = f"{len(equal)} equal, {len(within)} within their intervals, {len(moved)} moved"
    parts = [f"Figures: {counts}."]
    for title, rows in (("Moved", moved), ("Within their intervals", within)):
        if rows:
            parts += [f"### {title}", pd.DataFrame(rows).to_markdown(index=False, disable_numparse=True)]
    if equal:
        parts += ["### Equal", ", ".join(_briefly(equal, names))]
    return "\n\n".join(parts)


def _figures(folder: Path) -> Iterator[tuple[Name, Figure]]:
    claims = json.loads(path.read_bytes()) if (path := folder / "claims.json").exists() else {}
    for id, claim in claims.items():
        yield (id, "verdict"), Figure(claim["verdict"])
        for name, value in (claim["measured"] or {}).items():
            yield (id, name), Figure(value, (claim["interval"] or {}).get(name))
    for table, keys in TOTALS.items():
        if (path := folder / f"{table}.csv").exists():
            for row in pd.read_csv(path).to_dict("records"):
                label = " ".join(_text(row[key]) for key in keys)
                yield from (((table, f"{label} {name}"), figure) for name, figure in _totals(row))


def _totals(row: Row) -> Iterator[tuple[str, Figure]]:
    """In a table of arms, the interval is that of the difference from the first arm."""
    share, interval = plain(row["solved"] / row["tasks"]), [plain(row["low"]), plain(row["high"])]
    yield "solved", Figure(share, None if "difference" in row else interval)
    if (difference := plain(row.get("difference"))) is not None:
        yield "difference", Figure(difference, interval)


def _briefly(equal: list[Name], names: list[Name]) -> Iterator[str]:
    for source, group in groupby(equal, key=lambda name: name[0]):
        own = [figure for _, figure in group]
        is_whole = len(own) == sum(name[0] == source for name in names)
        yield f"{source} ({f'all {len(own)}' if is_whole else ', '.join(own)})"


def _text(value: Any) -> str:
    return "none" if value is None else f"{value:g}" if isinstance(value, float) else str(value)
