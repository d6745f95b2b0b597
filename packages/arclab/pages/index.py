"""What joins a folder's pages. Each page carries its own entry, so pages may be added and deleted."""

import json
import math
import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any, Self

from arc_tasks import Answer, file_name
from arc_tasks.errors import printable
from arclab.execution.method import Method
from arclab.execution.result import Result
from arclab.execution.store import key_of
from arclab.pages.rendering import render

_ENTRY = re.compile(rb'<script type="application/json" id="entry">(.*?)</script>')
_OTHERS = re.compile(rb'(?<=<span id="others">).*?(?=</span></nav>)')
_HEAD_LINES = 6
SIDE_BY_SIDE = "side-by-side"


@dataclass(frozen=True)
class Entry:
    task: str
    method: str
    settings: str
    """Those that aren't at their defaults."""
    status: str
    result: str
    confidence: float
    """The first attempt's weight, multiplied over the test inputs unless they are answered as one."""
    weight_name: str
    tests: Sequence[Mapping[str, Any]] = ()
    """Each one's `input`, its `truth` or None, and its `attempts` with their weights."""

    @classmethod
    def of(cls, method: Method, result: Result, answer: Answer | None) -> Self:
        """`method` is as it was asked for, before the machine settled its back end."""
        prediction = result.prediction
        changes = method.changes() | ({"seeds": len(result.runs)} if len(result.runs) > 1 else {})
        columns = prediction.candidates[:1] if prediction.joint else prediction.candidates
        return cls(
            task=printable(result.task.id),
            method=method.name(),
            settings=printable(" ".join(f"{name}={value}" for name, value in changes.items())),
            status=result.status,
            result="unknown" if answer is None else "solved" if prediction.solves(answer) else "not solved",
            confidence=math.prod(ranked[0].weight for ranked in columns),
            weight_name=method.weight_name,
            tests=[
                {
                    "input": given,
                    "truth": answer and answer[n],
                    "attempts": [
                        (each.grid, each.weight)
                        for each in prediction.candidates[n][:2]
                        if prediction.support
                    ],
                }
                for n, given in enumerate(result.task.test_inputs)
            ],
        )

    @property
    def folder(self) -> str:
        """Each method and choice of settings has its own."""
        suffix = f"-{key_of({'settings': self.settings})[:8]}" if self.settings else ""
        return file_name(self.method) + suffix


def entries_in(folder: Path) -> dict[str, Entry]:
    """By their pages' paths, in order of task and method. A file that is no page of ours is passed over."""
    entries = {}
    for path in folder.glob("*/*.html"):
        with suppress(OSError, ValueError, TypeError), path.open("rb") as file:
            if found := _ENTRY.search(b"".join(islice(file, _HEAD_LINES))):
                entries[path.relative_to(folder).as_posix()] = Entry(**json.loads(found[1]))
    return dict(sorted(entries.items(), key=lambda item: (item[1].task, item[1].method, item[1].settings)))


def joining_pages(folder: Path, tasks: Collection[str]) -> Iterator[tuple[str, bytes]]:
    """The index; and for each of these ids that has several pages, those with links, and side by side."""
    entries = entries_in(folder)
    yield (
        "index.html",
        render(
            "index.html",
            rows=list(entries.items()),
            methods=sorted({entry.method for entry in entries.values()}),
        ),
    )
    for name in (f"{file_name(id)}.html" for id in tasks):
        if len(pages := {path: entry for path, entry in entries.items() if path.endswith(f"/{name}")}) > 1:
            yield (both := f"{SIDE_BY_SIDE}/{name}"), render("side_by_side.html", pages=pages)
            for path in pages:
                links = render("others.html", pages=pages, own=path, both=both).replace(b"\n", b" ")
                yield path, links.join(_OTHERS.split((folder / path).read_bytes(), maxsplit=1))
