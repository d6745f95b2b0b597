"""Moves a run from the key that arclab 0.1 or 0.2 gave it to its present one, when it is first asked for.

A key is a hash, and a folder doesn't say what went into it, so the old one is worked out from the spec.
"""

import ast
import hashlib
import shutil
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

from arc_tasks import code
from arclab.execution.spec import RunSpec, users_classes
from arclab.execution.store import RunFolder, Store, key_of

_KEPT_AT_DEFAULT = "seed decoder_seed optimizer learning_rate subspace scale_steps population perturbation"
_OLD_DEFAULTS: dict[str, dict[str, Any]] = {
    "search": {"effort": 1.0},
    "ensemble": {"search_effort": 2.0, "network_work": 80.0},
}


def migrated(spec: RunSpec, store: Store) -> RunFolder:
    """The run's folder. The old one is removed last, so a move that is cut short is made again."""
    new = store.run(spec.key)
    if not _is_unchanged(spec) or not (old := earlier(spec, store)):
        return new
    try:
        with old.locked() as is_ours:
            for name in [path.stem for path in old.path.glob("*.safetensors") if is_ours]:
                if record := old.read(name):
                    new.write(f"state-{len(record['losses'])}" if name == "state" else name, record)
            if is_ours and (about := old.about()):
                new.write_about(about)
    except OSError:  # a store that can't be written is read where it lies
        return old
    if is_ours:
        shutil.rmtree(old.path, ignore_errors=True)
    return new if is_ours else old


def earlier(spec: RunSpec, store: Store) -> RunFolder | None:
    """The run that 0.1 or 0.2 made of it, even if the method has changed since."""
    changed, defaults = spec.settings.changes(), _OLD_DEFAULTS.get(_kind(spec.settings), {})
    then = {name: value for name, value in defaults.items() if name not in changed}
    specs = [spec, *([RunSpec(spec.task, spec.settings, device=spec.device, **then)] if then else [])]
    return next((old for each in specs if (old := store.run(_old_key(each))).path.is_dir()), None)


def _is_unchanged(spec: RunSpec) -> bool:
    """Whether the method still gives this task what it gave then."""
    is_black = not any(any(row) for grid in spec.task.grids for row in grid)
    return set(spec.settings.version) == {1} and not (is_black and _kind(spec.settings) == "conditioned")


def _kind(method: Any) -> str:
    built_in: Any = next(cls for cls in type(method).__mro__ if cls.__module__.startswith("arclab."))
    return built_in.name()


def _old_key(spec: RunSpec) -> str:
    method = spec.settings
    files = {str(n): _digest(Path(path)) for n, path in enumerate(getattr(method, "primitives", ()))}
    if _kind(method) in ("compressarc", "conditioned"):
        named = enumerate((method.optimizer, *method.layer_steps))
        files = {str(n): _digest(code.file_of(name)) for n, name in named if ":" in name}
    classes = [(path := code.file_of_class(cls)) and _digest(path) for cls in users_classes(method)]
    files = {} if _kind(method) == "method" else files
    sources = {"code": [files, classes]} if files or classes else {}
    return key_of({**_identity(method, spec.device), "task": spec.task.digest, **sources})


def _identity(method: Any, device: str) -> dict[str, Any]:
    given = {name: v for name, v in method.settings().items() if name != "steps" or not method.continues}
    described = {"method": method.name(), "settings": given, "device": device}
    if (kind := _kind(method)) in ("compressarc", "conditioned"):
        given["optimizer"] = method.optimizer.rpartition(":")[2]
        given["layer_steps"] = tuple(step.rpartition(":")[2] for step in method.layer_steps)
    match kind:
        case "compressarc":
            given |= {name: getattr(type(method), name) for name in method.unused()}
            given["decoder_seed"] = method.identity()["decoder_seed"]
            kept = {name for name, v in given.items() if v != getattr(type(method), name, None)}
            kept = kept - {"backend", "bits", "sample_every"} | set(_KEPT_AT_DEFAULT.split())
            described |= {"method": kind, "settings": {name: given[name] for name in kept}, "numerics": 1}
            return described | {"backend": method.backend, "decoder_shift": method.identity().get("shift")}
        case "conditioned":
            return described | {"numerics": [1, 1]}
        case "search":
            steered = {name: v for name in ("start_from", "without", "skip") if (v := given[name])}
            return {"method": method.name(), "numerics": 1, "effort": method.effort, **steered}
        case "ensemble":
            search = replace(method.search, effort=method.effort * method.search_effort)
            parts = {"search": _identity(search, device), "network": _identity(method.network, device)}
            settings = [method.effort, method.network_work, method.hints, method.by_evidence]
            return {"method": method.name(), "numerics": 1, "settings": settings, **parts}
        case "qwen":
            whole = {name: int(v) for name, v in given.items() if isinstance(v, float) and v.is_integer()}
            settings = {name: v for name, v in (given | whole).items() if name != "model"}  # type: ignore[assignment]
            return described | {
                "method": kind,
                "numerics": 1,
                "model": method.source.digest,
                "settings": settings,
            }
    return described


@cache
def _digest(path: Path) -> str:
    """A user's file counted by its syntax tree."""
    spelled = (_spelling(ast.parse(source)) for source in code.sources(path))
    return hashlib.sha256("\n".join(spelled).encode()).hexdigest()[:16]


def _spelling(node: object) -> str:
    if isinstance(node, list):
        kept = (n for n in node if not (isinstance(n, ast.Expr) and isinstance(n.value, ast.Constant)))
        return f"[{','.join(map(_spelling, kept))}]"
    if not isinstance(node, ast.AST):
        return ascii(node)
    fields = (f"{name}={_spelling(v)}" for name, v in ast.iter_fields(node) if v is not None and v != [])
    return f"{type(node).__name__}({','.join(fields)})"
