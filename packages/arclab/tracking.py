"""Runs in Weights & Biases: offline, unless the user has asked for uploads.

One thread makes every call to W&B, in order, so that a slow server holds up no training.
"""

import hashlib
import json
import logging
import netrc
import os
import secrets
import subprocess
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import numpy as np

from arc_tasks import write_atomically

__all__ = ["Record", "TrackedRun", "Tracker"]

STEP = "trainer/global_step"
"""The name under which Lightning's logger gives a step, counted from 0."""
FORMAT = 1
"""Of a receipt, which says under what id a run was logged, and how far."""

_PATIENCE = {"init_timeout": 20.0, "finish_timeout": 120.0, "finish_timeout_raises": True}
"""In seconds, unless the user has set them. By default W&B waits without end for an upload."""
_OFFLINE_START = 90.0
"""W&B's default. Offline, a slow start means a busy machine and not a lost network."""
_OFFLINE = ("offline", "dryrun")
_log = logging.getLogger(__name__)
_thread = ThreadPoolExecutor(1, "wandb")


@dataclass(frozen=True, kw_only=True)
class Record:
    """What is logged of a run that is over. Records with the same `key` are the same run."""

    key: str
    name: str
    config: Mapping[str, Any] = field(default_factory=dict)
    curves: Mapping[str, Sequence[float] | np.ndarray] = field(default_factory=dict)
    """Each has a value for every step."""
    summary: Mapping[str, Any] = field(default_factory=dict)
    pictures: Mapping[str, Path] = field(default_factory=dict)
    tables: Mapping[str, Any] = field(default_factory=dict)
    """pandas data frames."""


class Tracker:
    """Logs runs of one group under `folder`. With `upload`, and a key, they also go to W&B's server.

    If W&B's server fails, it warns and goes on offline. On any other failure it warns and logs no more.
    """

    def __init__(self, folder: Path, *, group: str, upload: bool = False) -> None:
        self.folder, self.group, self.upload = folder.absolute(), group, upload
        self.enabled = os.environ.get("WANDB_MODE") != "disabled"

    def __reduce__(self) -> tuple[Any, ...]:
        """A worker keeps one copy, which remembers a failure from one run to the next."""
        return _copy_of, (self.folder, self.group, self.upload)

    def log(self, record: Record) -> None:
        """Does nothing if any tracker has logged this run under the folder."""
        run = TrackedRun(self, record.name, record.config, key=record.key, kind="results")
        if not run.has_ended:
            for step, values in enumerate(zip(*record.curves.values(), strict=False)):
                run.log({**dict(zip(record.curves, values, strict=True)), STEP: step})
            run.finish(record.summary, {**record.pictures, **record.tables})
            self.wait()

    def wait(self) -> None:
        """Until all that was logged in this process has been handed to W&B."""
        _thread.submit(int).result()

    @contextmanager
    def guard(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            if self.enabled:
                _log.warning("W&B failed, so no more of %s is logged: %r", self.group, error)
            self.enabled = False

    def go_offline(self, error: Exception) -> None:
        if self.upload:
            message = "W&B failed online, so the rest of %s is kept for `wandb sync --include-online %s`: %r"
            _log.warning(message, self.group, self.folder / "wandb" / "*run-*", error)
        self.upload = False


@cache
def _copy_of(folder: Path, group: str, upload: bool) -> Tracker:
    return Tracker(folder, group=group, upload=upload)


class TrackedRun:
    """It starts at its first use, so until then it can be sent to another process.

    Under a `key` that was logged before, it is that run again, and goes on from its `steps`. With `anew` it
    takes the key over. A `trial` is the run that a sweep's agent has asked for, if one has.
    """

    def __init__(
        self,
        tracker: Tracker,
        name: str,
        config: Mapping[str, Any],
        *,
        key: str | None = None,
        kind: str = "train",
        anew: bool = False,
        trial: bool = False,
    ) -> None:
        self.tracker, self.name, self._config, self._kind = tracker, name, dict(config), kind
        self._is_trial = trial and "WANDB_SWEEP_ID" in os.environ
        self._receipt = None
        if key and not self._is_trial:
            self._receipt = tracker.folder / "wandb" / "receipts" / hashlib.sha256(key.encode()).hexdigest()
        self.id, self.steps, self.has_ended = _new_id(), 0, False
        if self._receipt and not anew:
            with suppress(OSError, ValueError, KeyError, TypeError):
                if (receipt := json.loads(self._receipt.read_bytes()))["format"] == FORMAT:
                    self.id, self.steps, self.has_ended = receipt["id"], receipt["steps"], receipt["ended"]
        self._closed_at, self.is_open = self.steps, False
        self._run: Any = None

    def configure(self, config: Mapping[str, Any]) -> None:
        self._send(lambda run: run.config.update(dict(config), allow_val_change=True))

    def log(self, row: Mapping[str, Any]) -> None:
        """The row has its `STEP`, which is W&B's step too: offline, a resumed run would count from 0."""
        if (step := int(row[STEP])) >= self._closed_at:
            self._send(lambda run: run.log(dict(row), step=step))
            self.steps, self.has_ended = max(self.steps, step + 1), False

    def finish(self, summary: Mapping[str, Any], media: Mapping[str, Any], *, ended: bool = True) -> None:
        """`media` are paths of pictures, and tables: data frames, or rows that may hold such paths."""
        step = max(self.steps - 1, self._closed_at)
        self._send(lambda run: run.summary.update(dict(summary)))
        if media:
            self._send(lambda run: run.log({name: _medium(each) for name, each in media.items()}, step=step))
        self.has_ended = ended
        self.close()

    def close(self, *, failed: bool = False) -> None:
        """Only now do its steps count as logged, since a process that is killed loses W&B's buffer."""
        if self.is_open:
            self._closed_at, self.is_open = self.steps, False
            _thread.submit(self._close, self.steps, self.has_ended, failed)

    def _send(self, action: Callable[[Any], object]) -> None:
        def act() -> None:
            with self.tracker.guard(), self._offline_on_failure():
                if self._run and self.tracker.enabled:
                    action(self._run)

        with self.tracker.guard():
            if self.tracker.enabled and not self.is_open:
                import wandb  # noqa: F401  (not in the thread, since two threads' imports can meet half way)

                self.is_open = True
                _thread.submit(self._open, self._config | _origin(), self.steps)
            if self.tracker.enabled:
                _thread.submit(act)

    def _open(self, config: dict[str, Any], steps: int) -> None:
        with self.tracker.guard():
            if self.tracker.enabled and (settings := _settings()).mode != "disabled":
                self._run = self._start(settings, config)
                self._write_receipt(steps, False)
                self._run.define_metric("*", step_metric=STEP)

    def _start(self, settings: Any, config: dict[str, Any]) -> Any:
        import wandb

        def start() -> Any:
            self.tracker.folder.mkdir(parents=True, exist_ok=True)
            with nullcontext() if self._is_trial else _apart_from_the_parent_run():
                return wandb.init(
                    dir=self.tracker.folder,
                    id=None if self._is_trial else self.id,
                    resume="allow",
                    group=self.tracker.group,
                    job_type=self._kind,
                    name=self.name,
                    config=config,
                    reinit="create_new",
                    settings=settings,
                )

        if settings.mode not in _OFFLINE and self.tracker.upload:
            with self._offline_on_failure():
                return start()
            self.id, self._is_trial = _new_id(), False  # W&B holds on to the id that failed
        settings.mode, settings.init_timeout = "offline", _OFFLINE_START
        return start()

    def _close(self, steps: int, ended: bool, failed: bool) -> None:
        with self.tracker.guard():
            if self._run:
                with self._offline_on_failure():
                    self._run.finish(exit_code=int(failed))
                self._write_receipt(steps, ended)
        self._run = None

    @contextmanager
    def _offline_on_failure(self) -> Iterator[None]:
        """What the server lacks of a run is in its file, for `wandb sync`."""
        import wandb

        try:
            yield
        except (wandb.errors.CommError, TimeoutError) as error:
            if self._run and self._run.offline:
                raise
            self.tracker.go_offline(error)

    def _write_receipt(self, steps: int, ended: bool) -> None:
        if self._receipt and self.tracker.enabled:
            receipt = {"format": FORMAT, "id": self.id, "steps": steps, "ended": ended}
            write_atomically(self._receipt, json.dumps(receipt).encode())


def _new_id() -> str:
    return secrets.token_hex(6)


def _medium(value: Any) -> Any:
    import wandb

    if isinstance(value, list):
        return wandb.Table(list(value[0]), [[_medium(cell) for cell in row.values()] for row in value])
    if hasattr(value, "columns"):
        return wandb.Table(dataframe=value)
    return wandb.Image(str(value)) if isinstance(value, Path) else value


def _origin() -> dict[str, str | None]:
    """DVC names its experiment, and the commit that it starts from."""
    commit = os.environ.get("DVC_EXP_BASELINE_REV") or _commit(Path.cwd()) or _commit(Path(__file__).parent)
    return {"commit": commit, "experiment": os.environ.get("DVC_EXP_NAME")}


@cache
def _commit(folder: Path) -> str | None:
    with suppress(OSError, subprocess.SubprocessError):
        found = subprocess.run(["git", "rev-parse", "HEAD"], cwd=folder, capture_output=True, check=True)
        return found.stdout.decode().strip()
    return None


def _settings() -> Any:
    """For one run. The user's own settings, from W&B's files and variables, decide where it goes."""
    os.environ.setdefault("WANDB_ERROR_REPORTING", "false")
    import wandb

    # The run may be trained elsewhere, so this process and machine say nothing of it.
    settings = wandb.Settings(
        silent=True,
        host="",
        console="off",
        disable_git=True,
        x_disable_machine_info=True,
        x_disable_meta=True,
        x_disable_stats=True,
        x_save_requirements=False,
    )
    users = wandb.setup(settings).settings
    # Online and without a key, W&B would raise, or ask for one.
    settings.mode = users.mode if users.mode == "disabled" or _has_key(users) else "offline"
    settings.project = users.project or "arclab"
    for name, value in _PATIENCE.items():
        setattr(settings, name, getattr(users, name) if name in users.model_fields_set else value)
    return settings


@contextmanager
def _apart_from_the_parent_run() -> Iterator[None]:
    """A sweep's agent or another program may have set variables that name its own run."""
    import wandb

    users = wandb.setup().settings
    earlier = {name: getattr(users, name) for name in ("run_id", "sweep_id", "resume")}
    vars(users).update(dict.fromkeys(earlier))
    try:
        yield
    finally:
        vars(users).update(earlier)


def _has_key(settings: Any) -> bool:
    """Whether there is a key in W&B's settings, or where `wandb login` saves it."""
    if settings.api_key or settings.identity_token_file:
        return True
    try:
        return urlsplit(settings.base_url).netloc in netrc.netrc(os.environ.get("NETRC")).hosts
    except (OSError, netrc.NetrcParseError):
        return False
