"""Tasks as public collections give them: lists, JSON Lines, zips, and folders with other files in them."""

import json
import zipfile
from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from arc_tasks import InputError, Task, load, load_all, load_answers, read_submission
from arc_tasks.parsing import parse_lines

PAIR = {"input": [[1, 0]], "output": [[0, 1]]}
A = {"train": [PAIR], "test": [{"input": [[2]], "output": [[3]]}]}
B = {"train": [PAIR], "test": [{"input": [[4]], "output": [[5]]}]}
BOTH = [Task.from_json("a", A), Task.from_json("b", B)]
ANSWERS = {"a": (((3,),),), "b": (((5,),),)}


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def encoded(data):
    return data if isinstance(data, bytes) else json.dumps(data).encode()


def lines(*items):
    return b"".join(encoded(item) + b"\n" for item in items)


def save(name, data):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_bytes(encoded(data))
    return name


def as_folder(files):
    for name, data in files.items():
        save(f"set/{name}", data)
    return "set"


def as_zip(files):
    with zipfile.ZipFile("set.ZIP", "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in files.items():
            archive.writestr(name, encoded(data))
    return "set.ZIP"


either = pytest.mark.parametrize("pack", [as_folder, as_zip])


def refusal(source):
    with pytest.raises(InputError) as caught:
        load_all([source])
    return str(caught.value)


@pytest.mark.parametrize("name", ["tasks.json", "tasks.jsonl"])
@pytest.mark.parametrize(
    "items",
    [
        *([{key: "a", **A}, {key: "b", **B}] for key in ("id", "task_id", "uid", "name")),
        [{"id": "a", "name": "mirror", "task": A}, {"id": "b", "name": "mirror", "task": B}],
        [{"a": A}, {"b": B}],
    ],
)
def test_lists_and_lines_with_ids(name, items):
    for content in (lines(*items), items):
        assert load_all([save(name, content)]) == BOTH
        assert load_answers([name]) == ANSWERS


@settings(derandomize=True, database=None, deadline=None, max_examples=60)
@given(
    values=st.lists(
        st.recursive(
            st.none() | st.integers() | st.sampled_from(["", "}\n{", ","]),
            lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.just("]"), inner),
            max_leaves=4,
        ),
        min_size=2,
        max_size=4,
    ),
    indent=st.sampled_from([None, 0, 2]),
    gap=st.sampled_from(["\n", " \r\n", "\n\n\t"]),
)
def test_values_one_after_another_are_read_with_their_lines(values, indent, gap):
    text, expected = "", []
    for value in values:
        text += gap
        expected.append((1 + text.count("\n"), value))
        text += json.dumps(value, indent=indent)
    assert parse_lines(text.encode()) == expected


def test_tasks_without_ids_are_numbered():
    assert [task.id for task in load_all([save("t.jsonl", lines(A, {"id": 7, **A}, B))])] == [
        "t-0",
        "7",
        "t-2",
    ]
    assert load(save("t.json", [A])).id == load(save("t.jsonl", lines(A))).id == "t-0"
    assert load(save("t.json", {"id": "a", **A})).id == "t"


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
@pytest.mark.parametrize("ending", ["\r\n", "\n\n", " \n", "\r"])
def test_lines_as_editors_save_them(encoding, ending):
    items = [{"id": "a", "note": "\u2028", **A}, {"id": "b", **B}]
    text = ending.join(json.dumps(item, ensure_ascii=False) for item in items)
    assert load_all([save("t.jsonl", text.encode(encoding))]) == BOTH


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (lines(A, b"", {**A, "train": []}), "line 3: train is empty"),
        (lines(A, b'{"train": }'), "line 2 column 11: not valid JSON"),
        (lines(A, {"version": 1}), 'line 2: the task is missing the key "train"'),
        (encoded(A) + encoded(B), "Extra data"),
        ([A, 3], "entry 1: the task is 3"),
        ([{"id": 1.5, **A}], "entry 0: the id is 1.5"),
        ([{"id": "a", **A}, {"id": "a", **B}], 'entry 1: duplicate task id "a"'),
    ],
)
def test_a_bad_entry_is_named(content, cause):
    assert cause in refusal(save("t.json", content))


@pytest.mark.parametrize(
    "content",
    [
        [PAIR, PAIR],
        lines(PAIR, PAIR),
        {"uid": "x", "examples": [PAIR, PAIR]},
        {"examples": [[[[1]], [[2]]]] * 2, "seeds": ["x.py"]},
        lines(*[{"examples": [[[[1]], [[2]]]]}] * 2),
    ],
)
def test_loose_pairs_are_refused_with_the_way_out(content):
    for source in (save("set/pairs.json", content), "set"):
        assert "has pairs of grids" in refusal(source)
        assert 'divide them as {"train"' in refusal(source)


@either
def test_a_download_from_github(pack, caplog):
    files = {"ARC-main/data/training/b.json": B, "ARC-main/data/evaluation/a.json": A}
    clutter = (
        "__MACOSX/ARC-main/c.json",
        "ARC-main/._a.json",
        "ARC-main/.vscode/s.json",
        "ARC-main/README.md",
    )
    source = pack(files | dict.fromkeys(clutter, b"\0\5"))
    assert (load_all([source, source]), load_answers([source])) == (BOTH, ANSWERS)
    assert not caplog.messages


@either
def test_a_download_from_kaggle(pack, caplog):
    challenges = {task.id: task.to_json() for task in BOTH}
    files = {f"arc-agi_{part}_challenges.json": challenges for part in ("training", "test")}
    files["arc-agi_training_solutions.json"] = ANSWERS
    files["sample_submission.json"] = {"a": [{"attempt_1": [[0]], "attempt_2": [[0]]}]}
    assert (load_all([pack(files)]), load_answers([pack(files)])) == (BOTH, ANSWERS)
    assert not caplog.messages


@either
@pytest.mark.parametrize(
    "other",
    [
        *({"version": 1}, {}, [], 3, ["a", "b"], [PAIR], lines({"loss": 1}, {"loss": 2})),
        *({"train": 400, "test": 100}, {"train": ["a"], "test": ["b"]}, {"split": {"train": 0.8}}),
    ],
)
def test_json_that_is_no_task_is_skipped_with_a_warning(pack, other, caplog):
    assert load_all([pack({"a.json": A, "b.json": B, "notes.json": other})]) == BOTH
    [warning] = caplog.records
    assert (warning.name, "notes.json" in warning.message) == ("arc_tasks", True)


def test_many_skipped_files_are_one_warning(caplog):
    load(as_folder({"a.json": A} | {f"{n}.json": n for n in range(50)}))
    [warning] = caplog.messages
    assert warning.startswith("skipped 50 files")
    assert len(warning) < 400


@either
@pytest.mark.parametrize(
    "broken",
    [
        *({"train": [PAIR]}, {"train": [], "test": []}, {"train": None, "test": [PAIR]}),
        *({"Train": [PAIR], "Test": [PAIR]}, {"training": [PAIR], "testing": [PAIR]}),
        *({"train": PAIR, "test": PAIR}, {"c": {"train": [PAIR]}}, [B, {}], encoded(B)[:-9], b""),
    ],
)
def test_a_broken_task_among_others_is_refused(pack, broken):
    assert "broken.json: " in refusal(pack({"a.json": A, "broken.json": broken}))


@either
def test_an_output_folder_hides_no_task_and_raises_no_warning(pack, caplog):
    output = {
        "out/submission.json": {"a": [{"attempt_1": [[0]], "attempt_2": [[0]]}]},
        "out/results.json": {"arclab_format": 1, "tasks": {"a": A}},
        "out/comparison.json": {"arclab_format": 1},
        "out/.runs/spec.json": b"\0",
    }
    assert load_all([pack({"a.json": A, "out/data/b.json": B} | output)]) == BOTH
    assert not caplog.messages


def test_an_export_may_repeat_the_files_beside_it():
    assert load_all([as_folder({"a.json": A, "all.jsonl": lines({"a": A}, {"b": B})})]) == BOTH
    assert "duplicate task id" in refusal(as_folder({"all.jsonl": lines({"a": B})}))


def test_a_zip_is_refused_by_its_unpacked_size_before_any_of_it_is_read(monkeypatch):
    monkeypatch.setattr("arc_tasks.documents.MAX_BYTES", 10**6)
    assert load(as_zip({"a.json": A, "weights.bin": bytes(2 * 10**6)})) == BOTH[0]
    assert "over the limit of 1 MB" in refusal(as_zip(dict.fromkeys(("a.json", "b.json"), bytes(600_000))))


@settings(derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck))
@given(place=st.integers(0, 300), byte=st.integers(0, 255), cut=st.booleans())
def test_a_damaged_zip_gives_its_task_or_one_line(place, byte, cut):
    content = bytearray(Path(name := as_zip({"a.json": A})).read_bytes())
    content[place % len(content)] = byte
    save(name, bytes(content[:place] if cut else content))
    try:
        assert load(name) == BOTH[0]
    except InputError as error:
        assert str(error).startswith(name)  # noqa: PT017


@pytest.mark.parametrize("blank", [[], [[]], None, "", {}, {"answer": None}])
def test_an_empty_attempt_is_read_as_no_grid(blank):
    entry = [{"attempt_1": blank, "attempt_2": [[3]]}, {"attempt_1": [[3]]}, None, {}]
    expected = (((), ((3,),)), (((3,),), ()), ((), ()), ((), ()))
    assert read_submission(save("s.json", {"a": entry, "b": None})) == {"a": expected, "b": ()}


def reply(answer, index):
    return {"answer": answer, "metadata": {"pair_index": index}}


@either
def test_the_benchmarking_harnesss_files(pack, caplog):
    files = {
        "a.json": [{"attempt_1": {"answer": [[3]]}, "attempt_2": {"answer": "[[4]]"}}],
        # The harness left out test 0, and a model's reply need not be a grid.
        "b.json": [
            {"attempt_1": None, "attempt_2": reply([[5]], 2)},
            {"attempt_1": reply("I give up", 1), "attempt_2": reply([[1], [1, 2]], 1)},
        ],
        "results.json": {"score": 1.5},
    }
    expected = {"a": ((((3,),), ((4,),)),), "b": (((), ()), ((), ()), ((), ((5,),)))}
    assert read_submission(pack(files)) == expected
    assert "results.json" in caplog.text
    assert read_submission(save("a.json", files["a.json"])) == {"a": expected["a"]}


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ({"a.json": A}, "has no file with"),
        ({f"{model}/a.json": [{"attempt_1": [[1]]}] for model in "xy"}, "task a is also in"),
        ({"a.json": [{"attempt_1": reply([[1]], 0)}] * 2}, r"two entries are attempts at test\[0\]"),
        ({"a.json": [{"attempt_1": reply([[1]], 10**9)}]}, "pair_index is 1000000000"),
    ],
)
def test_an_ambiguous_folder_of_attempts_is_refused(files, cause):
    with pytest.raises(InputError, match=cause):
        read_submission(as_folder(files))
