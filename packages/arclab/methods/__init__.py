"""The built-in methods, and making any method from its name and settings given as text."""

import sys
from collections.abc import Mapping
from typing import Any, get_args, get_origin, get_type_hints

import cloudpickle
from pydantic import TypeAdapter, ValidationError

from arc_tasks import InputError, code
from arc_tasks.settings import explain, no_such_setting
from arclab.execution.method import Method
from arclab.execution.spec import RunSpec
from arclab.methods.compressarc import CompressARCMethod, rebuild
from arclab.methods.conditioned import ConditionedMethod
from arclab.methods.ensemble import EnsembleMethod
from arclab.methods.qwen import QwenMethod
from arclab.methods.search import SearchMethod

__all__ = [
    "CompressARCMethod",
    "ConditionedMethod",
    "EnsembleMethod",
    "QwenMethod",
    "RunSpec",
    "SearchMethod",
    "make_method",
    "rebuild",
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
    cls, given = find_method(name), {key.replace("-", "_"): value for key, value in settings.items()}
    kinds = get_type_hints(cls)
    for key, value in given.items():
        if key not in cls.setting_names():
            raise InputError(no_use(key, cls))
        if isinstance(value, str) and get_origin(kinds[key]) in (tuple, list):
            given[key] = value.split("+")
        elif value in ("none", "None", "null") and type(None) in get_args(kinds[key]):
            given[key] = None
    try:
        method = TypeAdapter(cls).validate_python(given)  # a user's plain dataclass is checked too
    except ValidationError as error:
        raise InputError(explain(error)) from None
    for key in sorted(method.unused() & given.keys()):
        raise InputError(f"{key} has no effect on {cls.name()} with these settings; leave it out")
    return method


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


def no_use(key: str, cls: type[Method], spelling: str = "") -> str:
    """Says which methods take a setting that this one lacks, or else which of its own is nearest."""
    if owners := [f"--method {name}" for name, other in METHODS.items() if key in other.setting_names()]:
        return f"{spelling or key} is an option of {' or '.join(owners)}, not of {cls.name()}"
    return f"{cls.name()} has {no_such_setting(key, cls.setting_names())}"
