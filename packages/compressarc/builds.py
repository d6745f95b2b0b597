"""Which builds of the kernels are installed, and whether they still follow the source. It needs no torch."""

import ctypes
import os
import sys
from dataclasses import dataclass, field
from importlib.metadata import distributions
from importlib.util import find_spec
from pathlib import Path
from typing import Literal

from arc_tasks.code import changed_since_build, edits
from compressarc.architecture import LAYER_STEPS

VECTOR_PATHS = ("portable", "avx2", "avx512")

_DEFINITION = (
    "architecture",
    "canvas",
    "directions",
    "latents",
    "layers",
    "multitensor",
    "network",
    "reconstruction",
    "scans",
)
"""The modules whose function the kernels compute."""
_STEP_PARTS = {f"{file}:{step}": step for file in ("layers.py", "scans.py") for step in LAYER_STEPS}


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


def steps_with_kernels() -> set[str]:
    """The steps whose Python function is unedited. PyTorch runs the others, between the kernels."""
    return set(LAYER_STEPS) - {_STEP_PARTS.get(part) for part in edits("compressarc")}


def _edits_beyond_steps() -> list[str]:
    edited = (part for part in edits("compressarc") if part not in _STEP_PARTS)
    return [part for part in edited if part.partition(".")[0] in _DEFINITION]


def edited_files() -> list[str]:
    """The edited Python files, but for the kernels' own."""
    files = (part.partition(":")[0] for part in edits("compressarc"))
    return [file for file in files if not file.startswith(("gpu/", "kernels/"))]


def interpreting() -> bool:
    """Whether Triton runs its kernels in Python, on a CPU. It reads this once, when it is imported."""
    return os.environ.get("TRITON_INTERPRET", "").lower() in ("1", "y", "on", "yes", "true")


def default_device(backend: str) -> Literal["cpu", "cuda"]:
    return "cuda" if backend == "triton" and not interpreting() else "cpu"


def has_triton() -> bool:
    """Whether Triton 3.5 or later is installed. Importing it to ask would slow every command."""
    version = next((each.version for each in distributions(name="triton")), None)  # a fork has another name
    is_old = version is not None and tuple(map(int, version.split(".")[:2])) < (3, 5)
    return bool(find_spec("triton")) and not is_old


def _triton_fault() -> str | None:
    if not has_triton():
        return "the triton back end needs Triton 3.5 or later, which comes with torch 2.9 for CUDA on Linux"
    # Its kernels hold the loss and the optimisers too, so no part of the package is safe to edit.
    if files := edited_files():
        return (
            f"the triton back end doesn't follow the edit to compressarc/{files[0]}: use the torch back end"
        )
    return None


@dataclass(frozen=True, kw_only=True)
class Kernels:
    """Whether a machine can run the back ends that have kernels, as a value that can be sent to another."""

    built: bool = True
    """Whether the fused kernels are, for the model as its source now defines it."""
    fault: str | None = None
    """Why they can't run."""
    triton_fault: str | None = field(default_factory=_triton_fault)

    @classmethod
    def here(cls) -> "Kernels":
        try:
            library = kernel_file(vector_path())
        except ValueError as error:
            return cls(built=bool(vector_paths()), fault=str(error))
        if parts := _edits_beyond_steps():
            return cls(built=False, fault=f"the kernels don't follow the edit to compressarc/{parts[0]}")
        assert library
        return cls(fault=changed_since_build(Path(__file__).with_name("kernels"), library))

    def choose(self, backend: str) -> Literal["torch", "fused", "triton"]:
        """The back end for float32. `auto` is for a CPU, and falls back only if no build is there at all."""
        if backend == "triton":
            if self.triton_fault:
                raise ValueError(self.triton_fault)
            return "triton"
        if backend == "torch" or (backend == "auto" and not self.built):
            return "torch"
        if self.fault:
            raise ValueError(self.fault)
        return "fused"

    @property
    def fallback_warning(self) -> str:
        return f"{self.fault}. Running on the slower torch back end."
