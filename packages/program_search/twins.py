"""Calls an operation's native twin, and carries values between NumPy and C++."""

import ctypes
from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np

from program_search import native
from program_search.language import Primitive
from program_search.native import Value, array_at
from program_search.regions import Objects

DTYPES = {"Plane": np.int8, "Original": np.int8, "Mask": np.bool_}
"""All other numbers are int32."""


def twin_of(operation: Primitive) -> int | None:
    """The address of its native function. A user's operation has none, whatever its name."""
    library = native.library()
    return (
        _find(library, operation.name)
        if library and operation.__module__.startswith("program_search.")
        else None
    )


@cache
def _find(library: Any, name: str) -> int | None:
    return library.find_operation(name.encode())


def apply(operation: Primitive, arguments: Sequence[Any]) -> Any:
    """By its twin if it has one."""
    if not (twin := twin_of(operation)):
        return operation.function(*arguments)
    held: list[Any] = []
    given = to_values(arguments, [slot.kinds[0] for slot in operation.slots], held)
    library: Any = native.library()
    has_value = library.apply_operation(twin, given, len(given), ctypes.byref(result := Value()))
    return from_value(result, operation.results[0]) if has_value else None


def to_values(values: Sequence[Any], kinds: Sequence[str], held: list[Any]) -> Any:
    """They point into memory that is added to `held`."""

    def address(array: np.ndarray, kind: str) -> int:
        held.append(data := array.astype(DTYPES.get(kind, np.int32), copy=False).tobytes())
        return ctypes.cast(data, ctypes.c_void_p).value  # type: ignore[arg-type, return-value]

    def convert(value: Any, kind: str) -> Value:
        match kind:
            case "Objects":
                return Value(
                    address(value.labels, kind),
                    address(value.plane, "Plane"),
                    None,
                    *value.labels.shape,
                    value.count,
                )
            case "Choice":
                return _word(str(value))[0]
            case "Size":
                return Value(None, None, None, *value)
            case "Colour" | "Count":
                return Value(number=value)
        return Value(address(value, kind), None, None, *value.shape)

    return (Value * len(values))(*map(convert, values, kinds))


def from_value(value: Value, kind: str) -> Any:
    if kind in ("Colour", "Count"):
        return value.number
    cells = array_at(value.cells, (value.height, value.width), DTYPES.get(kind, np.int32))
    return (
        Objects(array_at(value.plane, cells.shape, np.int8), cells, value.number)
        if kind == "Objects"
        else cells
    )


@cache
def _word(text: str) -> tuple[Value, Any]:
    letters = ctypes.create_string_buffer(text.encode())
    return Value(ctypes.addressof(letters), number=len(letters) - 1), letters
