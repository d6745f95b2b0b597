"""The stages of `dvc.yaml`, with all of `params.yaml` checked before any of them starts.

A stage's module has a `main`, which asks by name for any of `params`, `part`, `lab` and `study`. It may also
have `Params`, a `check(study)` across blocks, claims and sections of the report.
"""

import inspect
from contextlib import ExitStack, nullcontext
from functools import cache, reduce
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import Any, TypeVar

from pydantic import ConfigDict, StrictBool, ValidationError, create_model
from ruamel.yaml import YAML, YAMLError

from arc_tasks import InputError
from arclab import Compute
from pipelines.blocks import Block, Extensible
from pipelines.checkout import ROOT
from pipelines.report.findings import Claim, ClaimsParams, Evidence
from pipelines.report.scores import write_scores
from pipelines.sharing import shared_runs
from pipelines.tables import mark_results
from pipelines.tracked import TrackedLab

PARAMS = Path("params.yaml")
Kind = TypeVar("Kind")
Step = tuple[str, str | None]
"""A stage, and one of its parts if it has any."""


def read_yaml(path: Path) -> Any:
    """With DVC's own parser, since PyYAML takes 1e-3 for text."""
    try:
        return YAML(typ="safe", pure=True).load(path.read_bytes())
    except (OSError, YAMLError) as error:
        raise InputError(f"{path}: {' '.join(str(error).split())}") from None


MODULES = {
    path.stem: ".".join(path.relative_to(ROOT).with_suffix("").parts)
    for path in ROOT.glob("pipelines/**/[!_]*.py")
    if b"\ndef main(" in path.read_bytes()
}
STAGES = {name: stage for name, stage in read_yaml(ROOT / "dvc.yaml")["stages"].items() if name in MODULES}


def _modules() -> dict[str, ModuleType]:
    return {stage: import_module(MODULES[stage]) for stage in STAGES}


def definition(stage: str) -> dict[str, Any]:
    """What `dvc.yaml` says of a stage, or of each of its parts."""
    return STAGES[stage].get("do", STAGES[stage])


def takes_lab(stage: str) -> bool:
    """The other stages only read tables, in seconds."""
    return "lab" in inspect.signature(_modules()[stage].main).parameters


def declared(kind: type[Kind]) -> dict[Kind, str]:
    """Every claim or section, with its stage, in the order of `dvc.yaml`."""
    found = ((each, stage) for stage, module in _modules().items() for each in vars(module).values())
    return {each: stage for each, stage in found if isinstance(each, kind)}


class Study(Extensible):
    """A block that no stage declares is the user's own."""

    model_config = ConfigDict(extra="ignore")
    compute: Compute
    upload: StrictBool = False

    def parts(self, stage: str) -> tuple[str, ...]:
        """What `dvc.yaml` splits a stage by, if it does."""
        each = STAGES.get(stage, {}).get("foreach", ())
        listed = reduce(getattr, each[2:-1].split("."), self) if isinstance(each, str) else each  # "${a.b}"
        return tuple(map(str, listed))

    def evidence(self) -> Evidence:
        return Evidence(self.parts, self.claims)

    def steps(self) -> list[Step]:
        """Every stage and part, in the order of `dvc.yaml` but with the verdicts and the report last."""
        stages = sorted(STAGES, key=lambda stage: stage in ("claims", "report"))
        return [(stage, part) for stage in stages for part in self.parts(stage) or [None]]

    def run(self, *steps: Step) -> None:
        """They share one lab, whose workers take seconds to start."""
        with ExitStack() as stack:
            lab = cache(lambda: stack.enter_context(TrackedLab(self.compute, upload=self.upload)))
            for stage, part in steps:
                if part not in ((parts := self.parts(stage)) or [None]):
                    takes = f"one of the parts {', '.join(parts)}" if parts else "no part"
                    raise InputError(f"{stage} takes {takes}")
                if len(steps) > 1:
                    print(f"Running stage {stage} {part or ''}", flush=True)
                mark_results()
                asked = inspect.signature((module := _modules()[stage]).main).parameters
                given = {"params": getattr(self, _block_of(module), None), "part": part, "study": self}
                if "lab" in asked:
                    lab().begin(stage)
                with shared_runs(lab(), stage, part) if "lab" in asked else nullcontext():
                    module.main(*(lab() if name == "lab" else given[name] for name in asked))
                write_scores(self.evidence())


def _block_of(module: ModuleType) -> str:
    """A block has the name of the module that defines its `Params`, so several stages can share one."""
    return getattr(module, "Params", Block).__module__.rpartition(".")[2]


@cache
def _model() -> type[Study]:
    claims: dict[str, Any] = {claim.id: (claim.block(), ...) for claim in declared(Claim)}
    modules = [module for module in _modules().values() if hasattr(module, "Params")]
    blocks: dict[str, Any] = {_block_of(module): (module.Params, ...) for module in modules}
    blocks["claims"] = create_model("Claims", __base__=ClaimsParams, **claims), ...
    return create_model("Study", __base__=Study, **blocks)


def check(values: Any) -> Study:
    try:
        study = _model().model_validate(values)
    except ValidationError as error:
        # A misspelt key also leaves one missing, and the misspelling is the more useful to hear of.
        fault = min(error.errors(), key=lambda fault: fault["type"] == "missing")
        own = {"missing": "missing", "value_error": fault["msg"].removeprefix("Value error, ")}
        own |= dict.fromkeys(("extra_forbidden", "unexpected_keyword_argument"), "unknown key")
        cause = own.get(fault["type"], f"{fault['msg'].removeprefix('Input ')}, not {fault['input']!r}")
        place = ".".join(map(str, fault["loc"]))
        raise InputError(": ".join(filter(None, [str(PARAMS), place, cause]))) from None
    for module in _modules().values():
        if hasattr(module, "check"):
            module.check(study)
    return study
