import errno
import subprocess
import sys
import time
from unittest.mock import Mock

import numpy as np
import pytest

from arc_tasks import InputError
from arclab.execution.store import Store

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


def test_the_lock_of_a_run_that_was_killed_on_another_machine_is_taken_over(tmp_path, monkeypatch, caplog):
    holder = f"""
import os, socket
from arclab.execution import lease, store
socket.gethostname, lease.SECONDS = lambda: "another-node", 0.5
with store.Store({str(tmp_path)!r}).run("key").locked():
    os._exit(0)
"""
    subprocess.run([sys.executable, "-c", holder], check=True)
    monkeypatch.setattr("arclab.execution.lease.SECONDS", 0.5)
    monkeypatch.setattr("fcntl.flock", Mock(side_effect=OSError(errno.ENOSYS, "no flock")))
    folder, tries = Store(tmp_path).run("key"), []
    while not any(tries) and len(tries) < 100:
        with folder.locked() as is_ours:
            tries.append(is_ours)
        time.sleep(0.1)
    assert (tries[0], tries[-1], caplog.text.count("is held by another command")) == (False, True, 1)


def test_a_living_holder_keeps_its_lock_past_the_lease(tmp_path, monkeypatch):
    monkeypatch.setattr("arclab.execution.lease.SECONDS", 1.5)
    first, rival = (Store(tmp_path).run("key") for _ in range(2))
    with first.locked():
        for _ in range(10):
            with rival.locked() as rival_has_it:
                assert not rival_has_it
            time.sleep(0.2)


def test_a_command_that_was_killed_as_it_took_its_locks_holds_up_no_other(arclab, tiny_file, monkeypatch):
    solve = ("solve", tiny_file, "--method", "search", "--effort", 0.01)
    assert arclab(*solve).status == 0
    [run] = Store("out/.runs").runs()
    for record in run.path.glob("*.safetensors"):
        record.unlink()
    for path in (left := [run.path / "lease", run.path.with_name("output.lease")]):
        path.touch()
    monkeypatch.setattr("arclab.execution.lease.SECONDS", 0.5)
    assert "Solved 1 of 1" in arclab(*solve).out
    assert not any(path.exists() for path in left)
