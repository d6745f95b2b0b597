"""Which kernels this machine can run, and the choice of a back end. It needs no torch."""

import ctypes
import logging
import os
import shutil
import sys
from functools import cache
from importlib.metadata import distributions
from importlib.util import find_spec
from pathlib import Path
from typing import Literal, get_args

from arc_tasks.code import changed_since_build
from compressarc.architecture import LAYER_STEPS
from compressarc.settings import Backend, Settings

VECTOR_PATHS = ("portable", "avx2", "avx512")

_warn_once = cache(logging.getLogger("compressarc").warning)


def choose_backend(
    backend: Backend = "auto", device: str = "cpu", settings: Settings | None = None, *, float32: bool = True
) -> Literal["torch", "fused", "triton"]:
    """The back end that will run on this kind of device. `auto` is the fastest one that can.

    One that is asked for by name, and can't run here, is refused.
    """
    if backend not in get_args(Backend):
        raise ValueError(f"backend must be one of {', '.join(get_args(Backend))}, not {backend!r}")
    device = device.partition(":")[0]
    if backend == "triton" or (backend, device) == ("auto", "cuda"):
        fault = _triton_fault(device, settings or Settings(), float32)
        if fault and backend == "triton":
            raise ValueError(f"the triton back end {fault}")
        return "torch" if fault else "triton"
    if backend == "torch" or device != "cpu" or not float32:
        if backend == "fused":
            fault = "in another precision" if device == "cpu" else f"on {device}"
            raise ValueError(f"the fused back end runs in float32 on a CPU, not {fault}")
        return "torch"
    if backend == "auto" and not vector_paths():
        _warn_once(f"{_why_unbuilt()}. Running on the slower torch back end.")
        return "torch"
    library = kernel_file(vector_path())
    assert library
    if fault := changed_since_build(Path(__file__).with_name("kernels"), library):
        raise ValueError(fault)
    return "fused"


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
        raise ValueError(_why_unbuilt())
    path = os.environ.get("ARCLAB_VECTOR_PATH") or paths[-1]
    if path not in paths:
        raise ValueError(f"ARCLAB_VECTOR_PATH is {path!r}, but this machine runs {', '.join(paths)}")
    return path


def _why_unbuilt() -> str:
    if folder := os.environ.get("ARCLAB_KERNELS"):
        return f"ARCLAB_KERNELS is {folder!r}, which holds no build of the kernels"
    return "the fused kernels weren't built: install GCC or Clang, then reinstall arclab"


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


def _triton_fault(device: str, settings: Settings, float32: bool) -> str | None:
    if device != default_device("triton"):
        where = "a CPU while TRITON_INTERPRET is set" if interpreting() else "a GPU"
        return f"runs on {where}, not on {device}"
    if not float32:
        return "runs only in float32"
    if own := [step for step in settings.layer_steps if step not in LAYER_STEPS]:
        return f"has no kernel for {own[0]}: use the torch back end"
    if not has_triton():
        return "needs Triton 3.5 or later, which comes with torch 2.9 for CUDA on Linux"
    if device == "cuda" and not (os.environ.get("CC") or shutil.which("gcc") or shutil.which("clang")):
        return "needs GCC or Clang, with which Triton builds its launcher"
    return None
