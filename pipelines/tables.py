"""Writing and reading what is under `results/`: small CSV tables with one grain each, JSON and pictures."""

import csv
import io
import json
import math
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from arc_tasks import InputError, write_atomically

RESULTS = Path("results")
FORMAT = 1
"""The version of the tables' columns and of the JSON files."""
TYPES = {
    **dict.fromkeys(("task", "other_task", "arm", "start"), str),  # ids such as 05269061 look like numbers
    **dict.fromkeys(("diverged", "solved", "holds", "scaled", "chosen"), bool),
}

RUN = ["task", "dimension", "scaled", "seed"]
"""The columns that name a run of the subspace stage."""

Row = Mapping[str, Any]


class NoRuns(FileNotFoundError):
    """There is nothing to measure yet."""


class Tables(dict[str, pd.DataFrame]):
    """Reads a table, such as `baseline/runs`, when it is first asked for. A part may have yet to run."""

    def __init__(self, parts: Callable[[str], Sequence[str]]) -> None:
        self._parts = parts

    def __missing__(self, name: str) -> pd.DataFrame:
        paths = [table_path(name, part) for part in self._parts(name.split("/")[-2])] or [table_path(name)]
        if not (frames := [pd.read_csv(path, dtype=TYPES) for path in paths if path.exists()]):
            raise NoRuns(f"{paths[0]} is missing: run its stage first")
        # The numbers of a part without rows have no type, and would take the others' away.
        self[name] = pd.concat([frame for frame in frames if len(frame)] or frames, ignore_index=True)
        return self[name]


def training(rows: pd.DataFrame) -> pd.DataFrame:
    return rows[rows.split == "arc1/train"]


def evaluation(rows: pd.DataFrame) -> pd.DataFrame:
    return rows[rows.split == "arc1/eval"]


def in_subspace(rows: pd.DataFrame) -> pd.DataFrame:
    return rows[rows.dimension.notna()]


def mark_results() -> None:
    """Refuses results of another format, so that a stage neither misreads them nor mixes its own in."""
    if not (marker := RESULTS / "format").exists():
        write_atomically(marker, b"%d\n" % FORMAT)
    elif (found := marker.read_text().strip()) != str(FORMAT):
        raise InputError(f"{marker}: the format is {found!r}, and this release reads format {FORMAT}")


def table_path(name: str, part: str = "") -> Path:
    """A stage that runs in parts has a folder for each table, and a file in it for each part."""
    return RESULTS / (f"{name}/{part}.csv" if part else f"{name}.csv")


def write_table(name: str, rows: Sequence[Row], *, part: str = "", columns: Sequence[str] = ()) -> None:
    """The `columns` are by default those of the first row. None is written as an empty cell."""
    text = io.StringIO()
    writer = csv.DictWriter(text, columns or list(rows[0]), lineterminator="\n")
    writer.writeheader()
    writer.writerows({column: _short(row.get(column)) for column in writer.fieldnames} for row in rows)
    write_atomically(table_path(name, part), text.getvalue().encode())


def read_rows(name: str, part: str = "") -> list[dict[str, str]]:
    """A table's cells as they were written, for a stage that goes on from another's runs."""
    return list(csv.DictReader(table_path(name, part).read_text().splitlines()))


def _short(value: Any) -> Any:
    return f"{value:.7g}" if isinstance(value, float) else value


def plain(figure: Any) -> Any:
    """As strict JSON holds it: null if it isn't finite, and without the digits that differ by machine."""
    figure = figure.item() if isinstance(figure, np.generic) else figure
    if isinstance(figure, float):
        return float(f"{figure:.6g}") if math.isfinite(figure) else None
    return figure


def write_json(name: str, content: Mapping[str, Any]) -> None:
    write_atomically(RESULTS / name, (json.dumps(content, indent=2, allow_nan=False) + "\n").encode())


def read_json(name: str) -> Any:
    return json.loads((RESULTS / name).read_bytes())


def write_picture(path: Path, figure: Any, **options: Any) -> None:
    figure.savefig(png := io.BytesIO(), format="png", **options)
    write_atomically(path, png.getvalue())
