"""Settings, and primitives from a user's own file."""

import re

import numpy as np
import pytest

from arc_tasks import InputError
from program_search import Settings, search

HEADER = "import numpy as np\nfrom program_search import Mask, Objects, Plane, Size, primitive\n"


@pytest.mark.parametrize("effort", [0, -1, float("nan"), float("inf"), 1e308, True])
def test_an_impossible_effort_is_refused(effort):
    with pytest.raises(InputError, match=f"^effort must be .*, not {re.escape(str(effort))}$"):
        Settings(effort=effort)


def test_a_path_must_be_in_a_tuple_and_exist(tmp_path):
    with pytest.raises(ValueError, match="primitives must be a valid tuple"):
        Settings(primitives="mine.py")
    with pytest.raises(ValueError, match=r"mine\.py is not a file"):
        Settings(primitives=(tmp_path / "mine.py",))


@pytest.mark.parametrize(
    ("code", "message"),
    [
        ("from program_search.primitives.growing import turn", r"mine\.py defines no primitive"),
        ("def same(:", r"mine\.py, line 3: SyntaxError: invalid syntax$"),
        ("import absent", r"mine\.py, line 3: ModuleNotFoundError: No module named 'absent'$"),
        ("raise SystemExit", r"mine\.py, line 3: SystemExit"),
        ("@primitive()\ndef same(plane: 'Plain') -> Plane: ...", r"mine\.py: NameError: name 'Plain'"),
        ("@primitive()\ndef same(plane) -> Plane: ...", r"mine\.py: .*same: annotate plane as one of"),
        ("@primitive()\ndef same(plane: Plane) -> str: ...", "primitive same: annotate its result"),
        ("@primitive(bits=0)\ndef same(plane: Plane) -> Plane: ...", "bits and work must be at least 1"),
    ],
)
def test_a_faulty_file_is_refused(code, message, tmp_path):
    (path := tmp_path / "mine.py").write_text(HEADER + code)
    with pytest.raises(InputError, match=message):
        Settings(primitives=(str(path),))


def noise(random):
    return random.integers(0, 10, (5, 6))


def test_a_users_primitive_is_used(tmp_path, make_task):
    code = "@primitive(bits=3)\ndef running(plane: Plane) -> Plane | None:\n    return plane.cumsum(1) % 10"
    (path := tmp_path / "mine.py").write_text(HEADER + code)
    task, answer = make_task(lambda grid: np.flipud(grid.cumsum(1) % 10), noise)
    assert not search(task, Settings(effort=0.02)).prediction.solves(answer)
    result = search(task, Settings(effort=0.2, primitives=[path]))
    assert result.prediction.solves(answer, within=1)
    assert result.programs[0].primitives == {"running", "turn"}


@pytest.mark.parametrize(
    ("kind", "result", "message"),
    [
        *(
            ("Plane", result, ": primitive odd must give a two-dimensional array of colours")
            for result in ("plane + 10", "plane.tolist()", "plane.ravel()", "plane / 2")
        ),
        (
            "Plane",
            "plane[1:]",
            ": primitive odd gave the shape 4×6 for 5×6. If it is meant to, give it resizes",
        ),
        ("Plane", "plane[:0]", ": primitive odd gave the shape 0×6 for 5×6"),
        ("Mask", "plane.T > 0", ": primitive odd gave the shape 6×5 for 5×6"),
        ("Objects", "Objects(plane, plane[:1], 9)", ": primitive odd gave the shape 1×6 for 5×6"),
        ("Plane", "np.pad(plane, -1)", ", line 5: primitive odd raised ValueError: index can't"),
        (
            "Plane",
            "plane.fill(0)",
            ", line 5: primitive odd raised ValueError: assignment destination is read-only",
        ),
    ],
)
def test_a_faulty_primitive_is_named(kind, result, message, tmp_path, make_task):
    code = f"@primitive(bits=1)\ndef odd(plane: Plane) -> {kind}:\n    return {result}"
    (path := tmp_path / "mine.py").write_text(HEADER + code)
    with pytest.raises(InputError, match=re.escape(f"{path}{message}")):
        search(make_task(np.fliplr, noise)[0], Settings(effort=0.02, primitives=[path]))


@pytest.mark.parametrize(
    ("code", "rule"),
    [
        ("resizes=True)\ndef own(plane: Plane) -> Plane: return plane[::2, 1:]", lambda grid: grid[::2, 1:]),
        (")\ndef own(plane: Plane) -> Plane: return np.sort(plane.T)", lambda grid: np.sort(grid.T)),
        (
            ")\ndef own(plane: Plane, size: Size) -> Plane: return np.resize(plane, size)",
            lambda grid: np.resize(grid, (2, 9)),
        ),
    ],
)
def test_a_primitive_may_resize_turn_or_fill_a_given_size(code, rule, tmp_path, make_task):
    (path := tmp_path / "mine.py").write_text(f"{HEADER}@primitive(bits=1, {code}")
    result = search(make_task(rule, noise)[0], Settings(effort=0.02, primitives=[path]))
    assert "own" in result.programs[0].primitives
