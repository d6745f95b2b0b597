import itertools
import os
import subprocess
import sys

import numpy as np
import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.collections import QuadMesh
from matplotlib.colors import to_hex

from arc_tasks import Example, Task, draw
from arc_tasks.drawing import PALETTE


def grid(rows, columns, start=0):
    return tuple(tuple((start + 3 * r + c) % 10 for c in range(columns)) for r in range(rows))


@pytest.mark.parametrize(("side", "demonstrations"), [(1, 1), (7, 3), (64, 10), (128, 2)])
def test_every_cell_can_be_read_back_from_the_pixels(side, demonstrations):
    examples = tuple(Example(grid(side, side, n), grid(1, side, n + 1)) for n in range(demonstrations))
    test, attempts = grid(side, 1, 4), (grid(2, 3, 5), grid(side, 2, 6))
    figure = draw(Task("t", examples, (test,)), [attempts], captions=[("90%", "5%")])
    canvas = FigureCanvasAgg(figure)
    canvas.draw()
    pixels = np.asarray(canvas.buffer_rgba())[::-1]
    [axes] = figure.axes
    meshes = [each for each in axes.collections if isinstance(each, QuadMesh)]
    grids = [*itertools.chain(*((e.input, e.output) for e in examples)), test, *attempts]
    palette = np.array([list(bytes.fromhex(colour[1:])) for colour in PALETTE])
    for mesh, expected in zip(meshes, grids, strict=True):
        corners = np.asarray(mesh.get_coordinates())
        centres = (corners[:-1, :-1] + corners[1:, 1:]).reshape(-1, 2) / 2
        x, y = axes.transData.transform(centres).astype(int).T
        np.testing.assert_array_equal(pixels[y, x, :3], palette[np.ravel(expected)])
    assert to_hex(pixels[0, 0] / 255) == "#ffffff"


def test_users_text_stays_text():
    task = Task("$x_{$\n谜", (Example(grid(1, 1), grid(1, 1)),), (grid(1, 1),))
    figure = draw(task, [(grid(1, 1), grid(1, 1))], captions=[(r"$\oops$", "")])
    FigureCanvasAgg(figure).draw()
    assert {r"$x_{$\n\u8c1c", r"$\oops$"} <= {text.get_text() for text in figure.axes[0].texts}


def test_attempts_are_optional_but_must_match_the_tests():
    task = Task("t", (Example(grid(1, 1), grid(1, 1)),), (grid(1, 1),) * 2)
    assert sum(isinstance(each, QuadMesh) for each in draw(task).axes[0].collections) == 4
    with pytest.raises(ValueError, match="2 test inputs"):
        draw(task, [(grid(1, 1), grid(1, 1))])


def test_attempts_are_drawn_as_a_submission_holds_them():
    task = Task("t", (Example(grid(1, 1), grid(1, 1)),), (grid(1, 1),))
    [axes] = draw(task, [{"attempt_1": None, "attempt_2": np.ones((2, 3))}]).axes
    assert [text.get_text() for text in axes.texts if "Attempt" in text.get_text()] == ["Attempt 2  (2×3)"]


@pytest.mark.parametrize(
    ("backend", "kept"),
    [("module://matplotlib_inline.backend_inline", None), ("absent", False), ("svg", True)],
)
def test_drawing_needs_no_back_end_and_leaves_a_working_one_chosen(backend, kept, tmp_path):
    code = (
        "import os, arc_tasks; arc_tasks.draw(arc_tasks.Task('t', [], [[[1]]])).savefig('t.png');"
        "import matplotlib; print(os.environ['MPLBACKEND'], matplotlib.get_backend(auto_select=False))"
    )
    environment = os.environ | {"MPLBACKEND": backend}
    printed = subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path, env=environment, text=True)
    variable, chosen = printed.split()
    assert (tmp_path / "t.png").read_bytes().startswith(b"\x89PNG")
    assert variable == backend
    assert kept in (None, chosen == backend)  # the notebooks' back end may be installed or not
