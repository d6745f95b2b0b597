"""A lock that needs no `flock`, which many shared file systems lack, or keep to one machine."""

import time
from contextlib import suppress
from pathlib import Path

from filelock import SoftFileLease, Timeout

SECONDS = 30.0
"""A lock that its holder hasn't renewed for so long is free. One of a dead process here is free at once."""


class Lease:
    """`with` waits for it. Its holder may take it again."""

    def __init__(self, path: Path) -> None:
        self._path, self._lock = path, SoftFileLease(path, lease_duration=SECONDS, thread_local=False)
        self._first_seen: dict[tuple[int, int], float] = {}

    @property
    def is_held(self) -> bool:
        return self._lock.is_locked

    def take(self) -> bool:
        """False if another has it."""
        try:
            self._lock.acquire(blocking=False)
        except Timeout:
            self._free_if_empty()
        else:
            return True
        return False

    def release(self) -> None:
        self._lock.release()

    def __enter__(self) -> None:
        while not self.take():
            time.sleep(0.05)

    def __exit__(self, *_: object) -> None:
        self.release()

    def _free_if_empty(self) -> None:
        """A kill between making the file and writing it leaves it empty, and filelock never frees that."""
        with suppress(FileNotFoundError):
            found, now = self._path.stat(), time.monotonic()
            since = (
                now if found.st_size else self._first_seen.setdefault((found.st_ino, found.st_mtime_ns), now)
            )
            if now - since >= SECONDS:
                self._path.unlink()
