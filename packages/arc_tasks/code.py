"""Code as an input to a run: loading a user's own, and noticing edits to it or to a package of ours.

`python -m arc_tasks.code FOLDER...` records those packages' present source as unedited.
"""

import ast
import hashlib
import json
import re
import sys
from collections import defaultdict
from collections.abc import Iterator
from functools import cache
from importlib import import_module
from importlib.util import find_spec, module_from_spec, spec_from_file_location
from pathlib import Path
from types import ModuleType
from typing import Any

from arc_tasks.errors import InputError

RECORD = "source.json"
_ALL_BYTES = "*"
"""The record's entry for a checksum of the files as they were. While it holds, nothing need be parsed."""

_CPP_COMMENT_OR_SPACE = re.compile(r"//[^\n]*|/\*.*?\*/|\s", re.S)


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


def digest_of(reference: str) -> str:
    """Of the file that `load` takes it from."""
    return digest(Path(str(_module(reference.rpartition(":")[0]).__file__)))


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
    digest(path)
    return module


@cache
def digest(path: Path) -> str:
    """Of a Python file, and of those beside it that it imports, as they were when this was first asked."""
    files, found = [path], []
    for file in files:
        found.append(_spelling(tree := ast.parse(file.read_bytes())))
        for node in ast.walk(tree):
            if isinstance(node, ast.Import | ast.ImportFrom):
                for name in (getattr(node, "module", None), *(alias.name for alias in node.names)):
                    beside = path.parent.joinpath(*str(name).split(".")).with_suffix(".py")
                    if beside.is_file() and beside not in files:
                        files.append(beside)
    return _hash(found)


@cache
def edits(package: str) -> dict[str, str]:
    """The parts of a package that differ from its record, such as `layers.py:softmax`, with their digests."""
    spec = find_spec(package)
    assert spec
    folder = Path(str(spec.origin)).parent
    recorded = json.loads((folder / RECORD).read_bytes())
    if recorded.pop(_ALL_BYTES, None) == _checksum(folder):
        return {}
    present = parts(folder)
    return {
        name: present.get(name, "") for name in recorded | present if recorded.get(name) != present.get(name)
    }


@cache
def changed_since_build(sources: Path, library: Path) -> str | None:
    """A message, if a C++ file has. The build leaves their checksums beside the library."""
    built = library.with_name("kernels.sha256").read_text().split()
    for path in sorted(sources.glob("[!.]*")):
        if path.suffix in (".cpp", ".h") and hashlib.sha256(path.read_bytes()).hexdigest() not in built:
            return f"{path} has changed since the build: run `make setup`"
    return None


def parts(folder: Path) -> dict[str, str]:
    """A digest of each function and class, of the rest of each file, and of each C++ file."""
    found: dict[str, list[str]] = defaultdict(list)
    for path in sorted(folder.rglob("[!.]*")):
        file = path.relative_to(folder).as_posix()
        if path.suffix in (".cpp", ".h"):
            found[file].append(_CPP_COMMENT_OR_SPACE.sub("", path.read_text("utf-8")))
        elif path.suffix == ".py":
            for node in filter(_is_code, ast.parse(path.read_bytes(), path).body):
                named = isinstance(node, ast.FunctionDef | ast.ClassDef)
                found[f"{file}:{node.name}" if named else file].append(_spelling(node))  # type: ignore[attr-defined]
    return {name: _hash(texts) for name, texts in found.items()}


def _checksum(folder: Path) -> str:
    files = (path for path in sorted(folder.rglob("[!.]*")) if path.suffix in (".py", ".cpp", ".h"))
    return _hash([f"{path.relative_to(folder).as_posix()} {path.read_bytes()!r}" for path in files])


def _spelling(node: object) -> str:
    """Without comments, docstrings or layout. Unlike `ast.dump`, it is the same on each version of Python."""
    if isinstance(node, list):
        return f"[{','.join(map(_spelling, filter(_is_code, node)))}]"
    return f"{type(node).__name__}({','.join(_fields(node))})" if isinstance(node, ast.AST) else ascii(node)


def _fields(node: ast.AST) -> Iterator[str]:
    for name, value in ast.iter_fields(node):
        if value is not None and value != []:
            yield f"{name}={_spelling(value)}"


def _is_code(node: object) -> bool:
    return not (isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant))


def _hash(texts: list[str]) -> str:
    return hashlib.sha256("\n".join(texts).encode()).hexdigest()[:16]


if __name__ == "__main__":
    for each in map(Path, sys.argv[1:]):
        (each / RECORD).write_text(json.dumps({_ALL_BYTES: _checksum(each), **parts(each)}, indent=0) + "\n")
