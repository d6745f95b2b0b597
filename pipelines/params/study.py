"""The whole of `params.yaml`, checked before any stage starts."""

from pathlib import Path
from typing import Any, Self

from pydantic import ValidationError, model_validator
from ruamel.yaml import YAML, YAMLError

from arc_tasks import InputError
from arclab import Compute
from pipelines.params.ablation import AblationParams
from pipelines.params.alignment import AlignmentParams
from pipelines.params.baseline import BaselineParams
from pipelines.params.checkpoints import CheckpointsParams
from pipelines.params.claims import ClaimsParams
from pipelines.params.conditioned import ConditionedParams
from pipelines.params.ensemble import EnsembleCheckParams, EnsembleParams
from pipelines.params.evaluation import EvaluationParams
from pipelines.params.evolution import EvolutionParams
from pipelines.params.quantise import QuantiseParams
from pipelines.params.qwen import QwenParams
from pipelines.params.replica import ReplicaParams
from pipelines.params.search import SearchParams
from pipelines.params.section import Section
from pipelines.params.subspace import SubspaceParams
from pipelines.params.trajectory import TrajectoryParams

PARAMS = Path("params.yaml")

TABLE_STAGES = ("ensemble_fit", "solvers", "calibration", "claims", "report")
"""These train nothing: they read the others' tables."""

STAGES = (
    "fingerprints",
    *("baseline", "checkpoints", "subspace", "quantise", "evolution", "trajectory", "alignment", "replica"),
    *("qwen_pretrain", "qwen_search", "qwen_adapt", "conditioned", "ablation", "search"),
    *("ensemble", "ensemble_check", "evaluation"),
    *TABLE_STAGES,
)


class Study(Section):
    compute: Compute
    baseline: BaselineParams
    subspace: SubspaceParams
    quantise: QuantiseParams
    evolution: EvolutionParams
    trajectory: TrajectoryParams
    checkpoints: CheckpointsParams
    alignment: AlignmentParams
    replica: ReplicaParams
    qwen: QwenParams
    conditioned: ConditionedParams
    ablation: AblationParams
    search: SearchParams
    ensemble: EnsembleParams
    ensemble_check: EnsembleCheckParams
    evaluation: EvaluationParams
    claims: ClaimsParams

    @model_validator(mode="after")
    def _sections_agree(self) -> Self:
        for part in self.checkpoints.parts:
            if part not in self.baseline.parts:
                raise ValueError(f"checkpoints.parts: {part} is not one of baseline.parts")
        draws, percentile = self.alignment.null_draws, self.claims.L3.percentile
        if (draws + 1) * (100 - percentile) < 100:
            raise ValueError(f"alignment.null_draws: {draws} draws can't show the percentile {percentile:g}")
        return self

    def section(self, stage: str) -> Section:
        if stage == "fingerprints":
            return Section()
        if stage in TABLE_STAGES:
            return self.claims
        return self.qwen if stage.startswith("qwen") else getattr(self, stage)

    def parts(self, stage: str) -> tuple[str, ...]:
        """What `dvc.yaml` splits a stage by, if it does."""
        parts = {
            "baseline": tuple(self.baseline.parts),
            "subspace": self.subspace.tasks,
            "quantise": self.subspace.tasks,
            "evolution": self.evolution.tasks,
            "checkpoints": self.checkpoints.parts,
            "qwen_adapt": self.qwen.parts,
            "ensemble": tuple(self.ensemble.arms),
            "evaluation": tuple(self.evaluation.parts),
        }
        return parts.get(stage, ())


def read_yaml(path: Path) -> Any:
    """With DVC's own parser, since PyYAML takes 1e-3 for text."""
    try:
        return YAML(typ="safe", pure=True).load(path.read_bytes())
    except (OSError, YAMLError) as error:
        raise InputError(f"{path}: {' '.join(str(error).split())}") from None


def check(values: Any) -> Study:
    try:
        return Study.model_validate(values)
    except ValidationError as error:
        # A misspelt key also leaves one missing, and the misspelling is the more useful to hear of.
        fault = min(error.errors(), key=lambda fault: fault["type"] == "missing")
        match fault["type"]:
            case "extra_forbidden" | "unexpected_keyword_argument":
                cause = "unknown key"
            case "missing":
                cause = "missing"
            case "value_error":
                cause = str(fault["ctx"]["error"])
            case _:
                cause = f"{fault['msg'].removeprefix('Input ')}, not {fault['input']!r}"
        place = ".".join(map(str, fault["loc"]))
        raise InputError(": ".join(filter(None, [str(PARAMS), place, cause]))) from None
