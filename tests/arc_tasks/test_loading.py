import copy
import json
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from arc_tasks import Example, InputError, Task, load, load_all, load_answers, write_submission

DATA = {
    "train": [{"input": [[0, 1], [2, 3], [4, 5]], "output": [[9]]}],
    "test": [{"input": [[6, 7]], "output": [[8]]}],
}
TASK = Task("puzzle", (Example(((0, 1), (2, 3), (4, 5)), ((9,),)),), (((6, 7),),))
UNANSWERED = TASK.to_json()
OTHER = {**UNANSWERED, "test": [{"input": [[1]]}]}


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def save(name, data):
    path = Path(name)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(data if isinstance(data, bytes) else json.dumps(data).encode())
    return name


def with_input(grid):
    return {**DATA, "train": [{"input": grid, "output": [[1]]}]}


def refusal(read, source):
    with pytest.raises(InputError) as caught:
        read(source)
    [line] = str(caught.value).splitlines()
    return line


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "utf-32"])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_encodings_read_as_a_clean_file_does(encoding, newline):
    text = json.dumps({**DATA, "name": "é"}, indent=1, ensure_ascii=False).replace("\n", newline)
    assert load(save("puzzle.json", text.encode(encoding))) == TASK


@pytest.mark.parametrize("output", [[[8]], [[1, 2]], None, [], "?", [[10], []]])
def test_test_outputs_have_no_say_in_the_task(output):
    assert load(save("puzzle.json", {**DATA, "test": [{"input": [[6, 7]], "output": output}]})) == TASK


def test_whole_floats_are_colours():
    task = load(save("puzzle.json", with_input([[3.0, 0]])))
    assert task.digest == Task.from_json("x", with_input([[3, 0]])).digest


def test_the_digest_is_of_the_content_alone():
    assert Task.from_json("another", DATA).digest == TASK.digest != Task.from_json("puzzle", OTHER).digest
    # Stored runs are found by it.
    assert load("0962bcdd").digest == "8660a76c5fbbbe1316857779344ef90b7f996a063b45f2324b21eef9985ca49c"


BAD_FILES = {
    "train[0].input row 0 has 1 cell, the others have 2": with_input([[1], [1, 2], [1, 2]]),
    "train[0].input row 0 column 1 is 10, not a colour": with_input([[1, 10]]),
    "column 0 is -1,": with_input([[-1]]),
    "column 0 is true,": with_input([[True]]),
    'column 0 is "1",': with_input([["1"]]),
    "column 0 is 1.5,": with_input([[1.5]]),
    "column 0 is NaN,": with_input([[float("nan")]]),
    "column 0 is a list,": with_input([[[1]]]),
    "000…, not a colour": with_input([[10**400]]),
    "train[0].input is empty": with_input([]),
    "train[0].input row 0 is empty": with_input([[]]),
    'row 0 is "12", not a list': with_input(["12"]),
    "has 129 rows, the limit is 128": with_input([[1]] * 129),
    "has 129 cells, the limit is 128": with_input([[1] * 129]),
    "33 examples together, the limit is 32": {**DATA, "train": DATA["train"] * 32},
    'missing the key "test"': {"train": DATA["train"]},
    'missing the key "train"': {"Train": DATA["train"], "Test": DATA["test"]},
    'train[0] is missing the key "output"': {**DATA, "train": [{"input": [[1]]}]},
    "train is empty": {**DATA, "train": []},
    "task b\\nc: train[0].input is empty": {"a": DATA, "b\nc": with_input([])},
    'nothing in it is a task, which is {"train"': [1, 2],
    "only a solutions file": {"a": [[[1]]]},
    "line 2 column 1: not valid JSON": b'{"train":\n',
    "the file is empty": b"",
    "not valid JSON at '// note": b"// note\n{}",
    "byte 2 is not utf-8": b'{"\xe9": 1}',
    "nested too deeply": b"[" * 200_000,
    "thousands of digits": b"1" * 5000,
    'duplicate key "a"': b'{"a": {}, "b": {}, "a": {}}',
}


@pytest.mark.parametrize("cause", BAD_FILES)
def test_a_bad_file_is_refused_with_its_place_and_cause(cause):
    line = refusal(load_all, [save("bad\n.json", BAD_FILES[cause])])
    assert line.startswith("bad\\n.json: ")
    assert cause in line


def test_the_limits_themselves_are_allowed():
    task = load(save("big.json", {**DATA, "train": with_input([[1] * 128] * 128)["train"] * 31}))
    assert (len(task.demonstrations), len(task.demonstrations[0].input)) == (31, 128)


def test_a_huge_file_is_refused():
    with Path("huge.json").open("wb") as file:
        file.truncate(256_000_001)
    assert refusal(load, "huge.json") == "huge.json: the file is larger than the limit of 256 MB"


@pytest.mark.parametrize(
    "name", ["deadbeef", "arc3/train", "arc2/eval/0962bcdd", "x" * 9000, "a\0b"], ids=len
)
def test_an_unknown_name_is_refused(name):
    assert "unknown task id" in refusal(load, name)


def test_a_source_without_tasks_is_refused():
    Path("empty").mkdir()
    assert refusal(load_all, ["empty"]) == "empty: has no tasks (no .json files)"
    Path("empty/gone.json").symlink_to("nowhere")
    assert "gone.json: cannot be read" in refusal(load_all, ["empty"])
    assert "empty name" in refusal(load, "")


def test_githubs_folder():
    save("data/training/b.json", DATA)
    save("data/evaluation/a.JSON", DATA)
    for clutter in (".DS_Store", "training/._b.json", ".git/c.json", "README.md", "out/runs/spec.json"):
        save(f"data/{clutter}", b"\0\5")
    write_submission("data/out/submission.json", {"a": ((((1,),), ((1,),)),)})
    Path("data/training/loop").symlink_to("..")
    assert [task.id for task in load_all(["data", Path("data/training/b.json").resolve()])] == ["a", "b"]
    assert load_answers(["data"]) == {"a": (((8,),),), "b": (((8,),),)}
    assert refusal(load, "data") == "data: holds 2 tasks, where one is needed"


def test_kaggles_folder():
    save("k/arc-agi_training_challenges.json", {"train": UNANSWERED, "b": OTHER})
    save("k/arc-agi_training_solutions.json", {"train": [[[8]]], "b": [[[2]]]})
    hidden = save("k/arc-agi_test_challenges.json", {"train": UNANSWERED, "hidden": OTHER})
    save("k/sample_submission.json", {"train": [{"attempt_1": [[0]], "attempt_2": [[0]]}]})
    assert sorted(task.id for task in load_all(["k"])) == ["b", "hidden", "train"]
    assert load_answers(["k"]) == {"train": (((8,),),), "b": (((2,),),)}
    assert 'missing the key "output"' in refusal(load_answers, [hidden])
    save(hidden, {"train": OTHER})
    assert 'duplicate task id "train"' in refusal(load_all, ["k"])


@pytest.mark.parametrize("second", [DATA, OTHER])
@pytest.mark.parametrize("read", [load_all, load_answers])
def test_two_files_may_not_give_one_id(read, second):
    line = refusal(read, [save("a/x.json", DATA), save("b/x.json", second)])
    assert line == 'b/x.json: duplicate task id "x", already given by a/x.json'


def test_answers_must_be_whole_and_agree():
    puzzle = save("puzzle.json", DATA)
    assert "other answers" in refusal(load_answers, [puzzle, save("s.json", {"puzzle": [[[1]]]})])
    assert "answer[0] row 0 column 0 is 10" in refusal(load_answers, [save("s.json", {"a": [[[10]]]})])
    assert "u.json: test[0] is missing" in refusal(load_answers, [puzzle, save("u.json", UNANSWERED)])
    assert "2 answers, but u.json has 1" in refusal(
        load_answers, ["u.json", save("s.json", {"u": [[[1]]] * 2})]
    )


def test_a_public_id_is_not_hidden_by_its_output_folder():
    Path("0962bcdd").mkdir()
    assert load("0962bcdd") == load("arc1/train/0962bcdd")


JSON = st.recursive(
    st.none() | st.booleans() | st.integers(-1, 10) | st.floats() | st.text(max_size=3),
    lambda inner: (
        st.lists(inner, max_size=3)
        | st.dictionaries(st.sampled_from(["train", "test", "input", "output", "a\n"]), inner, max_size=3)
    ),
    max_leaves=6,
)


@settings(derandomize=True, database=None, deadline=None, max_examples=150)
@given(depth=st.integers(1, 5), part=st.sampled_from(["train", "test"]), value=JSON)
def test_any_damage_gives_a_sound_task_or_one_line(depth, part, value):
    data = parent = copy.deepcopy(DATA)
    *steps, last = [part, 0, "input", 0, 0][:depth]
    for step in steps:
        parent = parent[step]
    parent[last] = value
    try:
        task = Task.from_json("x", data)
    except InputError as error:
        assert str(error).isprintable()  # noqa: PT017
    else:
        assert task.to_json()["test"] == [{"input": test["input"]} for test in data["test"]]
        assert Task.from_json("x", task.to_json()) == task


def test_loading_and_scoring_import_no_heavy_library():
    code = (
        "import sys, arc_tasks as a; a.load('0962bcdd'); a.score({}, a.load_answers(['0962bcdd']));"
        "print({'torch', 'torchmetrics', 'matplotlib', 'numpy', 'pydantic'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"
