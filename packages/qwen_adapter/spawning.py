"""DDP from any program: a script or a notebook, in a container or outside one."""

import pickle
from types import SimpleNamespace
from typing import Any

from lightning.pytorch import LightningModule
from lightning.pytorch.strategies import DDPStrategy


class SentByValue(LightningModule):
    """Torch would send a rank the weights through /dev/shm, which is only 64 MB in a default container."""

    def __getstate__(self) -> dict[str, Any]:
        return {"pickled": pickle.dumps(super().__getstate__())}

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(pickle.loads(state["pickled"]))


class SpawnedDDP(DDPStrategy):
    def __init__(self) -> None:
        super().__init__(start_method="spawn")

    @property
    def launcher(self) -> Any:
        """Lightning refuses a notebook because a rank can't import its classes. Ours are in a package."""
        own = super().launcher
        return own and SimpleNamespace(launch=own.launch, kill=own.kill, is_interactive_compatible=True)
