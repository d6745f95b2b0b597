"""No edit to a model's source is silently ignored."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import compressarc
from arc_tasks import code
from compressarc import builds

SOURCE = Path(compressarc.__file__).parent


@pytest.mark.parametrize(
    "record", sorted(SOURCE.parent.glob("*/source.json")), ids=lambda path: path.parent.name
)
def test_the_record_is_of_the_present_source(record):
    assert code.edits(record.parent.name) == {}, "if the edit is to stay, run `make record`"


@pytest.fixture
def copy(tmp_path):
    """Gives a function that edits a copy of the package."""
    folder = shutil.copytree(
        SOURCE, tmp_path / "copy" / "compressarc", ignore=shutil.ignore_patterns("__py*")
    )

    def edit(file, old, new):
        text = (folder / file).read_text("utf-8")
        assert old in text
        (folder / file).write_text(text.replace(old, new), "utf-8")
        return folder

    return edit


@pytest.mark.parametrize(
    ("file", "old", "new", "parts"),
    [
        ("layers.py", "F.silu", "F.relu", {"layers.py:nonlinear"}),
        ("recorder.py", "DECAY = 0.97", "DECAY = 0.9", {"recorder.py"}),
        ("kernels/heads.cpp", "= 1000;", "= 999;", {"kernels/heads.cpp"}),
        ("layers.py", "Mixes the directions", "Other words", set()),
        ("layers.py", "    updated = {}\n", "\n    # A comment\n    updated = (\n{})\n", set()),
        ("kernels/heads.cpp", "// black", "// other words", set()),
    ],
)
def test_only_code_counts_as_an_edit(copy, file, old, new, parts):
    before, after = code.parts(SOURCE), code.parts(copy(file, old, new))
    assert {part for part in before | after if before.get(part) != after.get(part)} == parts


def test_an_edit_that_no_single_step_holds_takes_the_torch_back_end_or_is_refused(monkeypatch, caplog):
    monkeypatch.setattr(builds, "edits", lambda _: {"multitensor.py:norm": "new"})
    assert compressarc.choose_backend() == "torch"
    assert "don't follow the edit to compressarc/multitensor.py:norm" in caplog.text
    with pytest.raises(ValueError, match="don't follow"):
        compressarc.choose_backend("fused")


def test_kernels_that_were_edited_after_the_build_are_refused(copy, monkeypatch):
    monkeypatch.setenv("ARCLAB_KERNELS", str(builds.kernel_file("portable").parent))
    monkeypatch.setattr(builds, "__file__", copy("kernels/heads.cpp", "= 1000;", "= 999;") / "builds.py")
    with pytest.raises(ValueError, match=r"heads.cpp has changed since the build"):
        compressarc.choose_backend()


def test_relu_in_place_of_silu_runs_and_reuses_no_stored_run(arclab, copy, tiny_file):
    command = ["solve", str(tiny_file), "--steps", "1", "--set", "layers=1"]
    arclab(*command)
    [before] = json.loads(Path("out/results.json").read_bytes())["tasks"].values()
    root = copy("layers.py", "F.silu", "F.relu").parent
    # An editable install would find the checkout before the copy.
    hide = "import sys\nsys.meta_path[:] = [f for f in sys.meta_path if 'editable' not in f.__module__]"
    (root / "sitecustomize.py").write_text(hide)
    env = os.environ | {"PYTHONPATH": str(root)}
    done = subprocess.run([sys.executable, "-m", "arclab", *command], env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert "the source is edited (compressarc/layers.py:nonlinear)" in done.stderr
    after = json.loads(Path("out/results.json").read_bytes())
    assert after["tasks"]["tiny"]["runs"][0]["key"] != before["runs"][0]["key"]
    assert after["tasks"]["tiny"]["candidates"][0][0]["weight"] != before["candidates"][0][0]["weight"]
