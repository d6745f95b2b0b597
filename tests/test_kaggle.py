"""The notebook's cells, in a folder that is laid out as Kaggle's is."""

import json
import subprocess
import sys
from dataclasses import asdict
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
    challenges = {
        task.id: {
            "train": [asdict(example) for example in task.demonstrations],
            "test": [{"input": grid} for grid in task.test_inputs],
        }
        for task in arc_tasks.load_all(IDS)
    }
    for split in ("test", "training"):
        path = tmp_path / f"input/competitions/arc-prize/arc-agi_{split}_challenges.json"
        path.write_text(json.dumps(challenges if split == "test" else {}))
    return tmp_path


def run_cells(kaggle):
    cells = json.loads(NOTEBOOK.read_bytes())["cells"]
    code = "\n".join("".join(cell["source"]) for cell in cells if cell["cell_type"] == "code")
    command = [sys.executable, "-c", code.replace("HOURS = 11.5", "HOURS = 0.03")]
    return subprocess.run(command, cwd=kaggle / "working", capture_output=True, text=True)


def test_it_writes_a_submission_that_scores(kaggle):
    done = run_cells(kaggle)
    assert done.returncode == 0, done.stderr
    submission = arc_tasks.read_submission(kaggle / "working/submission.json")
    assert arc_tasks.score(submission, arc_tasks.load_answers(IDS)).all_outputs == 1


def test_it_names_an_input_that_was_not_attached(kaggle):
    next(kaggle.rglob("*.whl")).unlink()
    assert "exactly one arclab-*.whl, and hold 0" in run_cells(kaggle).stderr
