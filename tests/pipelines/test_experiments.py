"""Adding an experiment, and running it through DVC, in a copy of this repository."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from ruamel.yaml import YAML

from pipelines.checkout import ROOT
from pipelines.profiles import overridden
from pipelines.study import read_yaml

TOY = """
import os

import arc_tasks
from arc_tasks.settings import Count
from arclab.tracking import Record
from pipelines.blocks import Block
from pipelines.report.drawing import panels
from pipelines.report.findings import Finding, claim
from pipelines.report.sections import Content, section
from pipelines.tables import write_table


class Params(Block):
    times: Count


def marked(times):
    return arc_tasks.errors.MARK * times


def main(params, lab):
    row = {"stage": marked(params.times), "worker": lab.map(marked, [params.times])[0], "store": lab.folder}
    lab.store.create()
    lab.tracker.log(Record(key="toy", name="toy", config={"times": params.times}))
    write_table("experiments/toy/runs", [row | {"kernels": os.environ.get("ARCLAB_KERNELS")}])


@claim("Toys are long", published="{letters} letters", rule="there are at least {least}")
def x1(evidence, least: Count):
    letters = len(evidence["experiments/toy/runs"].worker[0])
    return Finding(letters >= least, 1, {"letters": letters})


@section("Toys", "X1")
def toys(evidence):
    return Content(panels(1)[0], "A toy is measured.", "It has {X1.letters} letters.", "That is all.")
"""
STAGE = {
    "cmd": "sh pipelines/stage.sh toy",
    "params": ["toy"],
    "deps": ["results/digests/toy"],
    "outs": [{"results/experiments/toy/runs.csv": {"cache": False, "persist": True}}],
}
TABLE = "results/experiments/toy/runs.csv"
CMAKE = '#!/bin/sh\n[ "$1" = -S ] && cat "$2"/packages/program_search/kernels/*.cpp >built\nexit 0\n'


def call(folder, *command, check=True, **variables):
    """From a shell in which no environment is active."""
    own = {name: str(folder.parent / name) for name in ("HOME", "DVC_SITE_CACHE_DIR")}
    environment = (
        {"PATH": f"{folder.parent / 'bin'}:{os.defpath}", "WANDB_MODE": "disabled"} | own | variables
    )
    done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True, timeout=900)
    assert done.returncode == 0 or not check, done.stdout + done.stderr
    return done


def dvc(folder, *arguments, **options):
    return call(folder, sys.executable, "-m", "dvc", *arguments, **options)


def append(path, text):
    path.write_text(path.read_text() + text)


def commit(folder):
    call(folder, "git", "add", "-A")
    call(folder, "git", "commit", "-qm", "Change")


@pytest.fixture
def project(tmp_path):
    """With a toy experiment: one module, its settings and one stage."""
    folder, ignore = tmp_path / "my project", shutil.ignore_patterns("__pycache__", "model", "tmp", "cache")
    for name in ("pipelines", "packages", ".dvc"):
        shutil.copytree(ROOT / name, folder / name, ignore=ignore)
    for name in (".dvcignore", ".gitignore", "CMakeLists.txt"):
        shutil.copy(ROOT / name, folder)
    append(folder / "packages/arc_tasks/errors.py", 'MARK = "a"\n')

    (folder / "pipelines/solvers/toy.py").write_text(TOY)
    settings = {
        "toy.times": 2,
        "claims.X1": {"published": {"letters": 5}, "least": 2},
        "claims.resamples": 20,
    }
    YAML().dump(overridden(settings), folder / "params.yaml")
    YAML().dump({"stages": read_yaml(ROOT / "dvc.yaml")["stages"] | {"toy": STAGE}}, folder / "dvc.yaml")
    for command in ("init -q", "config user.name Test", "config user.email test@example.com"):
        call(folder, "git", *command.split())
    return folder


@pytest.fixture
def toy_alone(project):
    """Without the study's own stages, which DVC takes seconds to read."""
    YAML().dump({"stages": {"toy": STAGE | {"deps": ["packages"]}}}, project / "dvc.yaml")
    claims = {"caveat": None, "confidence": 0.9, "resamples": 1, "seed": 0, "competing_factor": 1}
    claims["X1"] = {"published": {}, "least": 1}
    YAML().dump({"compute": {"jobs": 1}, "toy": {"times": 2}, "claims": claims}, project / "params.yaml")
    commit(project)
    return project


def row(text):
    return dict(zip(*(line.split(",") for line in text.splitlines()), strict=True))


def test_the_verdicts_and_the_report_find_a_new_experiment_by_themselves(project):
    shutil.copytree(ROOT / "results", project / "results", ignore=shutil.ignore_patterns("model"))
    planned = dvc(project, "dag", "--dot", "report").stdout
    assert '"toy" -> "claims"' in planned
    assert '"digests" -> "toy"' in planned

    run = "from pipelines.study import *; check(read_yaml(PARAMS)).run(*((s, None) for s in sys.argv[1:]))"
    stages, startup = ["digests", "toy", "claims", "report"], str(project / "pipelines/startup")
    call(
        project,
        sys.executable,
        "-c",
        f"import sys; {run}",
        *stages,
        PYTHONPATH=startup,
        MPLBACKEND="module://none",
    )
    assert json.loads((project / "results/metrics.json").read_bytes())["verdict"]["X1"] == "reproduced"
    report = (project / "results/report.md").read_text()
    assert "[X1](#x1-toys-are-long)" in report
    assert "**Reproduced.** The source reports 5 letters. We find 2 letters. The claim holds if" in report
    assert "![It has 2 letters.](figures/toys.png)" in report
    assert "## Solve rate" in report
    for tracked in (ROOT / "results/digests").iterdir():
        assert (project / "results/digests" / tracked.name).read_bytes() == tracked.read_bytes()


def test_a_queued_experiment_runs_its_own_packages_and_kernels_and_keeps_its_runs(toy_alone):
    folder, sources = toy_alone, toy_alone / "packages/program_search/kernels"
    tools = folder.parent / "bin"
    tools.mkdir()
    (tools / "cmake").write_text(CMAKE)
    (tools / "cmake").chmod(0o755)
    (tools / "dvc").symlink_to(Path(sys.executable).with_name("dvc"))  # the queue starts it by name

    append(folder / "packages/arc_tasks/errors.py", 'MARK = "queued"\n')
    append(next(sources.glob("*.cpp")), "// queued\n")
    dvc(folder, "exp", "run", "--queue", "--name", "first")
    call(folder, "git", "checkout", "packages")
    append(folder / "packages/arc_tasks/errors.py", 'MARK = "later"\n')
    dvc(folder, "exp", "run", "--run-all", WANDB_MODE="offline")

    ref = call(folder, "git", "for-each-ref", "--format=%(refname)", "refs/exps/*/*/first").stdout.strip()
    found = row(call(folder, "git", "show", f"{ref}:{TABLE}").stdout)
    assert found["stage"] == found["worker"] == "queuedqueued"
    assert "// queued" in Path(found["kernels"], "built").read_text()
    assert list((folder / "runs/stores").iterdir()) == [Path(found["store"])]
    assert len(list(folder.glob("runs/wandb/offline-run-*"))) == 1
    assert not (folder / ".dvc/cache/runs").exists()


def test_dvc_finds_its_own_python_and_a_stage_that_fails_keeps_its_tables(toy_alone):
    folder = toy_alone
    dvc(folder, "repro")
    found = row(before := (folder / TABLE).read_text())
    assert (found["worker"], Path(found["store"]), found["kernels"]) == ("aa", folder / "runs/store", "")

    append(folder / "packages/arc_tasks/__init__.py", "import nothing_of_this_name\n")
    assert "nothing_of_this_name" in dvc(folder, "repro", check=False).stderr
    assert (folder / TABLE).read_text() == before


def test_without_dvc_s_python_a_stage_takes_the_workspace_s_and_refuses_a_bad_setting_in_one_line(toy_alone):
    folder, workspace = toy_alone, toy_alone.parent / "workspace"
    launch = ["sh", "-c", 'sh -c "sh pipelines/stage.sh toy; exit"; exit']  # out of sight of pytest's Python
    refused = call(folder, *launch, check=False)
    assert (refused.returncode, refused.stderr.count("\n")) == (2, 1)
    assert "make setup" in refused.stderr

    workspace.mkdir()
    (workspace / ".venv").symlink_to(sys.prefix)
    append(folder / "params.yaml", "  tiy: {}\n")
    refused = call(folder, *launch, check=False, DVC_ROOT=str(workspace))
    assert (refused.returncode, refused.stderr.endswith(".tiy: unknown key\n")) == (2, True)
    assert not (folder / "results").exists()


def test_an_editable_install_s_finder_is_passed_over(project):
    finder = f"""
import runpy, sys
from importlib.machinery import PathFinder

class Redirecting:
    def find_spec(name, path=None, target=None):
        return None if path else PathFinder.find_spec(name, [{str(ROOT / "packages")!r}])

sys.meta_path.insert(0, Redirecting)
runpy.run_path("pipelines/startup/sitecustomize.py")
import arc_tasks.errors
print(arc_tasks.errors.MARK)
"""
    assert call(project, sys.executable, "-c", finder).stdout == "a\n"
