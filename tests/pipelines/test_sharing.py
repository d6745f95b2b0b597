"""Finished runs go from one clone to another through a real DVC remote."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import requests
from moto.server import ThreadedMotoServer

import arc_tasks
from arclab import Compute, Lab, RunSpec
from arclab.methods import SearchMethod
from pipelines.checkout import ROOT
from pipelines.sharing import FINISHED, shared_runs

SPECS = [RunSpec(arc_tasks.load(id), SearchMethod(effort=0.01)) for id in ("3c9b0459", "d631b094")]


def call(*command):
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True, timeout=120).stdout


@pytest.fixture(scope="module")
def computed(tmp_path_factory):
    with Lab(folder := tmp_path_factory.mktemp("store"), Compute(jobs=1)) as lab:
        lab.run_all(SPECS)
    return folder


@pytest.fixture(autouse=True)
def clone(computed, tmp_path, monkeypatch):
    """With two finished runs, and none of the user's settings or remotes."""
    for name in [name for name in os.environ if name.startswith(("AWS_", "DVC_", "XDG_"))]:
        monkeypatch.delenv(name)
    for name in ("HOME", "DVC_SITE_CACHE_DIR", "DVC_SYSTEM_CONFIG_DIR"):
        monkeypatch.setenv(name, str(tmp_path / name))
    shutil.copytree(computed, tmp_path / "ours/runs/store")
    monkeypatch.chdir(tmp_path / "ours")
    Path(".dvc").mkdir()
    Path(".dvc/config").write_text("[core]\nanalytics = false\ncheck_update = false\n")
    for name in (".dvc/.gitignore", ".dvcignore", ".gitignore"):
        shutil.copy(ROOT / name, name)
    call("git", "init", "-q")


@pytest.fixture
def folder(tmp_path):
    return f"url = {tmp_path / 'remote'}"


@pytest.fixture
def s3(monkeypatch):
    made_up = {
        "AWS_ACCESS_KEY_ID": "test",
        "AWS_SECRET_ACCESS_KEY": "test",
        "AWS_DEFAULT_REGION": "us-east-1",
    }
    for name, value in (made_up | {"AWS_EC2_METADATA_DISABLED": "true", "no_proxy": "127.0.0.1"}).items():
        monkeypatch.setenv(name, value)
    (server := ThreadedMotoServer("127.0.0.1", port=0, verbose=False)).start()
    try:
        endpoint = f"http://127.0.0.1:{server.get_host_and_port()[1]}"
        requests.put(f"{endpoint}/study", timeout=60).raise_for_status()
        yield f"url = s3://study/runs\nendpointurl = {endpoint}"
    finally:
        server.stop()


def add_remote(settings):
    Path(".dvc/config.local").write_text(f"[core]\nremote = team\n['remote \"team\"']\n{settings}\n")


def stage(specs, store="runs/store"):
    """Which runs a stage finds finished. It computes none."""
    with Lab(store) as lab, shared_runs(lab, "toy", "one"):
        return [result.finished for result in lab.stored(specs)]


@pytest.mark.parametrize("remote", ["folder", "s3"])
def test_a_colleague_who_pulls_has_the_stage_s_runs_and_no_others(remote, request):
    add_remote(settings := request.getfixturevalue(remote))
    assert stage(SPECS[:1]) == [True]
    call(sys.executable, "-m", "dvc", "push")
    call("git", "add", "-A")
    call("git", "-c", "user.name=Test", "-c", "user.email=test@example.com", "commit", "-qm", "Share")
    assert call("git", "ls-files", "finished").split() == ["finished/toy/.gitignore", "finished/toy/one.dvc"]

    call("git", "clone", "-q", ".", "../theirs")
    os.chdir("../theirs")
    assert stage(SPECS) == [False, False]
    add_remote(settings)
    call(sys.executable, "-m", "dvc", "pull")
    assert stage(SPECS, "runs/stores/edited") == [False, False]
    assert stage(SPECS) == [True, False]
    assert call("git", "status", "--porcelain") == ""


def test_without_a_remote_nothing_is_left_to_commit():
    assert stage(SPECS) == [True, True]
    assert not FINISHED.exists()


def test_a_pulled_run_never_replaces_one_of_this_machine():
    (pulled := FINISHED / "other" / SPECS[0].key).mkdir(parents=True)
    for record in Path("runs/store", SPECS[0].key).iterdir():
        (pulled / record.name).write_text("from elsewhere")
    assert stage(SPECS[:1]) == [True]


def test_a_failure_of_dvc_is_a_warning(folder, capsys):
    add_remote(folder)
    Path(".gitignore").write_text("/finished/\n")
    assert stage(SPECS) == [True, True]
    assert "finished/toy/one is not in DVC's cache" in capsys.readouterr().err


def test_the_project_points_at_no_data_unless_it_names_a_remote():
    pointers = subprocess.run(["git", "ls-files", "*.dvc"], cwd=ROOT, capture_output=True, timeout=60).stdout
    assert not pointers or "url" in (ROOT / ".dvc/config").read_text()
