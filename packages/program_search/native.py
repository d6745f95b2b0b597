"""Loads the compiled loops of kernels/. Each has a slower twin in NumPy that gives the same result."""

import ctypes
import os
import sys
from ctypes import c_int64, c_void_p
from functools import cache
from pathlib import Path

_ARGUMENTS = {
    "label_components": [c_void_p, c_int64, c_int64, c_int64, c_void_p],
    "count_overlaps": [c_void_p, c_int64, c_int64, c_void_p, c_int64, c_int64, c_void_p],
    "best_conjunctions": [*[c_void_p] * 4, *[c_int64] * 5, c_void_p],
}


@cache
def library() -> ctypes.CDLL | None:
    """None if it wasn't built. ARCLAB_KERNELS names another build's folder."""
    chosen = os.environ.get("ARCLAB_KERNELS")
    # An editable install leaves this file in the checkout, and puts the library where the package would be.
    folders = [Path(__file__).parent, *(Path(root, "program_search") for root in sys.path)]
    files = (folder / "kernels_search.so" for folder in ([Path(chosen)] if chosen else folders))
    if not (file := next(filter(Path.exists, files), None)):
        return None
    loaded = ctypes.CDLL(str(file))
    for name, arguments in _ARGUMENTS.items():
        getattr(loaded, name).argtypes, getattr(loaded, name).restype = arguments, c_int64
    return loaded
