"""The README's figures about the study are those of the tracked results."""

import json
import re
from collections import Counter
from pathlib import Path

import pandas as pd
import pytest

from pipelines.params.study import PARAMS, read_yaml
from pipelines.report.sections import fill

ROOT = Path(__file__).parents[2]
CLAIMS = json.loads((ROOT / "results/claims.json").read_bytes())


def section(heading):
    """On one line, without the targets of its links."""
    text = (ROOT / "README.md").read_text("utf-8").split(f"\n## {heading}\n")[1].split("\n## ")[0]
    return " ".join(re.sub(r"\]\(.*?\)", "]", text).split())


def stated(id, template):
    claim = CLAIMS[id]
    return fill(template, {"n": claim["n"], **claim["measured"]})


def runs_of(stage):
    return pd.concat(
        pd.read_csv(path, dtype={"task": str}) for path in (ROOT / "results" / stage / "runs").glob("*.csv")
    )


def findings():
    verdicts = Counter(claim["verdict"] for claim in CLAIMS.values())
    bare = sum(claim["interval"] is None for claim in CLAIMS.values())
    subspace = runs_of("subspace").dropna(subset="dimension")
    smallest = subspace.query("first_seed and scaled and solved").groupby("task").dimension.min()
    passes = runs_of("evolution").query("optimizer == 'es'").passes.max()
    low, high = CLAIMS["C3"]["interval"]["gain"]
    last = round(CLAIMS["C3"]["measured"]["last"] * CLAIMS["C3"]["n"])
    confidence = read_yaml(ROOT / PARAMS)["claims"]["confidence"]
    return [
        f"Of {len(CLAIMS)} published claims, {verdicts['reproduced']} are reproduced, "
        f"{verdicts['not reproduced']} are not, {verdicts['inconclusive']} are inconclusive, and "
        f"{verdicts['not run at this scale']} was not run",
        f"Only {len(CLAIMS) - bare} have a confidence interval: for the other {bare},",
        stated("S1", "{tasks_solved_with_scaled_steps} of {n} puzzles are solved")
        + f" in {smallest.max():,.0f} random directions or fewer",
        stated("S1", "default rate, only {tasks_solved_with_default_steps} are solved")
        + f" in up to {subspace.dimension.max():,.0f}.",
        stated("Q1", "about {median_bits} bits"),
        stated("E1", "Of {n} searches, {runs_solved} solved") + f" their puzzle in {passes:,} forward passes",
        stated("D2", "over {n} tasks (AUC {vote_auc:.2f})"),
        stated("D2", "is weaker ({auc:.2f}), and the loss is near chance ({score_auc:.2f})"),
        stated("C3", "in {fewest_distinct!c} solved runs") + f", and the last checkpoint in {last} ",
        fill("{low:+.0p} to {high:+.0p} points", {"low": low, "high": high}) + f", at {confidence:.0%}",
    ]


def test_every_number_in_the_findings_is_a_tracked_result():
    rest = section("The study")
    for phrase in findings():
        assert phrase in rest
        rest = rest.replace(phrase, "", 1)
    assert re.findall(r"\b\d[\d,.]*", rest) == [], "add a phrase for each of these numbers to findings()"


def test_the_vote_predicts_better_than_the_count_over_the_whole_interval():
    assert CLAIMS["D2"]["interval"]["vote_gain"][0] > 0


@pytest.mark.parametrize("id", ["C3", "R1", "T1"])
def test_what_is_said_to_show_no_gain_has_an_interval_around_zero(id):
    low, high = CLAIMS[id]["interval"]["gain"]
    assert low < 0 < high


def test_the_solve_rates_in_the_limits_are_the_tracked_ones():
    limits = section("Limits")
    assert stated("B1", "{train_solved} of {train_tasks} training tasks") in limits
    assert stated("B1", "{eval_solved} of {eval_tasks} evaluation tasks") in limits
    assert stated("B1", "own run solved {authors_solved} ") in limits
    assert fill("{train:.0%} and {eval:.0%} of all", CLAIMS["B1"]["published"]) in limits


@pytest.mark.parametrize(
    ("page", "row"), [("README.md", "as arclab runs it"), ("docs/ensemble.md", "CompressARC, in arclab")]
)
def test_the_tables_of_solvers_give_compressarcs_tracked_rate(page, row):
    (line,) = (line for line in (ROOT / page).read_text("utf-8").splitlines() if row in line)
    assert stated("B1", "| {eval:.0%} |") in line
