"""What the manual says of the solvers is what their stages measured."""

import json
from pathlib import Path

import pandas as pd
import pytest

import arc_tasks
from arclab.methods.ensemble.chance import FIT
from program_search import PRIMITIVES

ROOT = Path(__file__).parents[2]


def page(name):
    return " ".join((ROOT / name).read_text("utf-8").split())


def table(name):
    return pd.read_csv(ROOT / "results" / f"{name}.csv")


def test_the_search_page_gives_every_tracked_effort():
    rows = [
        f"| `{row.set}` | {row.effort:g} | {row.solved} of {row.tasks} | {row.work:.1f} |"
        for row in table("search/efforts").itertuples()
    ]
    assert f"|---| {' '.join(rows)} The" in page("docs/search.md")


def test_the_search_page_says_how_far_a_short_program_can_be_trusted():
    exact = table("search/design").query("set == 'arc1/design' and exact")
    for solved in (exact.query("bits < 30").solved, exact.query("bits >= 40").solved):
        assert f"for {solved.sum()} of {len(solved)}" in page("docs/search.md")


def test_each_primitive_is_used_by_three_design_tasks():
    uses = table("search/primitives").set_index("primitive").tasks
    assert [each.name for each in PRIMITIVES if uses.get(each.name, 0) < 3] == []


def test_the_conditioned_page_gives_its_tracked_check():
    text = page("docs/conditioned.md")
    for row in table("conditioned/check").itertuples():
        cost = f"{row.work:.0f} | {row.share_of_published_work:.0%}"
        assert f"| {row.steps} | {row.solved} | {row.first_attempt} | {cost} |" in text
    assert f"{row.low:.0%} to {row.high:.0%} of the tasks" in text
    assert f"its {row.settled} runs that settled, {row.settled_and_solved} are right" in text


def difference(row):
    if pd.isna(row.low):
        return ""
    gain, low, high = (f"{round(100 * x):+}" for x in (row.difference, row.low, row.high))
    return f"{gain} ({low} to {high}) ".replace("+0", "0").replace("-", "−")


@pytest.mark.parametrize(
    ("arms", "name"), [("ablation/arms", "conditioned"), ("ensemble_fit/arms", "ensemble")]
)
def test_a_solver_s_page_gives_every_arm(arms, name):
    for row in table(arms).itertuples():
        assert f"| {row.arm} | {row.solved} | {difference(row)}| {row.work:.1f} |" in page(f"docs/{name}.md")


def test_the_ensemble_s_page_gives_its_tracked_check():
    text = page("docs/ensemble.md")
    for band in table("ensemble_check/calibration").itertuples():
        shares = f"{band.chance:.0%} | {band.right / band.attempts:.0%}"
        assert f"| {band.least:.0%} to {band.most:.0%} | {band.attempts} | {shares} |" in text
    for row in table("ensemble_check/efforts").itertuples():
        solved = f"{row.solved} | {row.first_attempt} | {row.search_alone}"
        assert f"| {row.effort:g} | {solved} | {row.work:.1f} |" in text
    assert f"{row.low:.0%} to {row.high:.0%} of the tasks" in text
    assert f"core-minute a task | {row.solved} |" in page("README.md")


def test_the_ensemble_s_page_gives_the_evaluation_s_totals():
    text, totals = page("docs/ensemble.md"), table("solvers/totals")
    for row in totals.itertuples():
        solved = f"{row.solved} of {row.tasks} | {row.low:.0%} to {row.high:.0%} | {row.first_attempt}"
        assert f"| `{row.split}` | {row.solver} | {solved} | {row.work:.0f} |" in text
    assert "ran on only {} and {} tasks".format(*totals.query("solver == 'network'").tried) in text
    expected = totals.expected.dropna()
    assert "add up to {:.0f} solved tasks on the first set, and {:.0f} on".format(*expected) in text


def test_the_headline_is_the_evaluation_s_total():
    first, second = table("solvers/totals").query("solver == 'ensemble'").itertuples()
    readme, share = page("README.md"), f"{first.solved / first.tasks:.0%}"
    assert f"**{first.solved} of the {first.tasks}** evaluation tasks of ARC-AGI-1" in readme
    assert f"{second.solved} of the {second.tasks} of ARC-AGI-2" in readme
    assert f"| **arclab's ensemble** | **{share}** |" in readme
    assert f"| arclab's ensemble | {share} |" in page("docs/ensemble.md")


@pytest.mark.parametrize("split", ["arc1/eval", "arc2/eval"])
def test_a_tracked_submission_earns_its_total(split):
    attempts = json.loads((ROOT / f"results/solvers/ensemble-{split.replace('/', '-')}.json").read_bytes())
    marks = [
        all(
            [list(row) for row in grid] in pair.values()
            for grid, pair in zip(answer, attempts[id], strict=True)
        )
        for id, answer in arc_tasks.load_answers(split).items()
    ]
    total = table("solvers/totals").set_index(["split", "solver"]).loc[split, "ensemble"]
    assert (sum(marks), len(marks)) == (total.solved, total.tasks)


def test_the_ensemble_uses_the_tracked_weights():
    assert FIT.read_bytes() == (ROOT / "results/ensemble_fit/weights.json").read_bytes()


def test_the_readme_gives_each_solver_s_tracked_score():
    baseline = pd.concat(map(pd.read_csv, (ROOT / "results/baseline/runs").glob("train*.csv")))
    [searched] = table("search/efforts").query("set == 'arc1/check' and effort == 1").solved
    assert f"as published | {baseline.solved.sum()} |" in page("README.md")
    assert f"core-seconds a task | {searched} |" in page("README.md")
    assert f"method's work | {table('conditioned/check').solved.iloc[-1]} |" in page("README.md")
