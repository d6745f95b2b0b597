"""No command destroys the answers to other tasks, and a folder says which method gave each answer."""

import json
import os
import subprocess
import sys
from pathlib import Path
from unittest.mock import Mock

import pytest

import arc_tasks

SEARCH = ("--method", "search", "--effort", 0.01)


def results():
    return json.loads(Path("out/results.json").read_bytes())["tasks"]


def test_a_second_solve_keeps_the_first_one_s_answers_and_marks_them(arclab, tiny_file):
    arclab("solve", "3c9b0459", tiny_file, *SEARCH)
    first, picture = results()["3c9b0459"], Path("out/3c9b0459.png").read_bytes()
    assert "keep the answers to 1 other task" in arclab("solve", tiny_file, "--effort", 0.01).out
    assert {id: task["method"] for id, task in results().items()} == {
        "3c9b0459": "search",
        "tiny": "ensemble",
    }
    assert (results()["3c9b0459"], Path("out/3c9b0459.png").read_bytes()) == (first, picture)
    scores = json.loads(arclab("score", "out/submission.json", "--answers", "3c9b0459", "--json").out)
    assert (scores["per_task"], Path("out/replaced").exists()) == (1, False)


def test_the_answer_to_another_task_of_the_same_name_is_set_aside(arclab, tiny_file):
    arclab("solve", tiny_file, *SEARCH)
    first = arc_tasks.read_submission("out/submission.json")
    tiny_file.write_text(tiny_file.read_text().replace("[[2, 2], [1, 0]]", "[[1, 1, 0]]"))
    arclab("solve", tiny_file, *SEARCH)
    [kept] = Path("out/replaced").iterdir()
    assert arc_tasks.read_submission(kept) == first != arc_tasks.read_submission("out/submission.json")


def test_a_stopped_solve_leaves_no_picture_of_an_earlier_answer(arclab, tiny_file, monkeypatch):
    arclab("solve", tiny_file, *SEARCH)
    monkeypatch.setattr("arclab.Lab.run", Mock(side_effect=KeyboardInterrupt))
    assert arclab("solve", tiny_file).status == 130
    assert (results()["tiny"]["method"], Path("out/tiny.png").exists()) == ("ensemble", False)


def test_answers_of_unknown_origin_stay_and_are_marked(arclab, tiny_file):
    arc_tasks.write_submission("out/submission.json", {"mine": [(((1,),), ((2,),))]})
    arclab("solve", tiny_file, *SEARCH)
    assert arc_tasks.read_submission("out/submission.json")["mine"] == ((((1,),), ((2,),)),)
    assert results()["mine"] == {"method": None, "settings": None, "status": "unknown"}


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("submission.json", "[1]"),
        ("submission.json", '{"cut'),
        ("results.json", '{"my": 1}'),
        ("results.json", '{"arclab_format": 2}'),
    ],
)
def test_a_file_that_is_not_ours_is_refused_and_kept(arclab, tiny_file, name, text):
    arc_tasks.write_atomically(path := Path("out", name), text.encode())
    done = arclab("solve", tiny_file, *SEARCH)
    assert (done.status, done.err.count("\n"), name in done.err) == (2, 1, True)
    assert (list(Path("out").iterdir()), path.read_text()) == ([path], text)


def test_a_picture_that_fails_costs_no_answer(arclab, monkeypatch):
    monkeypatch.setattr("arc_tasks.draw", Mock(side_effect=RuntimeError("no fonts")))
    done = arclab("solve", "3c9b0459", "6150a2bd", *SEARCH)
    assert (done.status, done.err.count("\n"), "no fonts" in done.err) == (0, 1, True)
    assert ("Solved 2 of 2" in done.out, "0 pictures" in done.out) == (True, True)


def test_a_notebook_s_back_end_changes_nothing(tmp_path):
    command = [sys.executable, "-m", "arclab", "solve", "3c9b0459", *map(str, SEARCH)]
    env = os.environ | {"MPLBACKEND": "module://matplotlib_inline.backend_inline"}
    done = subprocess.run(command, cwd=tmp_path, env=env, capture_output=True, text=True)
    assert (done.returncode, "Solved 1 of 1" in done.stdout, "1 picture" in done.stdout) == (0, True, True)
