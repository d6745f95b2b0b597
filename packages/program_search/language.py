"""What an operation is. Its declaration drives the parser, the printer, the interpreter and the search."""

import inspect
import types
from collections import abc
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, update_wrapper
from typing import (
    Annotated,
    Any,
    Generic,
    Literal,
    ParamSpec,
    TypeVar,
    Union,
    get_args,
    get_origin,
    get_type_hints,
)

P = ParamSpec("P")
R = TypeVar("R")

CELLWISE = frozenset({"Plane", "Mask", "Numbers"})
LISTED_RESULTS = ("Plane", "Mask", "Numbers", "Objects", "Colour", "Count")
LISTED_ARGUMENTS = (*LISTED_RESULTS, "Original", "Size")
"""The kinds that the search lists expressions of, and those that it has as arguments."""


@dataclass(frozen=True)
class Slot:
    """What may be written for a parameter."""

    name: str
    kinds: tuple[str, ...]
    choices: tuple[Any, ...] = ()
    binds: str | None = None
    """For a function, the kind of its variable. `kinds` are then those of its body."""
    narrowed: str = ""
    """Which values of its kind the search over objects tries."""

    def takes(self, kind: str) -> bool:
        return kind in self.kinds or (kind, True) in (
            ("Plane", "Original" in self.kinds),
            ("Objects", "List" in self.kinds),
        )

    def __str__(self) -> str:
        kinds = " | ".join(map(str, self.choices) if self.choices else self.kinds).replace(
            "Original", "Plane"
        )
        return f"{self.binds} -> {kinds}" if self.binds else kinds


class Primitive(Generic[P, R]):
    """An operation that programs may use. It is called like its function."""

    def __init__(
        self,
        function: Callable[P, R],
        bits: int,
        work: int,
        resizes: bool,
        selects: bool,
        phrase: str = "",
        tightness: int = 0,
    ) -> None:
        update_wrapper(self, function)
        self.function, self.name = function, function.__name__
        self.bits, self.work, self.resizes, self.selects = bits, work, resizes, selects
        self.phrase, self.tightness = phrase, tightness

    def __call__(self, *args: P.args, **kwargs: P.kwargs) -> R:
        return self.function(*args, **kwargs)

    def __repr__(self) -> str:
        return self.name

    def __reduce__(self) -> str:
        return self.name

    @cached_property
    def result(self) -> Slot:
        return self._slot("its result", self._hints.get("return"))

    @cached_property
    def results(self) -> tuple[str, ...]:
        return self.result.kinds

    @cached_property
    def is_step(self) -> bool:
        """A step is also given the `State`, which a program doesn't write."""
        return self.results == ("Step",)

    @cached_property
    def slots(self) -> tuple[Slot, ...]:
        names = list(inspect.signature(self.function).parameters)[self.is_step :]
        return tuple(self._slot(name, self._hints.get(name)) for name in names)

    @cached_property
    def is_listed(self) -> bool:
        """Whether the search can try it with every choice of arguments."""
        plain = (
            each.choices or (len(each.kinds) == 1 and each.kinds[0] in LISTED_ARGUMENTS and not each.binds)
            for each in self.slots
        )
        return not self.phrase and bool(self.slots) and all(plain) and self.results[0] in LISTED_RESULTS

    @property
    def usage(self) -> str:
        """How it is written, with the kind of each argument."""
        if not self.phrase:
            return f"{self.name}({', '.join(map(str, self.slots))}) -> {self.results[0]}"
        return self.phrase.format(*(f"<{' | '.join(slot.kinds)}>" for slot in self.slots), name="NAME")

    @cached_property
    def _hints(self) -> dict[str, Any]:
        return get_type_hints(self.function, include_extras=True)

    def _slot(self, name: str, hint: Any) -> Slot:
        origin, parts = get_origin(hint), get_args(hint)
        if origin is Literal:
            return Slot(name, ("Choice",), parts)
        if origin is abc.Callable:
            variables = [kind for each in parts[0] if (kind := self._slot(name, each).kinds[0]) != "Step"]
            return Slot(name, self._slot(name, parts[1]).kinds, binds=next(iter(variables), None))
        if origin in (Union, types.UnionType):
            slots = [self._slot(name, each) for each in parts if each is not type(None)]
            return Slot(name, tuple(each.kinds[0] for each in slots), narrowed=slots[0].narrowed)
        if origin is Annotated:
            return Slot(name, (parts[1],), narrowed="".join(parts[2:]))
        if hasattr(hint, "KIND"):
            return Slot(name, (hint.KIND,))
        raise ValueError(f"primitive {self.name}: annotate {name} as one of {', '.join(LISTED_ARGUMENTS)}")


def primitive(
    *, bits: int = 5, work: int = 10, resizes: bool = False, selects: bool = False
) -> Callable[[Callable[P, R]], Primitive[P, R]]:
    """Makes a function an operation, written `name(arguments)`. It returns None where it makes no sense.

    `bits` is what it adds to a program's length. `work` is about the microseconds of a call on a small grid.
    `resizes` says that the plane it gives may have another size than those it takes.
    `selects` says that it only picks out some cells, so that other primitives are soon tried on its result.
    """
    if bits < 1 or work < 1:
        raise ValueError(f"bits and work must be at least 1, not {bits} and {work}")
    return lambda function: Primitive(function, int(bits), int(work), resizes, selects)


def phrase(words: str, *, bits: int, tightness: int = 0) -> Callable[[Callable[P, R]], Primitive[P, R]]:
    """Makes a function an operation that is written in words, with `{}` for each argument.

    `{name}` names the variable of its functions. If it ends in a colon, its last argument is the lines down
    to `end`. A phrase that is tighter than the one around it needs no brackets.
    """
    return lambda function: Primitive(function, bits, 5, False, False, words, tightness)
