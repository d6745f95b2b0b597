"""Reads primitives from a user's own file, and checks what they give."""

import runpy
import traceback
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import wraps
from pathlib import Path
from typing import Any

import numpy as np

from arc_tasks.errors import InputError, shorten
from program_search.language import LISTED_ARGUMENTS, Primitive
from program_search.primitives import OPERATIONS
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


def operations_with(paths: Sequence[str]) -> dict[str, Primitive]:
    """The whole table. A user's primitive takes the place of a built-in one of its name."""
    return OPERATIONS | read_all(paths)


def read_all(paths: Sequence[str]) -> dict[str, Primitive]:
    return {each.name: each for path in paths for each in read_primitives(str(path))}


def read_primitives(path: str) -> list[Primitive]:
    """Runs a Python file, and gives the primitives that it defines."""
    if not Path(path).is_file():
        raise InputError(f"primitives: {path} is not a file. Give the path of a Python file")
    with _blamed(path):
        names = runpy.run_path(path)
    own = [
        each
        for each in names.values()
        if isinstance(each, Primitive) and each.__module__ == names["__name__"]
    ]
    if not own:
        raise InputError(f"{path} defines no primitive. Put @program_search.primitive() above a function")
    return [_checked(each, path) for each in own]


@contextmanager
def _blamed(path: str, what: str = "") -> Iterator[None]:
    """Whatever the user's code raises becomes one line, which names the last line of the file that ran."""
    try:
        yield
    except (Exception, SystemExit) as error:
        lines = [each.lineno for each in traceback.extract_tb(error.__traceback__) if each.filename == path]
        cause = str(error)
        if isinstance(error, SyntaxError) and error.filename == path:
            lines, cause = [error.lineno], error.msg
        place = f"{path}, line {lines[-1]}" if lines else path
        raise InputError(f"{place}: {what}{type(error).__name__}: {shorten(cause, 200)}") from error


def _checked(primitive: Primitive, path: str) -> Primitive:
    with _blamed(path):
        kind = primitive.results[0]
        if not primitive.is_listed:
            raise ValueError(
                f"primitive {primitive.name} may take only {', '.join(LISTED_ARGUMENTS)} or a Literal"
            )

    @wraps(primitive.function)
    def function(*arguments: Any) -> Any:
        with _blamed(path, f"primitive {primitive.name} raised "):
            value = primitive(*map(_read_only, arguments))
        if value is None:
            return None
        if fault := _wrong_kind(value, kind) or _wrong_shape(value, kind, arguments, primitive.resizes):
            raise InputError(f"{path}: primitive {primitive.name} {fault}")
        if kind == "Objects":
            return _relabelled(value, f"{path}: primitive {primitive.name}")
        return value.astype(_RESULTS[kind][2]) if np.ndim(value) else int(value)

    return Primitive(function, primitive.bits, primitive.work + 10, primitive.resizes, primitive.selects)


def _relabelled(found: Objects, culprit: str) -> Objects:
    """The native code trusts that the labels count from 1, and that each object has a cell."""
    if (
        _wrong_kind(found.plane, "Plane")
        or _wrong_kind(found.labels, "Numbers")
        or found.plane.shape != found.labels.shape
    ):
        raise InputError(f"{culprit} must give Objects with a plane of colours, and labels of its shape")
    present, labels = np.unique(np.append(0, found.labels.clip(0)), return_inverse=True)
    return Objects(
        found.plane.astype(np.int8), labels[1:].reshape(found.plane.shape).astype(np.int32), len(present) - 1
    )


def _wrong_kind(value: Any, kind: str) -> str | None:
    if kind == "Objects":
        wanted, is_right = kind, isinstance(value, Objects)
    else:
        wanted, dimensions, _, least, greatest = _RESULTS[kind]
        array = np.asarray(value if isinstance(value, int | np.integer | np.ndarray) else None)
        is_right = (
            array.ndim == dimensions
            and array.dtype.kind in "biu"
            and bool(((least <= array) & (array <= greatest)).all())
        )
    return None if is_right else f"must give {wanted}, but gave {shorten(' '.join(repr(value).split()))}"


def _wrong_shape(value: Any, kind: str, arguments: Sequence[Any], resizes: bool) -> str | None:
    shape, given = _shape(value), [shape for each in arguments if (shape := _shape(each))]
    # A plane that is turned by a quarter keeps its size.
    if not shape or resizes or shape in given or (kind == "Plane" and shape[::-1] in given):
        return None
    sizes = " and ".join(f"{rows}×{columns}" for rows, columns in given) or "no grid"
    return f"gave the shape {shape[0]}×{shape[1]} for {sizes}. If it is meant to, give it resizes=True"


def _shape(value: Any) -> tuple[int, ...]:
    """Of a grid, its objects or a size. Anything else has none."""
    if isinstance(value, tuple) and len(value) == 2:
        return value
    return value.labels.shape if isinstance(value, Objects) else getattr(value, "shape", ())


def _read_only(value: Any) -> Any:
    """Other expressions share the array."""
    if isinstance(value, np.ndarray):
        value = value.view()
        value.flags.writeable = False
    return value
