"""Joins the parts of `evaluation`: for each set, a submission and every solver's totals."""

from collections import defaultdict
from collections.abc import Iterator

import pandas as pd

import arc_tasks
from arc_diagnostics import wilson
from pipelines.frames import Parts, read_table
from pipelines.params.section import Section
from pipelines.tables import RESULTS, Row, read_rows, write_table


def main(params: Section, parts: Parts) -> None:
    submissions: dict[str, arc_tasks.Submission] = defaultdict(dict)  # a few ids are in both sets
    for part in parts["evaluation"]:
        split = read_rows("evaluation/runs", part)[0]["split"]
        submissions[split] |= arc_tasks.read_submission(RESULTS / "evaluation" / "attempts" / f"{part}.json")
    runs = read_table("evaluation/runs", parts["evaluation"])
    rows: list[Row] = []
    for split, attempts in submissions.items():
        arc_tasks.write_submission(RESULTS / "solvers" / f"ensemble-{split.replace('/', '-')}.json", attempts)
        rows += [{"split": split, **total} for total in totals(runs[runs.split == split])]
    write_table("solvers/totals", rows)


def totals(runs: pd.DataFrame) -> Iterator[Row]:
    """A solver alone is judged by its own vote, in the runs that the ensemble gave it."""
    for solver, prefix in (("ensemble", ""), ("search", "search_"), ("network", "network_")):
        solved, work = runs[f"{prefix}solved"], runs[f"{prefix}work"]
        share = wilson(solved)
        yield {
            "solver": solver,
            "tasks": len(runs),
            "tried": int((work > 0).sum()),
            "solved": int(solved.sum()),
            "low": share.low,
            "high": share.high,
            "first_attempt": int(runs[f"{prefix}first_attempt"].sum()),
            "expected": None if prefix else float(runs.chance.sum()),
            "work": float(work.mean()),
        }
