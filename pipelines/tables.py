"""Writing the study's tables: small CSV files under `results/`, with one grain each."""

import csv
import io
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from arc_tasks import write_atomically

RESULTS = Path("results")
RUNS = Path("runs")
"""For all that git ignores: the run store, pictures and W&B's files."""

Row = Mapping[str, Any]


def table_path(name: str, part: str | None = None) -> Path:
    """A stage that runs in parts has a folder for each table, and a file in it for each part."""
    return RESULTS / (f"{name}/{part}.csv" if part else f"{name}.csv")


def write_table(
    name: str, rows: Sequence[Row], *, part: str | None = None, columns: Sequence[str] | None = None
) -> None:
    """Give the `columns` of a table that may have no rows. None is written as an empty cell."""
    text = io.StringIO()
    writer = csv.DictWriter(text, columns or list(rows[0]), lineterminator="\n")
    writer.writeheader()
    writer.writerows({column: _short(value) for column, value in row.items()} for row in rows)
    write_atomically(table_path(name, part), text.getvalue().encode())


def read_rows(name: str, part: str | None = None) -> list[dict[str, str]]:
    """A table's cells as they were written, for a stage that goes on from another's runs."""
    return list(csv.DictReader(table_path(name, part).read_text().splitlines()))


def _short(value: Any) -> Any:
    return f"{value:.7g}" if isinstance(value, float) else value
