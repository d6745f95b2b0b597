import errno
import json
import os
import re

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from arc_tasks import InputError, file_name, read_submission, write_atomically, write_submission

SUBMISSION = {"é\ud800": ((((1, 2),), ((3,), (4,))),)}


def test_a_submission_is_written_in_kaggles_layout_and_read_back(tmp_path):
    path = tmp_path / "new" / "submission.json"
    write_submission(path, SUBMISSION)
    assert json.loads(path.read_bytes()) == {"é\ud800": [{"attempt_1": [[1, 2]], "attempt_2": [[3], [4]]}]}
    assert read_submission(path) == SUBMISSION


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        ([], "the top level is a list"),
        ({"a": {"attempt_1": [[1]]}}, "task a: the entry is an object"),
        ({"a": [{"output": [[1]]}]}, 'task a: test[0] is missing the key "attempt_1"'),
        ({"a": [{"attempt_1": [[True]], "attempt_2": [[1]]}]}, "task a: test[0].attempt_1 row 0 column 0"),
    ],
)
def test_a_malformed_submission_is_refused(tmp_path, data, cause):
    path = tmp_path / "s.json"
    path.write_text(json.dumps(data))
    with pytest.raises(InputError, match=re.escape(f"{path}: {cause}")):
        read_submission(path)


def test_a_full_disk_leaves_the_earlier_file_and_nothing_else(tmp_path, monkeypatch):
    def fail(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    write_atomically(tmp_path / "file", b"earlier")
    monkeypatch.setattr(os, "fsync", fail)
    with pytest.raises(OSError, match="No space"):
        write_atomically(tmp_path / "file", b"later")
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [b"earlier"]


@pytest.mark.parametrize("id", ["0962bcdd", "my_puzzle-2", "v1.2"])
def test_ordinary_ids_name_their_files(id):
    assert file_name(id) == id


@settings(derandomize=True, database=None, deadline=None)
@given(st.text())
@example("../x")
@example("x" * 300)
@example("nul")
@example("\ud800")
def test_file_names_are_safe_and_distinct(id):
    ids = {id, id.upper(), id.lower(), id + ".", id + "\n", file_name(id)}
    names = {file_name(each).lower() for each in ids}
    assert len(names) == len(ids)
    assert "nul" not in names
    assert all(re.fullmatch(r"\w[\w.+-]{0,99}(?<!\.)", name, re.ASCII) for name in names)
