"""`arclab verify`."""

import math
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from arc_tasks import InputError
from arc_tasks.errors import describe, located, printable
from arc_tasks.files import read_json
from arclab.cli.messages import FAILED, refusing, show
from arclab.cli.options import BackendName, backend_here

_Kind = Literal["compressarc", "losses", "published"]
_KEYS: dict[_Kind, set[str]] = {
    "compressarc": {"salt", "gradients", "trajectory"},
    "losses": {"replica", "focal"},
    "published": {"solved_by_attempt_1"},
}
_FORMAT = 1


def verify(
    paths: Annotated[
        list[str], typer.Argument(metavar="PATH...", help="Reference files, or folders of them.")
    ],
    backend: Annotated[BackendName, typer.Option(help="auto checks torch and fused.")] = BackendName.auto,
) -> None:
    """Check this installation against files of reference outputs."""
    files = {file: _read(file) for path in paths for file in _files(path)}
    if all(kind == "published" for kind, _ in files.values()):
        raise InputError(f"{', '.join(paths)}: no file of reference outputs, so there is nothing to check")
    with refusing():
        fastest = backend_here(backend)
    ways = [("torch", "float64"), ("torch", "float32")] * (backend in ("auto", "torch"))
    ways += [(fastest, "float32")] * (fastest != "torch")

    verdicts: dict[Path, bool] = {}
    for file, (kind, document) in files.items():
        if kind == "published":
            show(f"{printable(str(file))}\n  skipped: it lists published results, and holds no outputs")
            continue
        with located(file):
            worst = _worst_errors(kind, document, ways)
        verdicts[file] = all(error <= bound for _, error, bound in worst.values())
        show(printable(str(file)))
        for way, (name, error, bound) in worst.items():
            verdict = "ok" if error <= bound else "FAILED"
            figures = f"worst error {error:.1e}, bound {bound:.0e}" if bound else "must be exact"
            show(f"  {verdict:8}{way:15}{figures}, in {printable(name)}")
    show(f"{sum(verdicts.values())} of {len(verdicts)} within bounds")
    if not all(verdicts.values()):
        raise typer.Exit(FAILED)


def _files(name: str) -> Iterator[Path]:
    path = Path(name)
    if not path.is_dir():
        yield path
        return
    for file in sorted(path.rglob("*.[jJ][sS][oO][nN]")):
        if not any(part.startswith(".") for part in file.relative_to(path).parts):
            yield file


def _read(file: Path) -> tuple[_Kind, Any]:
    document = read_json(file)
    for kind, keys in _KEYS.items():
        if isinstance(document, dict) and keys & document.keys():
            if kind == "published":
                return kind, document
            if (version := document.get("format")) != _FORMAT:
                raise InputError(f"{file}: format is {describe(version)}; this release reads {_FORMAT}")
            for place in _empty_places(document):
                raise InputError(f"{file}: {place} is empty, so the reference lacks figures")
            return kind, document
    raise InputError(f"{file}: not a file of reference outputs, of CompressARC or of the losses")


def _empty_places(document: dict[str, Any]) -> Iterator[str]:
    """Where figures should be and none are. Nothing would be compared there, so nothing could fail."""
    pending = [(key, value) for key, value in document.items() if key not in ("name", "salt", "task")]
    while pending:
        place, value = pending.pop()
        if value in (None, "", [], {}):
            yield place
        elif isinstance(value, dict):
            pending += [(f"{place}.{key}", item) for key, item in value.items()]
        elif isinstance(value, list):
            pending += [(f"{place}[{index}]", item) for index, item in enumerate(value)]


def _worst_errors(
    kind: _Kind, document: Any, ways: list[tuple[str, str]]
) -> dict[str, tuple[str, float, float]]:
    """For each way of computing, the figure that is nearest its bound or furthest beyond it."""
    import torch

    from arclab import compressarc_reference, loss_reference

    checks: dict[str, list[Any]] = {}
    try:
        if kind == "losses":
            errors = loss_reference.errors(document)
            checks["torch float64"] = [(name, error, loss_reference.BOUND) for name, error in errors.items()]
        else:
            for backend, dtype in ways:
                way: dict[str, Any] = {"backend": backend, "dtype": getattr(torch, dtype)}
                checks[f"{backend} {dtype}"] = compressarc_reference.checks(document, **way)
    except KeyError as error:
        raise InputError(f"the reference is missing the key {error}") from None
    except (
        AttributeError,
        LookupError,
        MemoryError,
        OverflowError,
        RuntimeError,
        TypeError,
        ValueError,
    ) as error:
        raise InputError(f"the reference is malformed: {error}") from None
    return {way: max(found, key=lambda check: _excess(*check[1:])) for way, found in checks.items()}


def _excess(error: float, bound: float) -> float:
    if error == 0:
        return 0.0 if bound else -1.0
    return error / bound if bound and not math.isnan(error) else math.inf
