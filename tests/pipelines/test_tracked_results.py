"""The published verdicts and report follow from the tracked tables."""

import shutil
from pathlib import Path

import pandas as pd
import pytest

from pipelines.__main__ import run_stage
from pipelines.frames import TYPES
from pipelines.params.study import PARAMS, check, read_yaml
from pipelines.tables import RESULTS, table_path

ROOT = Path(__file__).parents[2]
DERIVED = {
    "ensemble_fit": ("ensemble_fit/weights.json", "ensemble_fit/arms.csv"),
    "solvers": ("solvers/totals.csv", "solvers/ensemble-arc1-eval.json", "solvers/ensemble-arc2-eval.json"),
    "calibration": ("calibration/fit.json", "calibration/runs.csv"),
    "claims": ("claims.json", "metrics.json", "solve_rates.csv"),
    "report": ("report.md",),  # its pictures' bytes depend on the version of Matplotlib
}


@pytest.fixture(autouse=True)
def in_a_copy_of_the_results(tmp_path, monkeypatch):
    shutil.copytree(ROOT / RESULTS, tmp_path / RESULTS)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("WANDB_MODE", "disabled")


def changed_by_rerunning(stage):
    files = [RESULTS / name for name in DERIVED[stage]]
    for file in files:
        file.unlink()
    run_stage(check(read_yaml(ROOT / PARAMS)), stage)
    return [file.name for file in files if file.read_bytes() != (ROOT / file).read_bytes()]


@pytest.mark.parametrize("stage", DERIVED)
def test_a_stage_gives_its_tracked_files_again(stage):
    assert changed_by_rerunning(stage) == []


def test_one_wrong_cell_in_a_table_is_caught():
    path = table_path("baseline/runs", "train-1")
    runs = pd.read_csv(path, dtype=TYPES)
    runs.loc[0, "solved"] = not runs.solved[0]
    runs.to_csv(path, index=False)
    assert "fit.json" in changed_by_rerunning("calibration")
    assert "claims.json" in changed_by_rerunning("claims")
