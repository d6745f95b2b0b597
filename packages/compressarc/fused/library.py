"""Finds the compiled kernels, and mirrors the structures of kernels/plan.h."""

import ctypes
import logging
import os
import sys
from ctypes import c_double, c_int32, c_int64, c_void_p
from functools import cache
from pathlib import Path

from compressarc.layout import TENSORS

VECTOR_PATHS = ("portable", "avx2", "avx512")


class Description(ctypes.Structure):
    _fields_ = (
        *((name, c_void_p) for name in ("lengths", "axes", "mask", "extent", "cells", "orbits", "coupling")),
        ("size_certain", c_int32 * 2),
    )


class Pass(ctypes.Structure):
    _fields_ = (
        *((name, c_void_p) for name in ("theta", "noise", "kl", "reconstruction")),
        ("heads", c_void_p * 3),
        *((name, c_void_p) for name in ("d_theta", "d_kl", "d_reconstruction")),
        ("d_heads", c_void_p * 3),
        ("step", c_double),
        ("training", c_int32),
    )


class Stage(ctypes.Structure):
    _fields_ = (
        ("plan", c_void_p),
        ("tape", c_void_p),
        *((name, c_void_p * len(TENSORS)) for name in ("x", "out", "g")),
        ("weights", c_int64 * 5 * len(TENSORS)),
    )


def _file(path: str) -> Path | None:
    """ARCLAB_KERNELS names another build's folder."""
    chosen = os.environ.get("ARCLAB_KERNELS")
    # An editable install leaves this file in the checkout, and puts the kernels where the package would be.
    folders = (
        [chosen] if chosen else [Path(__file__).parent, *(Path(p, "compressarc/fused") for p in sys.path)]
    )
    return next((file for folder in folders if (file := Path(folder, f"kernels_{path}.so")).exists()), None)


@cache
def load(path: str) -> ctypes.CDLL:
    library = ctypes.CDLL(str(_file(path)))
    for name, arguments, result in (
        ("new_plan", [ctypes.POINTER(Description)], c_void_p),
        ("delete_plan", [c_void_p], None),
        ("new_buffer", [c_void_p, c_int64], c_void_p),
        ("new_tape", [c_void_p], c_void_p),
    ):
        getattr(library, name).argtypes, getattr(library, name).restype = arguments, result
    return library


@cache
def vector_paths() -> tuple[str, ...]:
    """The builds of the kernels that are installed and that this processor can run, slowest first."""
    if not _file("portable"):
        return ()
    return tuple(filter(_file, VECTOR_PATHS[: load("portable").widest_vector_path() + 1]))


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
