"""Kaggle's submission file: `{task id: [{"attempt_1": grid, "attempt_2": grid}, ...]}`, in test order."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path

from arc_tasks.errors import InputError, describe, located, shorten
from arc_tasks.files import read_json, write_atomically
from arc_tasks.task import Attempts, Submission, grid_at


def read_submission(path: str | Path) -> Submission:
    """Read and check a submission. A malformed attempt is refused, not counted as wrong."""
    data = read_json(Path(path))
    if not isinstance(data, dict):
        raise InputError(f"{path}: the top level is {describe(data)}, not an object of attempts by task id")
    submission = {}
    for id, outputs in data.items():
        with located(f"{path}: task {shorten(id)}"):
            if not isinstance(outputs, list):
                raise InputError(f"the entry is {describe(outputs)}, not a list with attempts for each test")
            submission[id] = tuple(
                (grid_at(pair, "attempt_1", f"test[{i}]"), grid_at(pair, "attempt_2", f"test[{i}]"))
                for i, pair in enumerate(outputs)
            )
    return submission


def write_submission(path: str | Path, submission: Mapping[str, Sequence[Attempts]]) -> None:
    """Write a submission atomically."""
    write_atomically(path, f"{submission_text(submission)}\n".encode())


def submission_text(submission: Mapping[str, Sequence[Attempts]]) -> str:
    """Ids are sorted, so equal submissions are equal files."""
    data = {
        id: [{"attempt_1": first, "attempt_2": second} for first, second in outputs]
        for id, outputs in submission.items()
    }
    return json.dumps(data, sort_keys=True, separators=(",", ":"))
