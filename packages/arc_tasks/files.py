"""Reading JSON within the limits, writing without half-written files, and naming files after tasks."""

import hashlib
import os
import re
import uuid
from pathlib import Path
from typing import Any

from arc_tasks.errors import InputError, located
from arc_tasks.parsing import parse_json

MAX_BYTES = 256_000_000

_PLAIN_NAME = re.compile(r"[a-z0-9_][a-z0-9_.-]{0,99}(?<!\.)")
_WINDOWS_DEVICE = re.compile(r"(con|prn|aux|nul|com\d|lpt\d)(\..*)?")


def read_json(path: Path) -> Any:
    with located(path):
        return parse_json(read_bytes(path))


def read_bytes(path: Path) -> bytes:
    try:
        if path.stat().st_size <= MAX_BYTES:
            with path.open("rb") as file:
                # A pipe's size shows only once it is read.
                if len(content := file.read(MAX_BYTES + 1)) <= MAX_BYTES:
                    return content
    except OSError as error:
        raise InputError(f"cannot be read ({error.strerror})") from None
    raise InputError(f"the file is larger than the limit of {MAX_BYTES // 10**6} MB")


def write_atomically(path: str | Path, data: bytes) -> None:
    """Replace the file in one step, so that a kill or a full disk leaves the earlier one whole.

    Missing folders are made. A failure raises OSError.
    """
    target = Path(path).resolve()
    target.parent.mkdir(parents=True, exist_ok=True)
    draft = target.with_name(f".{uuid.uuid4().hex}.tmp")
    try:
        with draft.open("xb") as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)


def file_name(task_id: str) -> str:
    """A file stem that is safe on any system and is this id's alone, even where case is ignored.

    >>> file_name("0962bcdd")
    '0962bcdd'
    >>> file_name("../My puzzle")[:10]
    'My_puzzle+'
    """
    if _PLAIN_NAME.fullmatch(task_id) and not _WINDOWS_DEVICE.fullmatch(task_id):
        return task_id
    readable = "_".join(re.findall(r"[A-Za-z0-9]+", task_id))[:60] or "task"
    fingerprint = hashlib.sha256(task_id.encode(errors="surrogatepass")).hexdigest()[:20]
    # No plain name has a "+", so the two kinds never meet.
    return f"{readable}+{fingerprint}"
