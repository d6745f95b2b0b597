"""Finished runs, logged to Weights & Biases: offline by default, and online for a user who has a key."""

import hashlib
import logging
import netrc
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import numpy as np

__all__ = ["Record", "Tracker"]

CURVE_POINTS = 100
"""W&B takes a message for each point, which for every step would cost as much as a small task's training."""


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
    """Logs runs of one group under `folder`. If W&B fails, it warns once and logs no more."""

    def __init__(self, folder: Path, *, group: str) -> None:
        self.folder, self.group = folder, group
        self._failed = False

    def log(self, record: Record) -> None:
        """Does nothing if any tracker has logged this run under the folder."""
        receipt = self.folder / "wandb" / "logged" / hashlib.sha256(record.key.encode()).hexdigest()
        if self._failed or receipt.exists() or (mode := _mode()) == "disabled":
            return
        try:
            receipt.parent.mkdir(parents=True, exist_ok=True)
            receipt.write_text(self._send(record, mode))
        except Exception as error:
            self._failed = True
            logging.getLogger(__name__).warning(
                "W&B failed, so %s and later runs of %s aren't logged: %r", record.name, self.group, error
            )

    def _send(self, record: Record, mode: Any) -> str:
        os.environ.setdefault("WANDB_ERROR_REPORTING", "false")
        import wandb

        # The run is over and may have been trained elsewhere, so this process and machine say nothing of it.
        settings = wandb.Settings(
            mode=mode,
            silent=True,
            console="off",
            disable_git=True,
            x_disable_machine_info=True,
            x_disable_meta=True,
            x_disable_stats=True,
            x_save_requirements=False,
        )
        wandb.setup(settings)
        with wandb.init(
            dir=self.folder,
            project=os.environ.get("WANDB_PROJECT", "arclab"),
            group=self.group,
            name=record.name,
            config=dict(record.config),
            reinit="create_new",
            settings=settings,
        ) as run:
            steps = np.arange(min(map(len, record.curves.values()), default=0))
            curves = {name: np.asarray(curve) for name, curve in record.curves.items()}
            for block in np.array_split(steps, min(len(steps), CURVE_POINTS)) if len(steps) else ():
                means = {name: float(curve[block].mean()) for name, curve in curves.items()}
                run.log(means, step=int(block[-1]) + 1)
            pictures = {name: wandb.Image(str(path)) for name, path in record.pictures.items()}
            run.log(pictures | {name: wandb.Table(dataframe=frame) for name, frame in record.tables.items()})
            run.summary.update(dict(record.summary))
            return run.id


def _mode() -> str:
    return os.environ.get("WANDB_MODE") or ("online" if _has_key() else "offline")


def _has_key() -> bool:
    """Whether there is a key in the environment, or where `wandb login` saves it."""
    if os.environ.get("WANDB_API_KEY"):
        return True
    host = urlsplit(os.environ.get("WANDB_BASE_URL", "https://api.wandb.ai")).netloc
    try:
        return host in netrc.netrc(os.environ.get("NETRC")).hosts
    except (OSError, netrc.NetrcParseError):
        return False
