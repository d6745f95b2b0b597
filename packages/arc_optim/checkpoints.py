"""Lightning checkpoints that say which run they hold, so that they can't be loaded into another."""

from collections.abc import Collection, Mapping
from dataclasses import asdict, fields, is_dataclass
from typing import Any, ClassVar, NoReturn

import torch
from lightning.pytorch import LightningModule
from lightning.pytorch.plugins import TorchCheckpointIO
from torch import Tensor

__all__ = ["RestorableModule"]

KEY = "arclab"
FORMAT = 1


class RestorableModule(LightningModule):
    """Saves `describe_run()` in its checkpoints as plain data, and refuses a checkpoint of another run."""

    run_kind: ClassVar[str]
    """Names the module in its checkpoints. A subclass that reads its parent's checkpoints keeps it."""
    settings_type: ClassVar[Any] = None
    """The dataclass of the `settings` argument, if there is one."""
    free_settings: ClassVar[Collection[str]] = ()
    """Those of its fields that training doesn't depend on. They are restored, but may differ."""

    def __init__(self) -> None:
        super().__init__()
        vars(self)["load_from_checkpoint"] = _refuse_on_an_instance

    def describe_run(self) -> dict[str, Any]:
        """All that decides the run, by name: plain data, tensors, and the dataclass under `settings`."""
        raise NotImplementedError

    @classmethod
    def restored_arguments(cls, run: Mapping[str, Any], given: Mapping[str, Any]) -> dict[str, Any]:
        """The constructor's arguments, from a saved description and from those that the caller gave."""
        return {"settings": run["settings"], **given} if cls.settings_type else dict(given)

    @classmethod
    def load_from_checkpoint(cls, checkpoint_path: Any, *options: Any, **given: Any) -> Any:
        """Takes from the checkpoint whichever arguments it holds and the caller leaves out."""
        if run := cls._saved_run(_read(checkpoint_path, given.get("weights_only"))):
            named = ("map_location", "hparams_file", "strict", "weights_only")
            lightnings = {name: given.pop(name) for name in named if name in given}
            given = cls.restored_arguments(run, given) | lightnings
        elif cls.settings_type and not any(
            isinstance(argument, cls.settings_type | RestorableModule) for argument in given.values()
        ):
            raise ValueError("the checkpoint holds no settings: pass the `settings` that it was trained with")
        return super().load_from_checkpoint(checkpoint_path, *options, **given)

    def on_fit_start(self) -> None:
        """Gives each logger the run's description, as its hyperparameters."""
        for logger in self.loggers:
            entries = self._entries(self.describe_run()).items()
            logger.log_hyperparams({name: value for name, value in entries if not isinstance(value, Tensor)})

    def set_next_rate(self, optimizer: torch.optim.Optimizer) -> None:
        """For a schedule with no state. It is set between steps, where `LearningRateMonitor` reads it."""

    def on_train_start(self) -> None:  # a fit that resumes in the middle of an epoch doesn't start one
        self.set_next_rate(self.trainer.optimizers[0])

    def on_train_epoch_start(self) -> None:
        self.set_next_rate(self.trainer.optimizers[0])

    def on_train_batch_end(self, *_: Any) -> None:
        self.set_next_rate(self.trainer.optimizers[0])

    def on_save_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        checkpoint[KEY] = {"format": FORMAT, "kind": self.run_kind, "run": _plain(self.describe_run())}

    def on_load_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        here = self._entries(self.describe_run())
        if run := self._saved_run(checkpoint):
            saved = self._entries(run)
        else:  # Lightning's hyperparameters are all that there is to compare
            given = checkpoint.get("hyper_parameters", {})
            saved = here | {name: _plain(given[name]) for name in self.hparams if name in given}
        if faults := [fault for name in here if (fault := _difference(name, saved.get(name), here[name]))]:
            raise ValueError(f"the checkpoint is of another run: {'; '.join(faults)}")

    def _entries(self, run: Mapping[str, Any]) -> dict[str, Any]:
        entries = _plain(run)
        settings = entries.pop("settings", {})
        return entries | {f"settings.{k}": v for k, v in settings.items() if k not in self.free_settings}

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


def _refuse_on_an_instance(*_: Any, **__: Any) -> NoReturn:
    raise TypeError("load_from_checkpoint makes a new module: call it on the class, and use what it returns")


def _read(source: Any, weights_only: bool | None) -> dict[str, Any]:
    if not hasattr(source, "seek"):
        return TorchCheckpointIO().load_checkpoint(source, weights_only=weights_only)
    start, checkpoint = source.tell(), torch.load(source, "cpu", weights_only=weights_only)
    source.seek(start)
    return checkpoint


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


def _difference(name: str, saved: Any, here: Any) -> str | None:
    if not any(tensors := [isinstance(saved, Tensor), isinstance(here, Tensor)]):
        return None if saved == here else f"{name} is {saved!r} in the checkpoint and {here!r} here"
    return None if all(tensors) and torch.equal(saved, here) else f"{name} differs"
