"""What makes a costly stage run again, and whose stored runs it is given."""

import os
import subprocess

import pytest

from arc_tasks import InputError
from pipelines import checkout, digests
from pipelines.profiles import overridden
from pipelines.study import MODULES, STAGES, definition, takes_lab

FILES = {
    "pipelines/toy.py": """
from pipelines.shared import Kind, rows, table
from pipelines import whole
LIMITS = {"most": 1}
LIMITS["least"] = 0
class Params:
    steps: int = 2
@decorated(3)
def helper(table):
    from .shared import late
    return late, table, LIMITS, whole.anything
def main(params: Kind):
    return helper(rows())
def section():
    return table("words")
""",
    "pipelines/shared.py": "SIZE = 4\nKind = int\ndef rows(): return SIZE\ndef late(): 5\ndef table(): 6\n",
    "pipelines/whole.py": "anything = 7\n",
}


@pytest.mark.parametrize(
    ("old", "counts"),
    [*((str(n), True) for n in (0, 1, 2, 3, 4, 5, 7)), ("6", False), ("words", False), ("= int", False)],
)
def test_a_digest_covers_what_main_and_the_params_use_and_nothing_else(old, counts, tmp_path, monkeypatch):
    monkeypatch.setattr(digests, "ROOT", tmp_path)
    monkeypatch.setattr(digests, "_statements", digests.cache(digests._statements.__wrapped__))
    (tmp_path / "pipelines").mkdir()

    def source(new):
        digests._statements.cache_clear()
        for name, text in FILES.items():
            (tmp_path / name).write_text(text.replace(old, new))
        return digests.source_of("pipelines.toy")

    assert (source(old) != source(f"{old} + 9")) == counts


def test_no_stage_that_trains_runs_a_claim_a_section_or_the_tracker():
    trains = [stage for stage in STAGES if takes_lab(stage)]
    assert {"baseline", "qwen_adapt", "evaluation"} < set(trains)
    for stage in trains:
        source = digests.source_of(MODULES[stage])
        assert not any(each in source for each in ("@claim", "@section", "pipelines.report", "Tracker")), (
            stage
        )


def test_every_setting_reruns_some_stage_but_for_where_and_how_it_is_logged():
    """A list of parts reruns the stage that joins them."""
    declared = [key for stage in STAGES for key in definition(stage).get("params", ())]
    blocks = {name: block for name, block in overridden({}).items() if name not in ("compute", "upload")}
    keys = [f"{name}.{key}" for name, block in blocks.items() for key in block]
    assert [key for key in keys if not any(f"{key}.".startswith(f"{each}.") for each in declared)] == []
    assert not any(key.startswith(("compute", "upload")) for key in declared)


def test_dvc_deletes_no_output_and_so_keeps_none_in_its_run_cache():
    outs = [out for stage in STAGES for out in definition(stage)["outs"]]
    assert all(options["persist"] for out in outs for options in out.values())


@pytest.fixture
def workspace(tmp_path, monkeypatch):
    for name in ("workspace", "copy"):
        (tmp_path / name / "packages").mkdir(parents=True)
        (tmp_path / name / "packages/model.py").write_text("1")
        (tmp_path / name / "CMakeLists.txt").touch()
        commit = (
            "git init -q && git add -A && git -c user.name=Test -c user.email=test@example.com commit -qm One"
        )
        subprocess.run(commit, shell=True, cwd=tmp_path / name, check=True, timeout=60)
    monkeypatch.setenv("DVC_ROOT", str(tmp_path / "workspace"))

    def store(name, **options):
        monkeypatch.chdir(tmp_path / name)
        monkeypatch.setattr(checkout, "ROOT", tmp_path / name)
        return checkout.store(**options).relative_to(tmp_path / "workspace/runs").as_posix()

    return store


def test_only_the_same_code_shares_a_store_with_an_experiment(workspace, tmp_path):
    assert workspace("workspace") == "store"
    unedited = workspace("copy", on_cluster=True)
    (tmp_path / "workspace/packages/model.py").write_text("2")
    edited = workspace("workspace")
    assert len({"store", unedited, edited}) == 3
    assert workspace("copy") == unedited
    with pytest.raises(InputError, match="a cluster's workers can't run this experiment's own packages"):
        workspace("copy", on_cluster=True)
    (tmp_path / "copy/packages/model.py").write_text("2")
    assert workspace("copy") == edited


def test_kernels_are_built_once_for_each_source_and_a_failed_build_is_refused(tmp_path, monkeypatch):
    source, installed = tmp_path / "packages/search/kernels/a.cpp", tmp_path / "installed"
    for folder in (source.parent, installed):
        folder.mkdir(parents=True)
    (installed / "kernels.sha256").write_text("0")
    (tmp_path / "CMakeLists.txt").touch()
    (cmake := tmp_path / "cmake").write_text(
        f'#!/bin/sh\necho >>"{tmp_path}/calls"\n! grep -q bad "{source}"\n'
    )
    cmake.chmod(0o755)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(checkout, "ROOT", tmp_path)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=":")

    def kernels(text):
        source.write_text(text)
        monkeypatch.setenv("ARCLAB_KERNELS", str(installed))
        checkout.use_own_kernels()
        return os.environ["ARCLAB_KERNELS"], (tmp_path / "calls").read_text().count("\n")

    first = kernels("one")
    assert kernels("one") == first
    assert len({str(installed), first[0], kernels("two")[0]}) == 3
    for _ in range(2):
        with pytest.raises(InputError, match="the kernels can't be built"):
            kernels("bad")
