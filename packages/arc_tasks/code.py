"""A user's code as an input to a run: loading it, and naming it by its content."""

import ast
import hashlib
import sys
from functools import cache
from importlib import import_module
from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path
from types import ModuleType
from typing import Any

import cloudpickle

from arc_tasks.errors import InputError


def load(reference: str) -> Any:
    """What `file.py:name` or `module:name` stands for.

    >>> load("math:tau")
    6.283185307179586
    """
    place, _, name = reference.rpartition(":")
    try:
        return getattr(_module(place), name)
    except Exception as error:  # a user's file may raise anything
        raise InputError(f"{reference} can't be loaded: {type(error).__name__}: {error}") from None


def absolute(reference: str) -> str:
    """So that a process in another folder finds the same file. Any other text stays as it is."""
    place, _, name = reference.rpartition(":")
    return f"{Path(place).resolve()}:{name}" if place.endswith(".py") else reference


def file_of(reference: str) -> Path:
    return Path(str(_module(reference.rpartition(":")[0]).__file__))


def by_content(reference: str) -> str:
    """With its file's digest in place of the file. A name that is no reference stays as it is."""
    return f"{digest(file_of(reference))}:{reference.rpartition(':')[2]}" if ":" in reference else reference


def file_of_class(cls: type) -> Path | None:
    file = Path(getattr(sys.modules.get(cls.__module__), "__file__", None) or "")
    return file.resolve() if file.is_file() else None


def digest_of_class(cls: type) -> str:
    """A class from a notebook has no file, so it is the same only until the kernel restarts."""
    return (
        digest(file) if (file := file_of_class(cls)) else hashlib.sha256(cloudpickle.dumps(cls)).hexdigest()
    )


def _module(place: str) -> ModuleType:
    return _run_file(Path(place).resolve()) if place.endswith(".py") else import_module(place)


@cache
def _run_file(path: Path) -> ModuleType:
    name = f"{path.stem}_{hashlib.sha256(bytes(path)).hexdigest()[:8]}"
    spec = spec_from_file_location(name, path)
    assert spec
    sys.modules[name] = module = module_from_spec(spec)
    sys.path.append(str(path.parent))  # for the files beside it
    # Cached bytecode would miss an edit of the same length within one second.
    exec(compile(path.read_bytes(), path, "exec"), vars(module))
    sources(path)
    return module


def digest(path: Path) -> str:
    return hashlib.sha256(repr(sources(path)).encode()).hexdigest()[:16]


@cache
def sources(path: Path) -> list[bytes]:
    """Of a Python file, and of those beside it that it imports, as they were when this was first asked."""
    files, found = [path], []
    for file in files:
        found.append(file.read_bytes())
        for node in ast.walk(ast.parse(found[-1])):
            if isinstance(node, ast.Import | ast.ImportFrom):
                for name in (getattr(node, "module", None), *(alias.name for alias in node.names)):
                    beside = path.parent.joinpath(*str(name).split(".")).with_suffix(".py")
                    if beside.is_file() and beside not in files:
                        files.append(beside)
    return found


@cache
def changed_since_build(sources: Path, library: Path) -> str | None:
    """A message, if a C++ file has. The build leaves their checksums beside the library."""
    built = library.with_name("kernels.sha256").read_text().split()
    for path in sorted(sources.glob("[!.]*")):
        if path.suffix in (".cpp", ".h") and hashlib.sha256(path.read_bytes()).hexdigest() not in built:
            return f"{path} has changed since the build: run `make setup`"
    return None
