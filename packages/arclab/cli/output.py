"""The folder that a command writes to, with the lab whose store is inside it."""

import io
import json
import logging
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import typer

import arc_tasks
from arc_tasks import InputError
from arc_tasks.files import read_json
from arclab.cli.messages import FAILED, refusing, say, stopping_on_sigterm
from arclab.execution.lab import Lab
from arclab.execution.lease import Lease
from arclab.execution.store import remove_drafts
from arclab.execution.workers import Compute

STORE = ".runs"
"""Hidden, since folders of tasks are read recursively."""
FORMAT = 1
"""Of `results.json` and `comparison.json`."""


class OutputFolder:
    """Commands may share it, so each writes under a lock, and a draft found under the lock is dead."""

    def __init__(self, name: str) -> None:
        if not name:
            raise InputError("--out is empty; name a folder")
        self.path = Path(name)
        self.lock = Lease(self.path / STORE / "output.lease")

    @contextmanager
    def lab(self, **compute: Any) -> Iterator[Lab]:
        """Inside it, a full disk is one line, and SIGTERM is Ctrl-C."""
        with self._refusing_unwritable(), refusing():
            lab = Lab(self.path / STORE, Compute(**compute))
        try:
            with stopping_on_sigterm(), lab:
                yield lab
        except OSError as error:
            say(f"{self.path}: {error.strerror or error}; what is saved is kept, so run the command again")
            raise typer.Exit(FAILED) from None

    def prepare(self, *names: str) -> None:
        """Refuses a folder in which these files can't be written. Until this, nothing on disk is changed."""
        with self._refusing_unwritable():
            if self.path.exists() and not self.path.is_dir():
                raise InputError(f"--out {self.path}: is a file, not a folder")
            for name in (name for name in names if (self.path / name).is_dir()):
                raise InputError(f"--out {self.path}: its {name} is a folder")
            for place in (self.path, self.path / STORE):
                place.mkdir(parents=True, exist_ok=True)
                tempfile.TemporaryFile(dir=place).close()
            with self.lock:
                remove_drafts(self.path)

    def write(self, name: str, data: bytes) -> None:
        with self.lock:
            arc_tasks.write_atomically(self.path / name, data)

    def read_json(self, name: str, *, is_ours: bool = False) -> dict[str, Any]:
        """Empty if there is no such file. One that we would spoil by writing to it is refused."""
        data = (
            read_json(path)
            if (path := self.path / name).is_file()
            else {"arclab_format": FORMAT}
            if is_ours
            else {}
        )
        if not isinstance(data, dict) or (is_ours and data.get("arclab_format") != FORMAT):
            raise InputError(f"{path}: this release didn't write it; move it away, or use another --out")
        return data

    def write_json(self, name: str, data: dict[str, Any]) -> str:
        text = json.dumps({"arclab_format": FORMAT, **data}, default=repr)
        self.write(name, f"{text}\n".encode())
        return text

    def write_picture(self, name: str, draw: Callable[[], Any]) -> bool:
        """One that fails costs nothing else, and leaves no earlier one in its place."""
        try:
            (self.path / name).unlink(missing_ok=True)
            draw().savefig(picture := io.BytesIO(), format="png")
            self.write(name, picture.getvalue())
        except Exception as error:
            logging.getLogger("arclab").warning("a picture is left out: %r", error)
            return False
        return True

    @contextmanager
    def _refusing_unwritable(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise InputError(f"--out {self.path}: cannot be written ({error.strerror})") from None
