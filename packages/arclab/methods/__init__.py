"""The built-in methods, and making any method from its name and settings given as text."""

import difflib
import sys
from collections.abc import Mapping
from typing import Any, get_origin, get_type_hints

import cloudpickle

from arc_tasks import InputError, code
from arclab.execution.method import Method
from arclab.methods.compressarc import CompressARCMethod
from arclab.methods.conditioned import ConditionedMethod
from arclab.methods.ensemble import EnsembleMethod
from arclab.methods.qwen import QwenMethod
from arclab.methods.search import SearchMethod

__all__ = [
    "CompressARCMethod",
    "ConditionedMethod",
    "EnsembleMethod",
    "QwenMethod",
    "SearchMethod",
    "make_method",
]

METHODS: dict[str, type[Method]] = {
    cls.name(): cls
    for cls in (CompressARCMethod, ConditionedMethod, SearchMethod, EnsembleMethod, QwenMethod)
}


def make_method(name: str, settings: Mapping[str, Any]) -> Method:
    """`name` is built in, or `FILE.py:CLASS`. Values may be text, in which `+` joins the items of a tuple.

    >>> make_method("compressarc", {"layers": "6", "betas": "0.9+0.99"}).changes()
    {'layers': 6, 'betas': (0.9, 0.99)}
    """
    cls = find_method(name)
    try:
        return cls.from_options(dict(_setting(cls, key, value) for key, value in settings.items()))
    except ValueError as error:
        raise InputError(str(error)) from None


def make_arm(settings: Mapping[str, Any], steps: int | None = None) -> Method:
    """From settings that may name their `method`. `steps` is the default for a method that has them."""
    own = dict(settings)
    name = own.pop("method", "compressarc")
    shared = {"steps": steps} if steps and "steps" in find_method(name).setting_names() else {}
    return make_method(name, shared | own)


def find_method(name: str) -> type[Method]:
    if name in METHODS:
        return METHODS[name]
    if ":" not in name:
        raise InputError(f"--method must be {', '.join(METHODS)} or FILE.py:CLASS, not {name!r}")
    if not (isinstance(cls := code.load(name), type) and issubclass(cls, Method)):
        raise InputError(f"{name} is no subclass of arclab.Method")
    if ".py:" in name:  # so that a worker needs no copy of the file
        cloudpickle.register_pickle_by_value(sys.modules[cls.__module__])
    return cls


def _setting(cls: type[Method], key: str, value: Any) -> tuple[str, Any]:
    if (key := key.replace("-", "_")) not in (known := cls.setting_names()):
        nearest = difflib.get_close_matches(key, known, n=1, cutoff=0)[0]
        raise ValueError(f"{cls.name()} has no setting {key!r}; the nearest is {nearest!r}")
    kind, given = get_type_hints(cls)[key], value
    if type(value) is kind:
        return key, value
    from pydantic import TypeAdapter, ValidationError  # slow to import

    if isinstance(value, str) and get_origin(kind) in (tuple, list):
        value = value.split("+")
    elif value in ("none", "None", "null") and type(None) in getattr(kind, "__args__", ()):
        value = None
    try:
        return key, TypeAdapter(kind).validate_python(value)
    except ValidationError as error:
        raise ValueError(f"{key} {error.errors()[0]['msg'].removeprefix('Input ')}, not {given!r}") from None
