"""Settings, and primitives from a user's own file."""

import re

import numpy as np
import pytest

from arc_tasks import InputError
from program_search import Settings, search

HEADER = "import numpy as np\nfrom program_search import Plane, primitive\n"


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
        (
            "@primitive()\ndef same(plane) -> Plane: ...",
            r"mine\.py: primitive same: annotate plane as one of",
        ),
        ("@primitive()\ndef same(plane: Plane) -> str: ...", "primitive same: annotate its result"),
        ("@primitive(bits=0)\ndef same(plane: Plane) -> Plane: ...", "bits and work must be at least 1"),
    ],
)
def test_a_faulty_file_is_refused(code, message, tmp_path):
    (path := tmp_path / "mine.py").write_text(HEADER + code)
    with pytest.raises(ValueError, match=message):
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


@pytest.mark.parametrize("result", ["plane + 10", "plane.tolist()", "plane.ravel()", "plane / 2"])
def test_a_users_primitive_that_gives_no_plane_is_named(result, tmp_path, make_task):
    (path := tmp_path / "mine.py").write_text(
        f"{HEADER}@primitive(bits=1)\ndef odd(plane: Plane) -> Plane: return {result}"
    )
    with pytest.raises(
        ValueError, match=r"mine\.py: primitive odd must give a two-dimensional array of colours"
    ):
        search(make_task(np.rot90, noise)[0], Settings(effort=0.02, primitives=(str(path),)))


def test_a_users_primitive_cannot_change_its_argument(tmp_path, make_task):
    (path := tmp_path / "mine.py").write_text(
        f"{HEADER}@primitive(bits=1)\ndef wipe(plane: Plane) -> Plane:\n    plane[:] = 0\n    return plane"
    )
    with pytest.raises(ValueError, match="read-only"):
        search(make_task(np.rot90, noise)[0], Settings(effort=0.02, primitives=(str(path),)))
