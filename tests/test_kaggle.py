"""The notebook's cells, in a folder that is laid out as Kaggle's is."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

import arc_tasks

NOTEBOOK = Path(__file__).parents[1] / "kaggle" / "submission.ipynb"
IDS = ["3c9b0459", "6150a2bd"]


@pytest.fixture
def kaggle(tmp_path):
    """arclab is installed already, so pip has no need to open the wheel."""
    for folder in ("working", "input/competitions/arc-prize", "input/wheels"):
        (tmp_path / folder).mkdir(parents=True)
    (tmp_path / "input/wheels/arclab-0.0.1-py3-none-any.whl").touch()
    challenges = {task.id: task.to_json() for task in arc_tasks.load_all(IDS)}
    for split in ("test", "training"):
        path = tmp_path / f"input/competitions/arc-prize/arc-agi_{split}_challenges.json"
        path.write_text(json.dumps(challenges if split == "test" else {}))
    return tmp_path


def run_cells(kaggle, *, scored=False, hours=11.5):
    cells = json.loads(NOTEBOOK.read_bytes())["cells"]
    code = "\n".join("".join(cell["source"]) for cell in cells if cell["cell_type"] == "code")
    if (kaggle / "working/stand_in.py").exists():
        code = code.replace('solve = ["arclab"', 'solve = ["stand_in"')
    command = [sys.executable, "-c", code.replace("HOURS = 11.5", f"HOURS = {hours}")]
    environment = os.environ | {"KAGGLE_IS_COMPETITION_RERUN": "1" if scored else ""}
    return subprocess.run(command, cwd=kaggle / "working", env=environment, capture_output=True, text=True)


def stand_in_for_arclab(kaggle, colour, status):
    """`python -m` looks in the working folder first. With the colour None, no submission is written."""
    submission = json.dumps({id: [{"attempt_1": [[colour]], "attempt_2": [[0]]}] for id in IDS})
    write = f"import os; os.mkdir('out'); open('out/submission.json', 'w').write({submission!r})"
    code = f"import sys; print(*sys.argv)\n{'' if colour is None else write}\nsys.exit({status})"
    (kaggle / "working/stand_in.py").write_text(code)
    (kaggle / "working/pip.py").touch()


def test_it_writes_a_submission_that_scores(kaggle):
    done = run_cells(kaggle, hours=0.03)
    assert done.returncode == 0, done.stderr
    submission = arc_tasks.read_submission(kaggle / "working/submission.json")
    assert arc_tasks.score(submission, arc_tasks.load_answers(IDS)).all_outputs == 1


@pytest.mark.parametrize(
    ("scored", "colour", "status", "submits"),
    [
        (True, 0, 1, False),
        (True, 0, 0, False),
        (True, None, 2, False),
        (True, 3, 1, True),
        (False, 3, 1, False),
    ],
)
def test_it_fails_after_a_crash_unless_a_scored_run_has_answers(kaggle, scored, colour, status, submits):
    stand_in_for_arclab(kaggle, colour, status)
    done = run_cells(kaggle, scored=scored)
    assert (done.returncode == 0, (kaggle / "working/submission.json").exists()) == (submits, submits)
    assert (
        f"arclab ended with status {status}, and answered {2 * bool(colour)} of 2"
        in done.stdout + done.stderr
    )


@pytest.mark.parametrize(("scored", "hours"), [(True, 11.5), (False, 0.2)])
def test_only_a_scored_run_takes_the_full_time(kaggle, scored, hours):
    stand_in_for_arclab(kaggle, 3, 0)
    seconds = run_cells(kaggle, scored=scored).stdout.partition("--time-limit")[2].split()[0]
    assert 3600 * hours - 60 < int(seconds) <= 3600 * hours


def test_it_names_an_input_that_was_not_attached(kaggle):
    next(kaggle.rglob("*.whl")).unlink()
    assert "exactly one arclab-*.whl, and hold 0" in run_cells(kaggle).stderr
