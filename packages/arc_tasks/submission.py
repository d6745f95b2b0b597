"""Kaggle's submission file: `{task id: [{"attempt_1": grid, "attempt_2": grid}, ...]}`, in test order."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from arc_tasks.checks import MAX_EXAMPLES, Grid, any_list, by_id, parse_grid, plain
from arc_tasks.documents import documents, warn_of_skipped
from arc_tasks.errors import InputError, describe, located, shorten
from arc_tasks.files import write_atomically
from arc_tasks.parsing import parse_json
from arc_tasks.task import Attempts, Submission

NO_ATTEMPT: Grid = ()
"""Stands for an empty, null or absent attempt. It equals no answer."""
_KEYS = ("attempt_1", "attempt_2")


def read_submission(path: str | Path) -> Submission:
    """Read Kaggle's file, or the benchmarking harness's file for each task, alone or in a folder or a zip.

    An empty, null or absent attempt is read as `()`. Any other malformed attempt is refused, except as the
    harness's `answer`, which is whatever a model replied.
    """
    from arc_tasks.layouts import layout_of  # pydantic is slow to import

    submission: Submission = {}
    places: dict[str, Path] = {}
    skipped = []
    for file, content in documents(Path(path)):
        with located(file):
            layout = layout_of(data := parse_json(content))
            found = {file.stem: data} if layout == "submission" and isinstance(data, list) else data
            if file == Path(path):
                return parse_submission(found)
            if layout != "submission":
                skipped += [str(file)] if layout != "results" else []
                continue
            for id, outputs in parse_submission(found).items():
                if places.setdefault(id, file) != file:
                    raise InputError(f"task {shorten(id)} is also in {places[id]}; name one submission")
                submission[id] = outputs
    if not submission:
        raise InputError(f'{path}: has no file with "attempt_1" or "attempt_2"')
    warn_of_skipped(skipped, "attempts")
    return submission


def parse_submission(data: object) -> Submission:
    submission = {}
    for id, entry, place in by_id(data, "the top level", "attempts"):
        with located(place):
            submission[id] = parse_attempts(entry)
    return submission


def parse_attempts(entry: object) -> tuple[Attempts, ...]:
    """For each test, a pair of grids or an object with "attempt_1" and "attempt_2"."""
    entry = () if entry is None else any_list(entry, "the entry", "attempts for each test")
    pairs = [_pair(item, f"test[{i}]") for i, item in enumerate(entry)]
    stated = [_stated_index(pair) for pair in pairs]
    by_test: dict[int, Attempts] = {}
    for i, (pair, number) in enumerate(zip(pairs, stated, strict=True)):
        first, second = (_attempt(pair.get(key), f"test[{i}].{key}") for key in _KEYS)
        index = i if number is None else number
        if number is None and index in stated and not (first or second):
            continue  # an empty entry, in the place of a test that another entry answers
        if index in by_test:
            raise InputError(f"two entries are attempts at test[{index}]")
        by_test[index] = first, second
    return tuple(by_test.get(i, (NO_ATTEMPT, NO_ATTEMPT)) for i in range(max(by_test, default=-1) + 1))


def _pair(item: Any, place: str) -> Mapping[str, Any]:
    if (item := plain(item)) is None or item in ([], (), {}):
        return {}
    if isinstance(item, list | tuple) and len(item) == 2:
        return dict(zip(_KEYS, item, strict=True))
    if not isinstance(item, Mapping):
        raise InputError(f'{place} is {describe(item)}, not two grids or an object with the key "attempt_1"')
    if not any(key in item for key in _KEYS):
        raise InputError(f'{place} is missing the key "attempt_1"')
    return item


def _stated_index(pair: Mapping[str, Any]) -> int | None:
    """The harness leaves out a test at which every attempt failed, and numbers the others."""
    for key in _KEYS:
        match pair.get(key):
            case {"metadata": {"pair_index": int(index)}}:
                if not 0 <= index < MAX_EXAMPLES:
                    raise InputError(f"pair_index is {describe(index)}, not from 0 to {MAX_EXAMPLES - 1}")
                return index
    return None


def _attempt(data: Any, place: str) -> Grid:
    if isinstance(data, dict) and "answer" in data:
        reply = data["answer"]
        try:
            return parse_grid(
                parse_json(reply.encode(errors="replace")) if isinstance(reply, str) else reply, place
            )
        except InputError:
            return NO_ATTEMPT
    rows = [plain(row) for row in data] if isinstance(data, list | tuple) else plain(data)
    return NO_ATTEMPT if rows in (None, "", [], [[]], [()], {}) else parse_grid(rows, place)


def write_submission(path: str | Path, submission: Mapping[str, Any]) -> None:
    """Write a submission atomically. A test's attempts are a pair of grids, or an object as in the file."""
    write_atomically(path, f"{submission_text(submission)}\n".encode())


def submission_text(submission: Mapping[str, Any]) -> str:
    """Ids are sorted, so equal submissions are equal files."""
    data = {
        id: [{"attempt_1": first, "attempt_2": second} for first, second in outputs]
        for id, outputs in parse_submission(submission).items()
    }
    return json.dumps(data, sort_keys=True, separators=(",", ":"))
