"""`arclab run`, and the programs that `solve` writes and goes on from."""

import json
from pathlib import Path

import pytest

from program_search import OPERATIONS

SWAP = "paint red where input is blue\npaint blue where input is red\n"


@pytest.fixture
def run(arclab, tiny_file):
    def run(text, *options):
        Path("p.arc").write_bytes(text if isinstance(text, bytes) else text.encode())
        return arclab("run", "p.arc", tiny_file, *options)

    return run


@pytest.mark.parametrize("method", ["search", "ensemble"])
def test_each_attempt_s_program_is_saved_and_gives_that_attempt(arclab, method):
    assert "2 programs" in arclab("solve", "00d62c1b", "--method", method, "--effort", 0.05).out
    [attempts] = json.loads(Path("out/submission.json").read_bytes())["00d62c1b"]
    for name, attempt in zip(("00d62c1b.arc", "00d62c1b.2.arc"), attempts.values(), strict=True):
        assert Path("out/programs", name).read_text().startswith("arclab program 1\n")
        done = arclab("run", f"out/programs/{name}", "00d62c1b", "--json")
        assert json.loads(done.out)["00d62c1b"]["outputs"] == [attempt]


def test_a_right_program_exits_with_0_however_its_file_was_saved(run):
    done = run(SWAP, "--json")
    verdict = json.loads(done.out)["tiny"]
    assert (done.status, verdict["demonstrations"], verdict["outputs"]) == (
        0,
        [True, True],
        [[[1, 1], [2, 0]]],
    )
    assert run(SWAP.replace("\n", "\r\n").encode("utf-8-sig"), "--json") == done


def test_a_wrong_program_exits_with_1_and_its_wrong_cells_are_marked(run):
    done = run("paint red where input is blue")
    lines = [line.split() for line in done.out.splitlines()]
    assert (done.status, done.out.splitlines()[0]) == (1, "Demonstration 1: 1 wrong cell, marked *")
    assert lines[1:4] == [["input", "program", "expected"], [*"1.2.2."], [".", "2", ".", "2*", ".", "1"]]
    assert done.out.endswith("tiny: 0 of 2 demonstrations right\n")


def test_a_program_that_makes_no_sense_of_a_grid_says_which_part(run):
    text = "start with crop(input, cells_of(input, grey))"
    assert "`crop(input, cells_of(input, grey))` makes no sense here" in run(text).out
    assert json.loads(run(text, "--json").out)["tiny"]["outputs"] == [None]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("\npaint rde", "p.arc: line 2, column 7: 'rde'"),
        ("paint ?", "solve --start"),
        (b"\xff\xfe", "p.arc: "),
        ("", "no steps"),
    ],
)
def test_bad_input_exits_with_2(run, text, cause):
    done = run(text)
    assert (done.status, done.out, done.err.count("\n"), cause in done.err) == (2, "", 1, True)


def test_a_user_s_primitive_runs_only_if_its_file_is_named(run, arclab):
    Path("mine.py").write_text(
        "from program_search import *\n@primitive()\ndef swap_two(p: Plane) -> Plane: return -p % 3"
    )
    assert [
        run("paint swap_two(input)", *options).status for options in ((), ("--primitives", "mine.py"))
    ] == [2, 0]
    listed = arclab("operations", "--primitives", "mine.py").out
    assert all(each.usage in listed and each.__doc__ for each in OPERATIONS.values())
    assert "swap_two(Plane) -> Plane" in listed


def test_solve_goes_on_from_an_edited_program_and_keeps_the_edit(arclab, tiny_file):
    arclab("solve", tiny_file, "--effort", 0.01)
    (path := Path("out/programs/tiny.arc")).write_text(edit := SWAP.replace("paint blue", "paint ?"))
    done = arclab("solve", tiny_file, "--effort", 0.01, "--start", path)
    assert ("Solved 1 of 1" in done.out, path.read_text().splitlines()[1]) == (True, SWAP.splitlines()[0])
    assert [kept.read_text() for kept in Path("out/replaced").iterdir()] == [edit]
    arclab("solve", tiny_file, "--method", "compressarc", "--steps", 1)
    assert (list(path.parent.iterdir()), len(list(Path("out/replaced").iterdir()))) == ([], 1)


def test_a_start_is_refused_by_a_method_without_programs(arclab, tiny_file):
    done = arclab("solve", tiny_file, "--method", "compressarc", "--start", "p.arc")
    assert (done.status, "--start is an option of --method search or" in done.err) == (2, True)
