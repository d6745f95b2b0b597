"""`results/scores.json`: the percentage of its tasks that each solver solves, as metrics for DVC."""

from collections.abc import Iterator
from contextlib import suppress

import pandas as pd

from pipelines.tables import Tables, plain, table_path, training, write_json

_BY_EFFORT = {
    "conditioned": "conditioned/check",
    "search": "search/efforts",
    "ensemble": "ensemble_check/efforts",
}


def write_scores(tables: Tables) -> None:
    """From the tables that there are, so that an experiment with a single stage has its score too."""
    if scores := {f"{name}%": plain(round(100 * share, 1)) for name, share in _shares(tables)}:
        write_json("scores.json", scores)


def _shares(tables: Tables) -> Iterator[tuple[str, float]]:
    with suppress(FileNotFoundError):
        yield "compressarc", training(tables["baseline/runs"]).solved.mean()
    for solver, name in _BY_EFFORT.items():
        with suppress(FileNotFoundError):
            rows = pd.read_csv(table_path(name))
            checked = rows[rows.set == "arc1/check"] if "set" in rows else rows
            for row in checked.nlargest(1, "work").itertuples():
                yield solver, row.solved / row.tasks
    with suppress(FileNotFoundError):
        for row in pd.read_csv(table_path("solvers/totals")).query("solver == 'ensemble'").itertuples():
            yield row.split.replace("/", "_"), row.solved / row.tasks
