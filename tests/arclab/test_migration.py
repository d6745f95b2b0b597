"""What earlier releases stored is found under today's keys, and isn't computed again."""

import json
import shutil
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import Mock

import numpy as np
import pytest

from arc_tasks import Task
from arclab import Lab, RunSpec
from arclab.execution.migration import earlier, migrated
from arclab.execution.store import Store
from arclab.methods import SearchMethod, make_method
from compressarc import DECODER_SIZE, Settings

EARLIER = Path(__file__).parent / "earlier"
OLD_KEYS = [
    ("compressarc", {"backend": "fused"}, "cpu", "8c65bc69843cf8fb6499125a36300f5e"),
    ("compressarc", {"backend": "torch", "seed": 3, "bits": 4}, "cuda", "7a8359f79d0f4c8970a5514edd50c3f9"),
    (
        "compressarc",
        {"backend": "fused", "optimizer": "es", "subspace": 9, "population": 4},
        "cpu",
        "42746b07c0c7f8ca9ab6c0a246252902",
    ),
    ("compressarc", {"backend": "fused", "optimizer": "es"}, "cpu", "ce56fa04aef1e7b6782947689b8d21e7"),
    (
        "compressarc",
        {"backend": "fused", "layers": 2, "betas": "0.1+0.2", "decoder_seed": 5},
        "cpu",
        "1de480a872e4ae1a30dddb8a124d4b8d",
    ),
    (
        "compressarc",
        {"backend": "fused", "layer_steps": "shift+own.py:step"},
        "cpu",
        "c214d771077cfeeba1c587fd061b32f9",
    ),
    ("conditioned", {"backend": "fused"}, "cpu", "735785bb393c43e216ee2dc7a00fc9a1"),
    (
        "conditioned",
        {"backend": "fused", "layer_steps": "own.py:step", "seed": 1},
        "cpu",
        "47fe105a4c9299eaeb5f62831234431d",
    ),
    ("search", {"effort": 2}, "cpu", "6b7a859665e358ad6978e6540146f0bf"),
    ("search", {"primitives": "own.py"}, "cpu", "ea55e7cfe79bf516d6fb0f4f059112fc"),
    ("ensemble", {"backend": "fused", "seed": 2, "hints": 1}, "cpu", "fa0c7e43645c7277cdb8ef68c657ccb4"),
    ("ensemble", {"backend": "fused", "primitives": "own.py"}, "cpu", "27f9fddb9527357858993ac9f32e9e2f"),
    ("qwen", {}, "cuda", "6ba3e7804376930b8640924ee16994f1"),
    ("qwen", {"loss": "focal", "gamma": 0.5}, "cpu", "e7b963eefe613860d4fa78285cf60b3a"),
    ("own.py:Own", {"steps": 3}, "cpu", "27180b3e2df57fb3d2d4c5e69b4c282c"),
    ("own.py:Deep", {"backend": "fused"}, "cpu", "f04c7b1227171474476d4f7b31276fa1"),
]
RECORD = {"losses": np.zeros(2)}


def is_moved(spec, key, folder, name="record"):
    (store := Store(folder)).run(key).write(name, RECORD)
    return migrated(spec, store).read(name) is not None and [run.path.name for run in store.runs()] == [
        spec.key
    ]


@pytest.mark.parametrize(("name", "settings", "device", "key"), OLD_KEYS)
def test_each_kind_of_run_moves_from_the_key_that_it_had(
    tiny, tmp_path, monkeypatch, name, settings, device, key
):
    monkeypatch.chdir(EARLIER)
    found = {"source": SimpleNamespace(digest="abc")} if name == "qwen" else {}
    spec = RunSpec(tiny, make_method(name, settings), device=device, **found)
    if name in ("search", "ensemble"):  # they have a new version
        assert not is_moved(spec, key, tmp_path)
        assert earlier(spec, Store(tmp_path)).read("record")
    else:
        assert is_moved(spec, key, tmp_path)


def test_so_does_one_with_a_shifted_decoder(tiny, tmp_path):
    spec = RunSpec(tiny, Settings(), backend="fused", decoder_shift=np.ones(DECODER_SIZE))
    assert is_moved(spec, "df900d0696f0cc2b03d160c237288a0c", tmp_path)


def test_a_language_model_s_state_gets_its_number(tiny, tmp_path):
    spec = RunSpec(tiny, make_method("qwen", {}), device="cuda", source=SimpleNamespace(digest="abc"))
    (store := Store(tmp_path)).run("6ba3e7804376930b8640924ee16994f1").write("state", RECORD)
    assert migrated(spec, store).numbers("state") == [2]


def test_a_store_of_0_1_is_reused_and_continued(tmp_path, tiny, saves):
    spec = RunSpec(tiny, Settings(subspace=8), backend="torch")
    with Lab(shutil.copytree(EARLIER / "store_0.1", tmp_path / "store")) as lab:
        [run] = lab.run_all([spec], steps=3)
        state = lab.store.run(run.key).read("state-3")
        assert saves == []
        [longer] = lab.run_all([spec], steps=4)
    assert (saves, len(longer.history)) == ([(3, 4)], 4)
    assert run.history.loss.round(2).tolist() == [182404.38, 182356.86, 182311.34]
    assert (run.solution.attempts, run.solution.distinct) == (((((1, 2), (2, 1)), ((1, 2), (2, 1))),), 1)
    assert len(run.samples.answers) == 100
    np.testing.assert_array_equal(state["coordinates"], run.coordinates)


@pytest.mark.parametrize(
    "options",
    [
        "--method conditioned --steps 2 --set layers=1",
        "--method compressarc --steps 2 --subspace 8 --bits 4",
    ],
)
def test_a_store_of_0_2_is_reused(arclab, tiny_file, saves, options):
    shutil.copytree(EARLIER / "store_0.2", "out/.runs")
    before = json.loads(arclab("store", "list", "--json").out)
    done = arclab("solve", tiny_file, *options.split())
    assert (done.status, done.err, saves, done.out.splitlines()[3].split()[1]) == (0, "", [], "done")
    after = json.loads(arclab("store", "list", "--json").out)
    assert sorted(run["cpu_seconds"] for run in after) == sorted(run["cpu_seconds"] for run in before)


@pytest.mark.parametrize("method", ["search", "ensemble"])
def test_a_search_of_0_2_is_shown_until_it_is_solved_again(arclab, tiny_file, saves, method):
    shutil.copytree(EARLIER / "store_0.2", "out/.runs")
    options = (tiny_file, "--method", method, "--effort", 0.01)
    done, [page] = arclab("inspect", *options), Path("out/pages").glob("*/tiny.html")
    assert (done.status, "earlier release" in done.err, saves) == (0, True, [])
    assert "After line 1" in page.read_text("utf-8")
    assert (arclab("solve", *options).status, arclab("inspect", *options).err) == (0, "")


def test_results_of_0_2_keep_their_method_beside_new_ones(arclab):
    Path("out").mkdir()
    shutil.copy(EARLIER / "results_0.2.json", "out/results.json")
    Path("out/submission.json").write_text('{"tiny": [{"attempt_1": [[1]], "attempt_2": [[2]]}]}')
    [before] = json.loads(Path("out/results.json").read_bytes())["tasks"].values()
    assert arclab("solve", "3c9b0459", "--effort", 0.01).status == 0
    kept = json.loads(Path("out/results.json").read_bytes())["tasks"]["tiny"]
    assert (kept.pop("method"), kept.pop("settings")["effort"], kept) == ("search", 0.01, before)


def test_a_store_that_cannot_be_written_is_read_where_it_lies(tmp_path, tiny, saves, monkeypatch):
    monkeypatch.setattr("arclab.execution.store.write_atomically", Mock(side_effect=PermissionError))
    with Lab(shutil.copytree(EARLIER / "store_0.2", tmp_path / "store")) as lab:
        [result] = lab.solve(make_method("conditioned", {"steps": 2, "layers": 1}), [tiny])
    assert (result.status, saves, len(lab.store.runs())) == ("done", [], 4)


def test_a_run_of_an_older_version_is_listed_and_not_reused(arclab, in_process, tiny_file, monkeypatch):
    shutil.copytree(EARLIER / "store_0.2", "out/.runs")
    for version in (2, 3):
        monkeypatch.setattr(SearchMethod, "version", (version,))
        assert arclab("solve", tiny_file, "--method", "search", "--effort", 0.01).status == 0
    listed = json.loads(arclab("store", "list", "--method", "search", "--json").out)
    assert sorted(run["version"] for run in listed if run["bytes"]) == [[1], [2], [3]]


def test_a_run_that_was_wrong_is_not_reused(tiny, tmp_path, monkeypatch):
    name, grid = "conditioned", [[0]]
    monkeypatch.setattr("arclab.execution.migration._old_key", lambda spec: "0" * 32)
    task = Task.from_json("", {"train": [{"input": grid, "output": grid}], "test": [{"input": grid}]})
    spec = RunSpec(task, make_method(name, {}))
    assert not is_moved(spec, "0" * 32, tmp_path)
    assert is_moved(replace(spec, task=tiny), "0" * 32, tmp_path)
