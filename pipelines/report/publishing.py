"""The report's tables and figures, sent to W&B: one run for each stage, in that stage's group."""

import hashlib
from collections.abc import Mapping
from pathlib import Path

from arclab.tracking import Record, Tracker
from pipelines.frames import Tables
from pipelines.tables import RUNS


def publish(tables: Tables, figures: Mapping[Path, str]) -> None:
    for stage in dict.fromkeys(name.split("/")[0] for name in tables):
        own = {name.split("/")[1]: table for name, table in tables.items() if name.startswith(f"{stage}/")}
        pictures = {path.stem: path for path, its_stage in figures.items() if its_stage == stage}
        content = [
            *(table.to_csv().encode() for table in own.values()),
            *map(Path.read_bytes, pictures.values()),
        ]
        key = hashlib.sha256(b"\n".join(content)).hexdigest()
        Tracker(RUNS, group=stage).log(
            Record(key=key, name=f"{stage} results", tables=own, pictures=pictures)
        )
