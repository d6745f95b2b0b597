"""Every claim's verdict, from the tables alone, by a rule whose thresholds are in `params.yaml`."""

from collections.abc import Mapping
from typing import Any

from pipelines.claims.answers import a1, a2, a3, a4, d1
from pipelines.claims.baseline import b1, c1, d2, solve_rates
from pipelines.claims.checkpoints import c2, c3
from pipelines.claims.decoders import l1, l2, l3, l4
from pipelines.claims.evolution import e1, e2
from pipelines.claims.losses import r1, t1
from pipelines.claims.size import q1, s1, s2
from pipelines.frames import Parts, Tables, read_tables, write_json
from pipelines.params.claims import ClaimsParams
from pipelines.tables import write_table

RULES = (b1, s1, s2, q1, e1, e2, a1, a2, a3, a4, d1, d2, c1, c2, c3, l1, l2, l3, l4, r1, t1)

TABLES = (
    *("baseline/runs", "baseline/milestones", "checkpoints/checkpoints"),
    *("subspace/runs", "subspace/cells", "quantise/roundings", "evolution/runs", "trajectory/runs"),
    *("alignment/sizes", "alignment/pairs", "alignment/nulls", "alignment/runs", "replica/runs"),
    *("qwen_pretrain/run", "qwen_search/runs", "qwen_adapt/runs"),
)


def main(params: ClaimsParams, parts: Parts) -> None:
    tables = read_tables(TABLES, parts)
    claims = judge(tables, params)
    write_json("claims.json", claims)
    write_json("metrics.json", headlines(claims))
    write_table("solve_rates", solve_rates(tables, params), columns=("step", "measured", "published"))


def judge(tables: Tables, params: ClaimsParams) -> dict[str, Any]:
    stated = params.model_dump(mode="json")
    findings = {rule.__name__.upper(): rule(tables, params) for rule in RULES}
    return {id: {"published": stated[id]["published"], **found.to_json()} for id, found in findings.items()}


def headlines(claims: Mapping[str, Any]) -> dict[str, Any]:
    """Each claim's first figure and verdict, for `dvc metrics`, which would give every field a column."""
    first = {id: next(iter(claim["measured"].values())) for id, claim in claims.items() if claim["measured"]}
    reproduced = sum(claim["verdict"] == "reproduced" for claim in claims.values())
    figures = {id: figure for id, figure in first.items() if figure is not None}
    verdicts = {id: claim["verdict"] for id, claim in claims.items()}
    return {"reproduced": reproduced, **figures, "verdict": verdicts}
