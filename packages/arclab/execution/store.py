"""The run store: a folder for each run, of records that are whole or absent. Reading one runs no code."""

import hashlib
import json
import logging
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy
from safetensors import SafetensorError

from arc_tasks import InputError, write_atomically
from arclab.execution.lease import Lease

FORMAT = 1

Arrays = Mapping[str, np.ndarray]

_DRAFT = re.compile(r"\.[0-9a-f]{32}\.tmp")
_log = logging.getLogger("arclab")


def key_of(description: Mapping[str, object]) -> str:
    """The name of a run's folder, from all that decides the run."""
    return hashlib.sha256(json.dumps(description, sort_keys=True, default=repr).encode()).hexdigest()[:32]


def json_array(value: object) -> np.ndarray:
    text = json.dumps(value, separators=(",", ":"), default=lambda array: array.tolist())
    return np.frombuffer(text.encode(), dtype=np.uint8)


def from_json_array(array: np.ndarray) -> Any:
    return json.loads(array.tobytes())


class Store:
    """Opening a store writes nothing. One of a later format is refused."""

    def __init__(self, folder: str | Path) -> None:
        self.folder = Path(folder).absolute()
        self._marker = self.folder / "format"
        _refuse_later(self._marked_format() or FORMAT, self.folder)

    def create(self) -> None:
        if self._marked_format() is None:
            write_atomically(self._marker, b"%d\n" % FORMAT)

    def run(self, key: str) -> "RunFolder":
        return RunFolder(self.folder / key)

    def runs(self) -> list["RunFolder"]:
        return [RunFolder(path) for path in sorted(self.folder.glob("[0-9a-f]" * 32)) if path.is_dir()]

    def _marked_format(self) -> int | None:
        try:
            return int(self._marker.read_bytes())
        except (FileNotFoundError, NotADirectoryError, ValueError):
            return None


class RunFolder:
    """One run's records, each a set of named arrays. Anyone may read them; writing needs the lock."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._lock = Lease(path / "lease")
        self._has_waited = False

    @contextmanager
    def locked(self) -> Iterator[bool]:
        """Gives False if another command has the lock."""
        self.path.mkdir(parents=True, exist_ok=True)
        if not self._lock.take():
            if not self._has_waited:
                _log.warning("%s is held by another command, or by one that died just now", self.path)
            self._has_waited = True
            yield False
            return
        try:
            remove_drafts(self.path)
            yield True
        finally:
            self._lock.release()

    def about(self) -> dict[str, Any]:
        """The run's task, method and cost so far, for people. No answer depends on it. It may be empty."""
        try:
            return json.loads((self.path / "about.json").read_bytes())
        except (OSError, ValueError):
            return {}

    def write_about(self, about: Mapping[str, Any]) -> None:
        write_atomically(
            self.path / "about.json", json.dumps({"format": FORMAT, **about}, default=repr).encode()
        )

    def latest(self, kind: str, at_most: int) -> tuple[int, Arrays | None]:
        """The whole record `kind-n` with the largest n, or 0 and None."""
        for n in reversed(self.numbers(kind)):
            if n <= at_most and (record := self.read(f"{kind}-{n}")) is not None:
                return n, record
        return 0, None

    def numbers(self, kind: str) -> list[int]:
        """Each n that has a record `kind-n`, in rising order."""
        suffixes = (path.stem.removeprefix(f"{kind}-") for path in self.path.glob(f"{kind}-*.safetensors"))
        return sorted(int(suffix) for suffix in suffixes if suffix.isdecimal())

    def write(self, name: str, arrays: Arrays) -> None:
        # safetensors takes an array's memory as it lies, whatever its strides.
        record = {label: np.asarray(array, order="C") for label, array in arrays.items()}
        record[".format"] = np.array(FORMAT)
        record[".checksum"] = self._checksum(name, record)
        write_atomically(self._path(name), safetensors.numpy.save(record))

    def read(self, name: str) -> Arrays | None:
        """None if the record is absent or damaged. Under the lock, a damaged one is reported and removed."""
        try:
            record = safetensors.numpy.load(self._path(name).read_bytes())
            checksum = record.pop(".checksum")
            intact = np.array_equal(checksum, self._checksum(name, record))
        except FileNotFoundError:
            return None
        except (SafetensorError, KeyError, ValueError):
            intact = False
        if intact:
            _refuse_later(int(record.pop(".format")), self._path(name))
            return record
        if self._lock.is_held:
            _log.warning("%s is damaged, so it is computed again", self._path(name))
            self.remove(name)
        return None

    def expect(self, name: str) -> Arrays:
        if (arrays := self.read(name)) is None:
            raise OSError(f"{self.path}: the record {name} was lost just after it was checked; run again")
        return arrays

    def remove(self, name: str) -> None:
        self._path(name).unlink(missing_ok=True)

    def _path(self, name: str) -> Path:
        return self.path / f"{name}.safetensors"

    def _checksum(self, name: str, record: Arrays) -> np.ndarray:
        """It covers the record's place too, so that one run's file can't pass for another's."""
        digest = hashlib.sha256(f"{self.path.name}/{name}".encode())
        for label, array in sorted(record.items()):
            digest.update(f"\n{label} {array.dtype.str} {list(array.shape)}\n".encode())
            digest.update(array.reshape(-1).view(np.uint8).data)
        return np.frombuffer(digest.digest(), dtype=np.uint8)


def remove_drafts(folder: Path) -> None:
    """Removes what `write_atomically` leaves when it is killed. No other process may be writing there."""
    for path in folder.glob(".*.tmp"):
        if _DRAFT.fullmatch(path.name):
            path.unlink(missing_ok=True)


def _refuse_later(version: int, place: Path) -> None:
    if version > FORMAT:
        raise InputError(
            f"{place}: this run store has format {version}, and this release reads format {FORMAT}; "
            "upgrade arclab, or use another folder"
        )
