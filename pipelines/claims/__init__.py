"""Every claim's verdict, from the tables alone, by a rule whose thresholds are in `params.yaml`."""

import json
from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd

from arc_tasks import write_atomically
from pipelines.claims.answers import a1, a2, a3, a4, d1
from pipelines.claims.baseline import b1, c1, d2, solve_rates
from pipelines.claims.checkpoints import c2, c3
from pipelines.claims.decoders import l1, l2, l3, l4
from pipelines.claims.evolution import e1, e2
from pipelines.claims.finding import Tables
from pipelines.claims.losses import r1, t1
from pipelines.claims.size import q1, s1, s2
from pipelines.params.claims import ClaimsParams
from pipelines.tables import RESULTS, table_path, write_table

RULES = (b1, s1, s2, q1, e1, e2, a1, a2, a3, a4, d1, d2, c1, c2, c3, l1, l2, l3, l4, r1, t1)

TABLES = (
    *("baseline/runs", "baseline/milestones", "checkpoints/checkpoints"),
    *("subspace/runs", "subspace/cells", "quantise/roundings", "evolution/runs", "trajectory/runs"),
    *("alignment/sizes", "alignment/pairs", "alignment/nulls", "alignment/runs", "replica/runs"),
    *("qwen_pretrain/run", "qwen_search/runs", "qwen_adapt/runs"),
)

TYPES = {
    **dict.fromkeys(
        ("task", "other_task", "arm", "start"), str
    ),  # some ids, such as 05269061, look like numbers
    **dict.fromkeys(("diverged", "solved", "holds", "scaled", "first_seed", "chosen"), bool),
}


def main(params: ClaimsParams, parts: Mapping[str, Sequence[str]]) -> None:
    """`parts` are each stage's present ones, so that a file left by an earlier profile is not counted."""
    tables = {name: read_table(name, parts[name.split("/")[0]]) for name in TABLES}
    claims = judge(tables, params)
    write_json("claims.json", claims)
    write_json("metrics.json", headlines(claims))
    write_table("solve_rates", solve_rates(tables, params), columns=("step", "measured", "published"))


def judge(tables: Tables, params: ClaimsParams) -> dict[str, Any]:
    stated = params.model_dump(mode="json")
    findings = {rule.__name__.upper(): rule(tables, params) for rule in RULES}
    return {id: {"published": stated[id]["published"], **found.to_json()} for id, found in findings.items()}


def headlines(claims: Mapping[str, Any]) -> dict[str, float]:
    """Each claim's first figure, for `dvc metrics`, which would give every field of a claim a column."""
    first = {id: next(iter(claim["measured"].values())) for id, claim in claims.items() if claim["measured"]}
    reproduced = sum(claim["verdict"] == "reproduced" for claim in claims.values())
    return {"reproduced": reproduced, **{id: figure for id, figure in first.items() if figure is not None}}


def read_table(name: str, parts: Sequence[str] = ()) -> pd.DataFrame:
    paths = [table_path(name, part) for part in parts] or [table_path(name)]
    frames = [pd.read_csv(path, dtype=TYPES) for path in paths]
    # The numbers of a part without rows have no type, and would take the others' away.
    return pd.concat([frame for frame in frames if len(frame)] or frames, ignore_index=True)


def write_json(name: str, content: Mapping[str, Any]) -> None:
    write_atomically(RESULTS / name, (json.dumps(content, indent=2, allow_nan=False) + "\n").encode())
