import shutil
from pathlib import Path

import numpy as np
import pytest

from arc_tasks import InputError
from arclab import Lab, RunSpec
from arclab.execution.store import Store
from compressarc import Settings

ARRAYS = {
    "scalar": np.array(3),
    "flag": np.array(True),
    "empty": np.zeros((0, 2)),
    "strided": np.arange(6.0).reshape(2, 3).T,
}


@pytest.fixture
def folder(tmp_path):
    folder = Store(tmp_path).run("key")
    with folder.locked():
        folder.write("record", ARRAYS)
        yield folder


def test_arrays_come_back_as_they_were(folder):
    for name, array in folder.read("record").items():
        np.testing.assert_array_equal(array, ARRAYS[name], strict=True)
    assert folder.read("record").keys() == ARRAYS.keys()
    assert folder.read("absent") is None


def test_no_flipped_bit_or_truncation_passes(folder):
    path = folder.path / "record.safetensors"
    whole = path.read_bytes()
    for place in range(len(whole)):
        for data in (whole[:place], whole[:place] + bytes([whole[place] ^ 1]) + whole[place + 1 :]):
            path.write_bytes(data)
            assert folder.read("record") is None


def test_a_record_in_the_wrong_place_is_damaged(folder, caplog):
    (folder.path / "record.safetensors").rename(folder.path / "other.safetensors")
    assert folder.read("other") is None
    assert "other.safetensors is damaged" in caplog.text


def test_one_command_at_a_time_has_the_lock_and_clears_dead_drafts(tmp_path):
    first, rival = (Store(tmp_path).run("key") for _ in range(2))
    draft, users = first.path / f".{'0' * 32}.tmp", first.path / ".notes.tmp"
    with first.locked() as first_has_it:
        draft.touch(), users.touch()
        with rival.locked() as rival_has_it:
            assert (first_has_it, rival_has_it, draft.exists()) == (True, False, True)
    with rival.locked() as rival_has_it:
        assert (rival_has_it, draft.exists(), users.exists()) == (True, False, True)


def test_a_later_format_is_refused_and_kept(folder, tmp_path, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr("arclab.execution.store.FORMAT", 2)
        Store(tmp_path).create()
        folder.write("later", ARRAYS)
    with pytest.raises(InputError, match="has format 2"):
        Store(tmp_path)
    with pytest.raises(InputError, match="has format 2"):
        folder.read("later")
    assert (folder.path / "later.safetensors").exists()


def test_a_store_of_format_1_is_reused_and_continued(tmp_path, tiny, saves):
    """The fixture is never written again. Its key must stay its spec's under numerics version 1."""
    spec = RunSpec(tiny, Settings(subspace=8), "torch")
    with Lab(shutil.copytree(Path(__file__).parent / "store_format_1", tmp_path / "store")) as lab:
        [run] = lab.run_all([spec], steps=3)
        state = lab.store.run(run.key).read("state-3")
        assert saves == []
        [longer] = lab.run_all([spec], steps=4)
    assert (saves, len(longer.history)) == ([(3, 4)], 4)
    assert run.history.loss.round(2).tolist() == [182404.38, 182356.86, 182311.34]
    assert (run.solution.attempts, run.solution.distinct) == (((((1, 2), (2, 1)), ((1, 2), (2, 1))),), 1)
    assert len(run.samples.answers) == 100
    np.testing.assert_array_equal(state["coordinates"], run.coordinates)
