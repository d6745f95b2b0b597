"""Loads the compiled code of kernels/. All of it has a slower twin in NumPy that gives the same result."""

import ctypes
import math
import os
import sys
from collections.abc import Sequence
from ctypes import c_char_p, c_int32, c_int64, c_void_p
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from arc_tasks.code import changed_since_build

_POINTER, _NUMBER = c_void_p, c_int64
_FUNCTIONS: dict[str, tuple[Any, ...]] = {
    "label_components": (_NUMBER, _POINTER, *[_NUMBER] * 3, _POINTER),
    "count_overlaps": (_NUMBER, *[_POINTER, _NUMBER, _NUMBER] * 2, _POINTER),
    "count_within": (None, _POINTER, _NUMBER, _NUMBER, _POINTER, _POINTER),
    "best_conjunctions": (_NUMBER, *[_POINTER] * 4, *[_NUMBER] * 5, _POINTER, _POINTER),
    "gather_conditions": (_POINTER, _POINTER, _POINTER),
    "free_conditions": (None, _POINTER),
    "find_operation": (_POINTER, c_char_p),
    "apply_operation": (_NUMBER, _POINTER, _POINTER, _NUMBER, _POINTER),
    "new_listing": (_POINTER, _NUMBER, _POINTER, _POINTER),
    "free_listing": (None, _POINTER),
    "add_operation": (None, _POINTER, _POINTER, _POINTER, _NUMBER),
    "add_leaf": (None, _POINTER, *[_NUMBER] * 3, _POINTER),
    "run_listing": (_NUMBER, _POINTER, _NUMBER, _POINTER),
    "read_node": (ctypes.POINTER(c_int32), _POINTER, _NUMBER, _POINTER, _POINTER),
}
"""Each one's result, and then its arguments."""


class Value(ctypes.Structure):
    """As in kernels/operations.h."""

    _fields_ = [
        *((name, c_void_p) for name in ("cells", "plane", "list")),
        *((name, c_int32) for name in ("height", "width", "number")),
    ]


@cache
def library() -> ctypes.CDLL | None:
    """None if it wasn't built. ARCLAB_KERNELS names another build's folder."""
    chosen = os.environ.get("ARCLAB_KERNELS")
    # An editable install leaves this file in the checkout, and puts the library where the package would be.
    folders = [Path(__file__).parent, *(Path(root, "program_search") for root in sys.path)]
    files = (folder / "kernels_search.so" for folder in ([Path(chosen)] if chosen else folders))
    if not (file := next(filter(Path.exists, files), None)):
        return None
    if fault := changed_since_build(Path(__file__).with_name("kernels"), file):
        raise ValueError(fault)
    loaded = ctypes.CDLL(str(file))
    for name, (result, *arguments) in _FUNCTIONS.items():
        getattr(loaded, name).argtypes, getattr(loaded, name).restype = arguments, result
    return loaded


def numbers(values: Sequence[int]) -> Any:
    """As a struct or an array of 64-bit numbers and addresses."""
    return (c_int64 * len(values))(*values)


def array_at(address: int, shape: tuple[int, ...], dtype: Any) -> np.ndarray:
    """A copy, which can't be written to."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    return np.frombuffer(ctypes.string_at(address, size), dtype).reshape(shape)
