import json
import os
import subprocess
import sys
from pathlib import Path

PRIMITIVE = '''
import numpy as np
from program_search import Plane, primitive

@primitive(bits=4)
def sort_rows(plane: Plane) -> Plane:
    """Each row's colours in rising order."""
    return np.sort(plane, axis=1)
'''


def test_it_prints_its_program_and_no_process_imports_torch(tmp_path):
    command = [sys.executable, "-m", "arclab", "solve", "3c9b0459", "--method", "search", "--effort", "0.1"]
    env = os.environ | {"PYTHONPROFILEIMPORTTIME": "1"}
    done = subprocess.run(command, cwd=tmp_path, env=env, capture_output=True, text=True)
    imported = [line.split("|")[-1].strip() for line in done.stderr.splitlines()]
    assert (imported.count("program_search"), "torch" in imported, "scipy" in imported) == (2, False, False)
    [[best, *_]] = json.loads((tmp_path / "out/results.json").read_bytes())["tasks"]["3c9b0459"]["candidates"]
    assert "Solved 1 of 1" in done.stdout
    assert best["evidence"]["program"].replace("\n", "\n  ") in done.stdout


def test_a_user_s_primitive_is_used_and_its_content_is_in_the_key(arclab, saves):
    rows = [
        [[5, 2, 9, 1, 7], [3, 8, 1, 6, 2]],
        [[4, 9, 3, 2, 8], [7, 1, 6, 5, 3]],
        [[8, 3, 7, 4, 1], [2, 9, 5, 1, 6]],
    ]
    pairs = [{"input": grid, "output": [sorted(row) for row in grid]} for grid in rows]
    Path("task.json").write_text(json.dumps({"train": pairs[:2], "test": pairs[2:]}))
    solved = []
    for name, text in (
        ("a.py", PRIMITIVE),
        ("moved.py", PRIMITIVE),
        ("b.py", PRIMITIVE.replace("np.sort", "np.flip")),
    ):
        Path(name).write_text(text)
        done = arclab(
            "solve", "task.json", "--method", "search", "--effort", 0.02, "--set", f"primitives={name}"
        )
        solved.append("Solved 1 of 1" in done.out)
    assert (solved, len(saves)) == ([True, True, False], 2)


def test_it_says_when_no_program_gives_the_demonstrations(arclab):
    pairs = [{"input": [[1, 2]], "output": output} for output in ([[3, 4]], [[5, 6]])]
    Path("task.json").write_text(json.dumps({"train": pairs, "test": [{"input": [[1, 2]]}]}))
    assert "is a guess" in arclab("solve", "task.json", "--method", "search", "--effort", 0.02).out
    assert "is a guess" not in arclab("solve", "3c9b0459", "--method", "search", "--effort", 0.02).out
