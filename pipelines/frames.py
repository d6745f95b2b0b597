"""Reading the study's tables for analysis, and writing what is found in them."""

import json
import math
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from arc_tasks import write_atomically
from pipelines.tables import RESULTS, table_path

Tables = Mapping[str, pd.DataFrame]
Parts = Mapping[str, Sequence[str]]
"""Each stage's present parts, so that a file left by an earlier profile is not counted."""

TYPES = {
    **dict.fromkeys(("task", "other_task", "arm", "start"), str),  # ids such as 05269061 look like numbers
    **dict.fromkeys(("diverged", "solved", "holds", "scaled", "first_seed", "chosen"), bool),
}
RUN = ["task", "dimension", "scaled", "seed"]
"""The columns that name a run of the subspace stage."""


def read_tables(names: Iterable[str], parts: Parts) -> Tables:
    return {name: read_table(name, parts[name.split("/")[0]]) for name in names}


def read_table(name: str, parts: Sequence[str] = ()) -> pd.DataFrame:
    paths = [table_path(name, part) for part in parts] or [table_path(name)]
    frames = [pd.read_csv(path, dtype=TYPES) for path in paths]
    # The numbers of a part without rows have no type, and would take the others' away.
    return pd.concat([frame for frame in frames if len(frame)] or frames, ignore_index=True)


def training(rows: pd.DataFrame) -> pd.DataFrame:
    return rows[rows.split == "arc1/train"]


def evaluation(rows: pd.DataFrame) -> pd.DataFrame:
    return rows[rows.split == "arc1/eval"]


def with_doubt(runs: pd.DataFrame) -> pd.DataFrame:
    """Adds the vote's confidence as a predictor whose lower values are better, as the others' are."""
    return runs.assign(doubt=-runs.confidence)


def in_subspace(rows: pd.DataFrame) -> pd.DataFrame:
    return rows[rows.dimension.notna()]


def plain(figure: Any) -> Any:
    """As strict JSON holds it: null if it isn't finite, and without the digits that differ by machine."""
    figure = figure.item() if isinstance(figure, np.generic) else figure
    if isinstance(figure, float):
        return float(f"{figure:.6g}") if math.isfinite(figure) else None
    return figure


def write_json(name: str, content: Mapping[str, Any]) -> None:
    write_atomically(RESULTS / name, (json.dumps(content, indent=2, allow_nan=False) + "\n").encode())
