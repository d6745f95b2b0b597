"""CompressARC: solves an ARC puzzle by compressing it, with no pretraining.

To learn the method, read `network.py`, then `latents.py`, `layers.py`, `scans.py` and `reconstruction.py`.
Names that need torch or Lightning load on first use, so that importing this package is instant.
"""

from typing import TYPE_CHECKING

import lazy_loader

from compressarc.architecture import layer_step
from compressarc.builds import choose_backend
from compressarc.cost import estimated_memory, step_flops
from compressarc.history import History
from compressarc.layout import DECODER_SIZE
from compressarc.settings import SAMPLES, STEPS, Backend, Settings, is_all_black, parameter_count
from compressarc.solution import Samples, Solution

if TYPE_CHECKING:
    from compressarc.callbacks import Snapshots, Vote
    from compressarc.model import Model
    from compressarc.module import CompressARC, EvolvingCompressARC
    from compressarc.outputs import Heads, Output
    from compressarc.packing import pack, unpack
    from compressarc.sampling import sample
    from compressarc.training import Training, solve

__getattr__, _, _ = lazy_loader.attach(
    __name__,
    submod_attrs={
        "callbacks": ["Snapshots", "Vote"],
        "model": ["Model"],
        "module": ["CompressARC", "EvolvingCompressARC"],
        "outputs": ["Heads", "Output"],
        "packing": ["pack", "unpack"],
        "sampling": ["sample"],
        "training": ["Training", "solve"],
    },
)

__all__ = [
    "DECODER_SIZE",
    "SAMPLES",
    "STEPS",
    "Backend",
    "CompressARC",
    "EvolvingCompressARC",
    "Heads",
    "History",
    "Model",
    "Output",
    "Samples",
    "Settings",
    "Snapshots",
    "Solution",
    "Training",
    "Vote",
    "choose_backend",
    "estimated_memory",
    "is_all_black",
    "layer_step",
    "pack",
    "parameter_count",
    "sample",
    "solve",
    "step_flops",
    "unpack",
]
