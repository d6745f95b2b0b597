"""DDP from any program: a script or a notebook, in a container or outside one."""

import pickle
from typing import Any

from lightning.pytorch import LightningModule
from lightning.pytorch.strategies import DDPStrategy
from lightning.pytorch.strategies.launchers import _MultiProcessingLauncher


class SentByValue(LightningModule):
    """Torch would send a rank the weights through /dev/shm, which is only 64 MB in a default container."""

    def __getstate__(self) -> dict[str, Any]:
        return {"pickled": pickle.dumps(super().__getstate__())}

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(pickle.loads(state["pickled"]) if "pickled" in state else state)


class _Launcher(_MultiProcessingLauncher):
    is_interactive_compatible = True
    """Lightning refuses a notebook because a rank can't import its classes. Ours are in a package."""


class SpawnedDDP(DDPStrategy):
    def __init__(self) -> None:
        super().__init__(start_method="spawn")

    def _configure_launcher(self) -> None:
        self._launcher = _Launcher(self, start_method="spawn")
