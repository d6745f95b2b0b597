"""What a primitive is."""

import inspect
from collections.abc import Callable
from functools import cached_property, update_wrapper
from typing import Any, Generic, Literal, ParamSpec, TypeVar, get_args, get_origin, get_type_hints

from program_search.regions import Objects
from program_search.values import Colour, Count, Mask, Numbers, Original, Plane, Size

P = ParamSpec("P")
R = TypeVar("R")

KINDS: dict[Any, str] = {
    Plane: "Plane",
    Mask: "Mask",
    Numbers: "Numbers",
    Objects: "Objects",
    Colour: "Colour",
    Count: "Count",
}
"""What a primitive may give."""
_ARGUMENT_KINDS = KINDS | {Original: "Original", Size: "Size"}

Parameter = str | tuple[Any, ...]
"""A kind's name, or the choices of a `Literal`."""


class Primitive(Generic[P, R]):
    """A function that programs may use. It is called like the function."""

    def __init__(self, function: Callable[P, R], bits: int, work: int, resizes: bool, selects: bool) -> None:
        update_wrapper(self, function)
        self.function, self.name = function, function.__name__
        self.bits, self.work, self.resizes, self.selects = bits, work, resizes, selects
        if bits < 1 or work < 1:
            raise ValueError(
                f"primitive {self.name}: bits and work must be at least 1, not {bits} and {work}"
            )

    def __call__(self, *args: P.args, **kwargs: P.kwargs) -> R:
        return self.function(*args, **kwargs)

    def __repr__(self) -> str:
        return self.name

    def __reduce__(self) -> str:
        return self.name

    @cached_property
    def signature(self) -> tuple[tuple[Parameter, ...], str]:
        """The kinds that it takes, and the kind that it gives."""
        hints = get_type_hints(self.function, include_extras=True)
        parameters = tuple(
            get_args(hint) if get_origin(hint := hints.get(name)) is Literal else self._kind(name, hint)
            for name in inspect.signature(self.function).parameters
        )
        result = hints.get("return")
        if type(None) in get_args(result):
            result = get_args(result)[0]
        return parameters, self._kind("its result", result, KINDS)

    def _kind(self, what: str, hint: Any, kinds: dict[Any, str] = _ARGUMENT_KINDS) -> str:
        if hint not in kinds:
            raise ValueError(f"primitive {self.name}: annotate {what} as one of {', '.join(kinds.values())}")
        return kinds[hint]


def primitive(
    *, bits: int = 5, work: int = 10, resizes: bool = False, selects: bool = False
) -> Callable[[Callable[P, R]], Primitive[P, R]]:
    """Makes a function a primitive. It returns None for arguments that it makes no sense of.

    `bits` is what it adds to a program's length. `work` is about the microseconds of a call on a small grid.
    `resizes` says that the plane it gives may have another size than those it takes.
    `selects` says that it only picks out some cells, so that other primitives are soon tried on its result.
    """
    return lambda function: Primitive(function, int(bits), int(work), resizes, selects)
