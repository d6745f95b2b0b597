"""Every claim's verdict, from the tables alone, by a rule whose thresholds are in `params.yaml`."""

from collections.abc import Mapping
from typing import Any

from pipelines.report.findings import Claim
from pipelines.study import Study, declared
from pipelines.tables import training, write_json, write_table


def main(study: Study) -> None:
    evidence = study.evidence()
    write_json("claims.json", claims := {claim.id: claim.judge(evidence) for claim in declared(Claim)})
    write_json("metrics.json", headlines(claims))
    rates = training(evidence["baseline/milestones"]).groupby("step").solved.mean()
    published = study.claims.B1.published.train_by_step
    rows = [
        {"step": step, "measured": rate, "published": published.get(step)} for step, rate in rates.items()
    ]
    write_table("solve_rates", rows, columns=("step", "measured", "published"))


def headlines(claims: Mapping[str, Any]) -> dict[str, Any]:
    """Each claim's first figure and verdict, for `dvc metrics`, which would give every field a column."""
    first = {id: next(iter(claim["measured"].values())) for id, claim in claims.items() if claim["measured"]}
    reproduced = sum(claim["verdict"] == "reproduced" for claim in claims.values())
    figures = {id: figure for id, figure in first.items() if figure is not None}
    verdicts = {id: claim["verdict"] for id, claim in claims.items()}
    return {"reproduced": reproduced, **figures, "verdict": verdicts}
