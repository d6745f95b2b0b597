"""Which builds of the kernels are installed, and which to run. Finding out doesn't import torch."""

import ctypes
import os
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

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
    paths = vector_paths()
    if not paths:
        if folder := os.environ.get("ARCLAB_KERNELS"):
            raise ValueError(f"ARCLAB_KERNELS is {folder!r}, which holds no build of the kernels")
        raise ValueError("the fused kernels weren't built: install GCC or Clang, then reinstall arclab")
    path = os.environ.get("ARCLAB_VECTOR_PATH") or paths[-1]
    if path not in paths:
        raise ValueError(f"ARCLAB_VECTOR_PATH is {path!r}, but this machine runs {', '.join(paths)}")
    return path


@dataclass(frozen=True, kw_only=True)
class Kernels:
    """Whether a machine can run the fused back end, as a value that can be sent to another."""

    built: bool = True
    fault: str | None = None
    """Why it can't."""

    @classmethod
    def here(cls) -> "Kernels":
        try:
            vector_path()
        except ValueError as error:
            return cls(built=bool(vector_paths()), fault=str(error))
        return cls()

    def choose(self, backend: str) -> Literal["torch", "fused"]:
        """The back end for float32 on a CPU. `auto` falls back only if no build is there at all."""
        if backend == "torch" or (backend == "auto" and not self.built):
            return "torch"
        if self.fault:
            raise ValueError(self.fault)
        return "fused"

    @property
    def fallback_warning(self) -> str:
        return f"{self.fault}. Running on the slower torch back end."
