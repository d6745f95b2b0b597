"""CompressARC's network, given each input and asked only for its output. `puzzle.py` has what it is told."""

from typing import TYPE_CHECKING

import lazy_loader

from compressarc.conditioned.black import blank
from compressarc.conditioned.puzzle import HintedTask
from compressarc.conditioned.settings import NUMERICS, STEPS, Settings

if TYPE_CHECKING:
    from compressarc.conditioned.training import Training

__getattr__, _, _ = lazy_loader.attach(__name__, submod_attrs={"training": ["Training"]})

__all__ = ["NUMERICS", "STEPS", "HintedTask", "Settings", "Training", "blank"]
