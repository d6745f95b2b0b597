"""A profile's folder is a git repository, in which DVC's experiments run."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from pipelines.checkout import ROOT
from pipelines.profiles import PROFILES, commit, prepare
from pipelines.study import read_yaml

QUICK = read_yaml(PROFILES / "quick.yaml")


@pytest.fixture
def folder(tmp_path, monkeypatch):
    for name in ("HOME", "DVC_SITE_CACHE_DIR"):
        monkeypatch.setenv(name, str(tmp_path / name))
    monkeypatch.setattr("pipelines.checkout.store", lambda: tmp_path / "store")
    return tmp_path / "quick"


def call(folder, *command):
    """Its output goes to a file, since the workers of DVC's queue outlive it."""
    with (log := folder.with_name("log")).open("w") as output:
        subprocess.run(command, cwd=folder, check=True, stdout=output, timeout=600)
    return log.read_text()


def test_preparing_again_restores_the_checkout_s_code_and_keeps_an_edit_in_the_history(folder):
    prepare(folder, QUICK)
    prepare(folder, QUICK)
    assert len(call(folder, "git", "log", "--oneline").splitlines()) == 1
    (folder / "packages/mine.py").write_text("edited")
    prepare(folder, QUICK)
    assert not (folder / "packages/mine.py").exists()
    assert call(folder, "git", "show", "HEAD~1:packages/mine.py") == "edited"
    assert call(folder, "git", "status", "--porcelain") == ""
    assert (folder / "runs/store").resolve() == folder.with_name("store")


def test_a_folder_of_links_without_git_is_taken_over_and_nothing_behind_them_is_touched(folder):
    (behind := folder.with_name("behind")).mkdir()
    (behind / "kept").touch()
    (folder / ".dvc").mkdir(parents=True)
    (folder / ".dvc/config.local").write_text("[core]\n    no_scm = true\n")
    for name in ("packages", "tests"):
        (folder / name).symlink_to(behind)
    prepare(folder, QUICK)
    assert list(behind.iterdir()) == [behind / "kept"]
    assert not (folder / ".dvc/config.local").exists()


@pytest.mark.slow
def test_temporary_and_queued_experiments_each_have_their_own_score(folder, monkeypatch):
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    monkeypatch.setenv("WANDB_MODE", "disabled")
    prepare(folder, QUICK)
    (folder / "runs/stores").unlink()
    for name in ("digests", "fingerprints"):
        shutil.copytree(ROOT / "results" / name, folder / "results" / name)
    commit(folder, "Take the inputs as they are")
    for how, name, steps in (("--temp", "short", 1), ("--queue", "long", 100)):
        call(
            folder,
            "dvc",
            "exp",
            "run",
            how,
            "-n",
            name,
            "-S",
            f"conditioned.steps=[{steps}]",
            "-s",
            "conditioned",
        )
    call(folder, "dvc", "exp", "run", "--run-all")
    difference = json.loads(call(folder, "dvc", "metrics", "diff", "short", "long", "--json"))
    assert difference["results/scores.json"]["conditioned%"]["diff"] > 0
