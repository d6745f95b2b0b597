import shutil
from pathlib import Path

import numpy as np
import pytest

from arc_tasks import InputError
from arclab import RunSpec
from arclab.compressing.records import Plan, read_history
from arclab.compressing.run import read_run
from arclab.execution.store import Store
from compressarc import Settings

ARRAYS = {
    "scalar": np.array(3),
    "flag": np.array(True),
    "empty": np.zeros((0, 2)),
    "strided": np.arange(6.0).reshape(2, 3).T,
}


@pytest.fixture
def shelf(tmp_path):
    shelf = Store(tmp_path).shelf("key")
    assert shelf.claim()
    shelf.write("record", ARRAYS)
    yield shelf
    shelf.release()


def test_arrays_come_back_as_they_were(shelf):
    for name, array in shelf.read("record").items():
        np.testing.assert_array_equal(array, ARRAYS[name], strict=True)
    assert shelf.read("record").keys() == ARRAYS.keys()
    assert shelf.read("absent") is None


def test_no_flipped_bit_or_truncation_passes(shelf):
    path = shelf.folder / "record.safetensors"
    whole = path.read_bytes()
    for place in range(len(whole)):
        for data in (whole[:place], whole[:place] + bytes([whole[place] ^ 1]) + whole[place + 1 :]):
            path.write_bytes(data)
            assert shelf.read("record") is None


def test_a_record_in_the_wrong_place_is_damaged(shelf, caplog):
    (shelf.folder / "record.safetensors").rename(shelf.folder / "other.safetensors")
    assert shelf.read("other") is None
    assert "other.safetensors is damaged" in caplog.text


def test_one_claimant_at_a_time_who_clears_dead_drafts(shelf, tmp_path):
    draft, users = shelf.folder / f".{'0' * 32}.tmp", shelf.folder / ".notes.tmp"
    draft.touch(), users.touch()
    rival = Store(tmp_path).shelf("key")
    assert not rival.claim()
    assert draft.exists()
    shelf.release()
    assert rival.claim()
    rival.release()
    assert (draft.exists(), users.exists()) == (False, True)


def test_a_later_format_is_refused_and_kept(shelf, tmp_path, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr("arclab.execution.store.FORMAT", 2)
        Store(tmp_path).create()
        shelf.write("later", ARRAYS)
    with pytest.raises(InputError, match="has format 2"):
        Store(tmp_path)
    with pytest.raises(InputError, match="has format 2"):
        shelf.read("later")
    assert (shelf.folder / "later.safetensors").exists()


def test_a_store_of_format_1_opens(tmp_path, tiny, monkeypatch):
    """The fixture is never written again. Its key must stay its spec's under numerics version 1."""
    monkeypatch.setattr("arclab.compressing.spec.NUMERICS", 1)
    store = Store(shutil.copytree(Path(__file__).parent / "store_format_1", tmp_path / "store"))
    plan = Plan(RunSpec(tiny, Settings(subspace=8)), "torch", "cpu", steps=3)
    shelf = store.shelf(plan.key)
    run = read_run(plan, shelf, read_history(shelf))
    assert run.history.loss.round(2).tolist() == [182404.38, 182356.86, 182311.34]
    assert (run.solution.attempts, run.solution.distinct) == (((((1, 2), (2, 1)), ((1, 2), (2, 1))),), 1)
    assert len(run.samples.answers) == 100
    np.testing.assert_array_equal(shelf.read("state-3")["coordinates"], run.coordinates)
