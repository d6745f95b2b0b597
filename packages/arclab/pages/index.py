"""The index of a folder of pages. Each page carries its own entry, so pages may be added and deleted."""

import json
import math
import re
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from arc_tasks import Answer, file_name
from arc_tasks.errors import printable
from arclab.execution.method import Method
from arclab.execution.result import Result
from arclab.execution.store import key_of
from arclab.pages.rendering import render

_ENTRY = re.compile(rb'<script type="application/json" id="entry">(.*?)</script>')
_HEAD_BYTES = 100_000


@dataclass(frozen=True)
class Entry:
    task: str
    method: str
    settings: str
    """Those that aren't at their defaults."""
    status: str
    result: str
    confidence: float
    """The first attempt's weight."""
    weight_name: str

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
        )

    @property
    def folder(self) -> str:
        """Each method and choice of settings has its own."""
        suffix = f"-{key_of({'settings': self.settings})[:8]}" if self.settings else ""
        return file_name(self.method) + suffix


def index_page(folder: Path) -> bytes:
    """A file that is no page of ours is passed over."""
    entries = {}
    for path in folder.glob("*/*.html"):
        with suppress(OSError, ValueError, TypeError), path.open("rb") as file:
            if found := _ENTRY.search(file.read(_HEAD_BYTES)):
                entries[path.relative_to(folder).as_posix()] = Entry(**json.loads(found[1]))
    rows = sorted(entries.items(), key=lambda item: (item[1].task, item[1].method, item[1].settings))
    return render("index.html", rows=rows, methods=sorted({entry.method for entry in entries.values()}))
