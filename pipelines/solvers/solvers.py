"""Joins the parts of `evaluation` into a submission for each set, and gives each solver's totals."""

from collections import defaultdict
from collections.abc import Iterator

import pandas as pd

import arc_tasks
from arc_diagnostics import wilson
from pipelines.study import Study
from pipelines.tables import RESULTS, Row, read_rows, write_table


def main(study: Study) -> None:
    submissions: dict[str, arc_tasks.Submission] = defaultdict(dict)  # a few ids are in both sets
    for part in study.parts("evaluation"):
        split = read_rows("evaluation/runs", part)[0]["split"]
        submissions[split] |= arc_tasks.read_submission(RESULTS / "evaluation" / "attempts" / f"{part}.json")
    runs = pd.concat(study.evidence()[f"{stage}/runs"] for stage in ("evaluation", "conceptarc"))
    for stale in RESULTS.glob("solvers/*.json"):
        stale.unlink()
    for split, attempts in submissions.items():
        arc_tasks.write_submission(RESULTS / "solvers" / f"ensemble-{split.replace('/', '-')}.json", attempts)
    write_table("solvers/totals", [row for split in runs.split.unique() for row in totals(runs, split)])


def totals(runs: pd.DataFrame, split: str) -> Iterator[Row]:
    """A solver alone is judged by its own vote, in the runs that the ensemble gave it."""
    runs = runs[runs.split == split]
    for solver, prefix in (("ensemble", ""), ("search", "search_"), ("network", "network_")):
        solved, work = runs[f"{prefix}solved"], runs[f"{prefix}work"]
        share = wilson(solved)
        yield {
            "split": split,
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
