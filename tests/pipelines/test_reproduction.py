"""Running stages again from nothing, and comparing their figures with the recorded ones."""

import json
import shutil
from pathlib import Path

import pytest

from arc_tasks import InputError
from pipelines.checkout import ROOT
from pipelines.comparison import compare
from pipelines.profiles import overridden
from pipelines.reproduction import plan, reproduce
from pipelines.study import STAGES, check, definition, takes_lab
from pipelines.tables import RESULTS, read_rows, write_table

STUDY = check(overridden({"claims.resamples": 20}))


@pytest.fixture(autouse=True)
def recorded(tmp_path, monkeypatch):
    shutil.copytree(ROOT / RESULTS, tmp_path / RESULTS, ignore=shutil.ignore_patterns("model", "*.png"))
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("DVC_ROOT", str(tmp_path))
    return tmp_path / RESULTS


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def section(text, title):
    return text.partition(f"### {title}\n")[2].partition("###")[0]


@pytest.mark.parametrize(
    ("target", "steps"),
    [
        ("search", "search"),
        ("baseline@eval-2", "baseline@eval-2 calibration claims report"),
        ("quantise@0962bcdd", "subspace@0962bcdd quantise@0962bcdd claims report"),
        ("qwen_adapt", "qwen_pretrain qwen_search qwen_adapt@1 qwen_adapt@2 claims report"),
    ],
)
def test_a_target_brings_what_it_reads_and_what_only_reads_it(target, steps):
    assert ["@".join(filter(None, step)) for step in plan(STUDY, [target])] == steps.split()


@pytest.mark.parametrize(
    ("target", "choice"),
    [("serch", "search"), ("evolution@1", "evolution@0962bcdd"), ("digests", "baseline")],
)
def test_an_unknown_target_is_refused_with_the_choices(target, choice):
    with pytest.raises(InputError, match=f"^{target} is no stage or part; choose from .*{choice}"):
        plan(STUDY, [target])


def test_every_costly_stage_states_its_cost_and_asking_for_it_writes_nothing(capsys):
    hours = [definition(s)["meta"]["core_hours"] for s in STAGES if takes_lab(s) and s != "fingerprints"]
    reproduce(STUDY, [], only_cost=True)
    assert float(capsys.readouterr().out.split()[-1]) == pytest.approx(sum(hours))
    reproduce(STUDY, ["evolution@0962bcdd"], only_cost=True)
    assert float(capsys.readouterr().out.split()[-1]) == round(
        definition("evolution")["meta"]["core_hours"] / 12, 2
    )
    assert not Path("runs").exists()


def test_a_stopped_reproduction_goes_on_in_its_own_store_and_leaves_the_record(recorded, monkeypatch, capsys):
    before, rows, stores = contents(recorded), read_rows("conditioned/check"), []
    arms, shares = read_rows("ablation/arms"), read_rows("ablation/tasks")

    def conditioned(lab):
        stores.append(lab.store.folder)
        assert not Path("results/conditioned/check.csv").exists()
        nearby, far = (
            row | {"solved": int(row["solved"]) + more} for row, more in zip(rows, (1, 40), strict=False)
        )
        write_table("conditioned/check", [nearby, far, *rows[2:]])

    def ablation(lab):
        stores.append(lab.store.folder)
        if len(stores) == 2:
            raise KeyboardInterrupt
        write_table("ablation/arms", arms)
        write_table("ablation/tasks", shares)

    monkeypatch.setattr("pipelines.solvers.conditioned.main", conditioned)
    monkeypatch.setattr("pipelines.solvers.ablation.main", ablation)
    with pytest.raises(KeyboardInterrupt):
        reproduce(STUDY, ["ablation", "conditioned"])
    reproduce(check(overridden({"claims.resamples": 20, "compute.jobs": 1})), ["ablation", "conditioned"])

    [folder], text = Path("runs/reproduced").absolute().iterdir(), capsys.readouterr().out
    assert [store.is_relative_to(folder) for store in stores] == [True] * 3
    assert contents(recorded) == before
    assert "Steps made earlier: 1 of 2" in text
    assert "conditioned/check 100 solved" in section(text, "Within their intervals")
    assert "conditioned/check 200 solved" in section(text, "Moved")
    assert "conditioned/check (300 solved), ablation/arms (all " in section(text, "Equal")
    assert "conditioned/check.csv: 2 of 4 lines differ" in section(text, "Tables")
    assert "B1" not in text
    assert (folder / "comparison.md").read_text() in text

    reproduce(check(overridden({"conditioned.smallest": 2})), ["ablation", "conditioned"], only_cost=True)
    assert "made earlier" not in capsys.readouterr().out


def test_only_the_claims_that_read_a_new_table_are_compared(recorded, monkeypatch, capsys):
    def copy(*names):
        return lambda: [shutil.copy(recorded / name, RESULTS / name) for name in names]

    monkeypatch.setattr("pipelines.losses.replica.main", copy("replica/runs.csv", "replica/search.csv"))
    monkeypatch.setattr("pipelines.report.claims.main", copy("claims.json", "solve_rates.csv"))
    monkeypatch.setattr("pipelines.report.report.main", copy())
    reproduce(STUDY, ["replica"])
    equal = section(capsys.readouterr().out, "Equal").split()
    assert (equal[:2], len(equal)) == (["R1", "(all"], 3)


def test_a_claim_s_figure_moves_if_it_leaves_its_interval_or_has_none(recorded):
    new = shutil.copytree(recorded, Path("new"))
    claims = json.loads((new / "claims.json").read_bytes())
    claims["B1"]["measured"] |= {"train": claims["B1"]["interval"]["train"][1], "eval": 0.9, "diverged": 1}
    claims["S1"]["verdict"] = "another"
    claims["D1"]["measured"]["gain"] = None
    (new / "claims.json").write_text(json.dumps(claims))

    text = compare(recorded, new)
    assert "equal, 1 within their intervals, 4 moved" in text
    assert "| B1 train " in section(text, "Within their intervals")
    assert all(name in section(text, "Moved") for name in ("B1 eval", "B1 diverged", "S1 verdict", "D1 gain"))
    with pytest.raises(InputError, match="nowhere holds no results"):
        compare(recorded, Path("nowhere"))
