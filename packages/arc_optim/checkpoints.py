"""Lightning checkpoints that say which run they hold, so that they can't be loaded into another."""

import logging
from collections.abc import Collection, Iterator, Mapping
from dataclasses import asdict, fields, is_dataclass
from typing import Any, ClassVar

import torch
from lightning.pytorch import LightningModule
from lightning.pytorch.core.saving import pl_load
from lightning.pytorch.utilities.model_helpers import _restricted_classmethod
from torch import Tensor

__all__ = ["RestorableModule"]

KEY = "arclab"
FORMAT = 1


class RestorableModule(LightningModule):
    """Saves `describe_run()` in its checkpoints as plain data, and refuses a checkpoint of another run.

    `load_from_checkpoint` takes from the checkpoint whichever arguments it holds and the caller leaves out.
    """

    run_kind: ClassVar[str]
    """Names the module in its checkpoints. A subclass that reads its parent's checkpoints keeps it."""
    settings_type: ClassVar[Any] = None
    """The dataclass of the `settings` argument, if there is one."""
    free_settings: ClassVar[Collection[str]] = ()
    """Those of its fields that training doesn't depend on. They are restored, but may differ."""

    def describe_run(self) -> dict[str, Any]:
        """All that decides the run, by name: plain data, tensors, and the dataclass under `settings`."""
        raise NotImplementedError

    @classmethod
    def restored_arguments(cls, run: Mapping[str, Any], given: Mapping[str, Any]) -> dict[str, Any]:
        """The constructor's arguments, from a saved description and from those that the caller gave."""
        return {"settings": run["settings"], **given} if cls.settings_type else dict(given)

    @_restricted_classmethod
    def load_from_checkpoint(
        cls,
        checkpoint_path: Any,
        map_location: Any = None,
        hparams_file: Any = None,
        strict: bool | None = None,
        weights_only: bool | None = None,
        **given: Any,
    ) -> Any:
        start = checkpoint_path.tell() if hasattr(checkpoint_path, "seek") else None
        run = cls._saved_run(pl_load(checkpoint_path, map_location="cpu", weights_only=weights_only))
        if start is not None:
            checkpoint_path.seek(start)
        if run is not None:
            given = cls.restored_arguments(run, given)
        elif cls.settings_type and "settings" not in given:
            logging.getLogger("arc_optim").warning(
                "%s holds no settings; unless it was trained with the defaults, pass them", checkpoint_path
            )
        return super().load_from_checkpoint(
            checkpoint_path, map_location, hparams_file, strict, weights_only, **given
        )

    def on_save_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        checkpoint[KEY] = {"format": FORMAT, "kind": self.run_kind, "run": _plain(self.describe_run())}

    def on_load_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        if (saved := self._saved_run(checkpoint)) is None:
            return
        theirs = dict(self._entries(saved))
        differences = [
            _difference(name, theirs.get(name), ours)
            for name, ours in self._entries(self.describe_run())
            if not _same(theirs.get(name), ours)
        ]
        if differences:
            raise ValueError(f"the checkpoint is of another run: {'; '.join(differences)}")

    def _entries(self, run: Mapping[str, Any]) -> Iterator[tuple[str, Any]]:
        for name, value in _plain(run).items():
            if name == "settings":
                yield from ((f"settings.{k}", v) for k, v in value.items() if k not in self.free_settings)
            else:
                yield name, value

    @classmethod
    def _saved_run(cls, checkpoint: Mapping[str, Any]) -> dict[str, Any] | None:
        """With the settings as a dataclass again, in which a field newer than the file has its default."""
        if (part := checkpoint.get(KEY)) is None:
            return None
        if part["format"] > FORMAT:
            raise ValueError(f"the checkpoint has format {part['format']}; upgrade arclab")
        if part["kind"] != cls.run_kind:
            raise ValueError(f"the checkpoint is of {part['kind']}, not of {cls.run_kind}")
        run = dict(part["run"])
        if cls.settings_type:
            if unknown := sorted(run["settings"].keys() - {f.name for f in fields(cls.settings_type)}):
                raise ValueError(f"the checkpoint has unknown settings, {', '.join(unknown)}; upgrade arclab")
            run["settings"] = cls.settings_type(**run["settings"])
        return run


def _plain(value: Any) -> Any:
    """What `torch.load` reads with `weights_only=True`, which NumPy's scalars are not."""
    if is_dataclass(value) and not isinstance(value, type):
        value = asdict(value)
    if isinstance(value, Mapping):
        return {name: _plain(item) for name, item in value.items()}
    if isinstance(value, list | tuple):
        return tuple(map(_plain, value))
    if isinstance(value, Tensor):
        return value.detach().cpu()
    return value.item() if hasattr(value, "item") else value


def _same(one: Any, other: Any) -> bool:
    if isinstance(one, Tensor) and isinstance(other, Tensor):
        return torch.equal(one, other)
    return not isinstance(one, Tensor) and not isinstance(other, Tensor) and one == other


def _difference(name: str, theirs: Any, ours: Any) -> str:
    if isinstance(theirs, Tensor) or isinstance(ours, Tensor):
        return f"{name} differs"
    return f"{name} is {theirs!r} in the checkpoint and {ours!r} here"
