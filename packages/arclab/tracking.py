"""Finished runs, logged to Weights & Biases: offline, unless the user has asked for uploads."""

import hashlib
import logging
import netrc
import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import numpy as np

__all__ = ["Record", "Tracker"]

CURVE_POINTS = 100
"""W&B takes a message for each point, which for every step would cost as much as a small task's training."""

_PATIENCE = {"init_timeout": 20.0, "finish_timeout": 120.0, "finish_timeout_raises": True}
"""In seconds, unless the user has set them. By default W&B waits without end for an upload."""
_OFFLINE_START = 90.0
"""W&B's default. Offline, a slow start means a busy machine and not a lost network."""
_OFFLINE = ("offline", "dryrun")
_log = logging.getLogger(__name__)


@dataclass(frozen=True, kw_only=True)
class Record:
    """What is logged of one run. Records with the same `key` are the same run."""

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
        self.folder, self.group = folder, group
        self._failed, self._stays_here = False, not upload

    def log(self, record: Record) -> None:
        """Does nothing if any tracker has logged this run under the folder."""
        receipt = self.folder / "wandb" / "logged" / hashlib.sha256(record.key.encode()).hexdigest()
        if self._failed or receipt.exists() or os.environ.get("WANDB_MODE") == "disabled":
            return
        try:
            settings = _settings()
            if settings.mode != "disabled":
                receipt.parent.mkdir(parents=True, exist_ok=True)
                receipt.write_text(self._deliver(record, settings))
        except Exception as error:
            self._failed = True
            _log.warning(
                "W&B failed, so %s and later runs of %s aren't logged: %r", record.name, self.group, error
            )

    def _deliver(self, record: Record, settings: Any) -> str:
        import wandb

        if settings.mode not in _OFFLINE and not self._stays_here:
            try:
                return self._send(record, settings)
            except (wandb.errors.CommError, TimeoutError) as error:
                self._stays_here = True
                _log.warning(
                    "W&B failed online, so %s and later runs of %s are kept offline for `wandb sync %s`: %r",
                    *(record.name, self.group, self.folder / "wandb" / "offline-run-*", error),
                )
        settings.mode = "offline"
        settings.init_timeout = _OFFLINE_START
        return self._send(record, settings)

    def _send(self, record: Record, settings: Any) -> str:
        import wandb

        with (
            _apart_from_the_parent_run(),
            wandb.init(
                dir=self.folder,
                group=self.group,
                name=record.name,
                config=dict(record.config),
                reinit="create_new",
                settings=settings,
            ) as run,
        ):
            steps = np.arange(min(map(len, record.curves.values()), default=0))
            curves = {name: np.asarray(curve) for name, curve in record.curves.items()}
            for block in np.array_split(steps, min(len(steps), CURVE_POINTS)) if len(steps) else ():
                means = {name: float(curve[block].mean()) for name, curve in curves.items()}
                run.log(means, step=int(block[-1]) + 1)
            pictures = {name: wandb.Image(str(path)) for name, path in record.pictures.items()}
            run.log(pictures | {name: wandb.Table(dataframe=frame) for name, frame in record.tables.items()})
            run.summary.update(dict(record.summary))
            return run.id


def _settings() -> Any:
    """For one run. The user's own settings, from W&B's files and variables, decide where it goes."""
    os.environ.setdefault("WANDB_ERROR_REPORTING", "false")
    import wandb

    # The run is over and may have been trained elsewhere, so this process and machine say nothing of it.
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
