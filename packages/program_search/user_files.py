"""Reads primitives from a user's own file, and checks what they give."""

import runpy
from functools import wraps
from pathlib import Path
from typing import Any

import numpy as np

from program_search.language import Primitive
from program_search.regions import Objects
from program_search.values import NONE

_RESULTS = {
    "Plane": ("a two-dimensional array of colours from 0 to 9", 2, np.int8, 0, 9),
    "Mask": ("a two-dimensional array of booleans", 2, np.bool_, 0, 1),
    "Numbers": ("a two-dimensional array of whole numbers, or NONE", 2, np.int32, NONE, 2**31 - 1),
    "Colour": ("a colour from 0 to 9", 0, np.int8, 0, 9),
    "Count": ("a whole number", 0, np.int32, 0, 2**31 - 1),
}
"""For each kind: its description, dimensions, type, least value and greatest value."""


def read_primitives(path: str) -> list[Primitive]:
    """Runs a Python file, and gives the primitives that it defines."""
    if not Path(path).is_file():
        raise ValueError(f"primitives: {path} is not a file. Give the path of a Python file")
    names = runpy.run_path(path)
    own = [
        each
        for each in names.values()
        if isinstance(each, Primitive) and each.__module__ == names["__name__"]
    ]
    if not own:
        raise ValueError(f"{path} defines no primitive. Put @program_search.primitive() above a function")
    return [_checked(each, path) for each in own]


def _checked(primitive: Primitive, path: str) -> Primitive:
    try:
        kind = primitive.signature[1]
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from None

    @wraps(primitive.function)
    def function(*arguments: Any) -> Any:
        value = primitive(*map(_read_only, arguments))
        if value is None or (kind == "Objects" and isinstance(value, Objects)):
            return value
        wanted = "Objects"
        if kind in _RESULTS:
            wanted, dimensions, dtype, least, greatest = _RESULTS[kind]
            array = np.asarray(value if isinstance(value, int | np.integer | np.ndarray) else None)
            if (
                array.ndim == dimensions
                and array.dtype.kind in "biu"
                and ((least <= array) & (array <= greatest)).all()
            ):
                return array.astype(dtype) if dimensions else int(array)
        raise ValueError(f"{path}: primitive {primitive.name} must give {wanted}, but gave {value!r}")

    return Primitive(function, primitive.bits, primitive.work + 10, primitive.resizes, primitive.selects)


def _read_only(value: Any) -> Any:
    """Other expressions share the array."""
    if isinstance(value, np.ndarray):
        value = value.view()
        value.flags.writeable = False
    return value
