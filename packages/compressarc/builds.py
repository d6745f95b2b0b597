"""Which builds of the kernels are installed, and which to run. Finding out doesn't import torch."""

import ctypes
import logging
import os
import sys
from functools import cache
from pathlib import Path

VECTOR_PATHS = ("portable", "avx2", "avx512")


def kernel_file(path: str) -> Path | None:
    """ARCLAB_KERNELS names another build's folder."""
    chosen = os.environ.get("ARCLAB_KERNELS")
    # An editable install leaves this file in the checkout, and puts the kernels where the package would be.
    roots = [Path(__file__).parents[1], *map(Path, sys.path)]
    folders = [Path(chosen)] if chosen else [root / "compressarc" / "fused" for root in roots]
    return next((file for folder in folders if (file := folder / f"kernels_{path}.so").exists()), None)


def vector_paths() -> tuple[str, ...]:
    """The builds of the kernels that are installed and that this processor can run, slowest first."""
    if not (portable := kernel_file("portable")):
        return ()
    widest = ctypes.CDLL(str(portable)).widest_vector_path()
    return tuple(filter(kernel_file, VECTOR_PATHS[: widest + 1]))


def vector_path() -> str:
    """The build in use: the fastest, unless ARCLAB_VECTOR_PATH names another."""
    if not vector_paths():
        raise ValueError("the fused kernels weren't built: install GCC or Clang, and install arclab again")
    path = os.environ.get("ARCLAB_VECTOR_PATH") or vector_paths()[-1]
    if path not in vector_paths():
        raise ValueError(f"ARCLAB_VECTOR_PATH is {path!r}, but this machine runs {', '.join(vector_paths())}")
    return path


@cache
def kernels_available() -> bool:
    """Whether `auto` can take the fused back end. If not, says so once."""
    if not vector_paths():
        logging.getLogger("compressarc").warning(
            "arclab was installed without a C++ compiler, so it runs on the slower torch back end."
        )
    return bool(vector_paths())
