"""Functions take grids and attempts in every form that a program is likely to hold them in, or refuse."""

import json
import re

import numpy as np
import pytest
import torch

import arc_tasks
from arc_tasks import Augmentation, Candidate, Example, InputError, Prediction, Task
from arc_tasks.metrics import PerTask

GRID, OTHER = ((1, 2), (3, 4)), ((0, 0), (0, 5))
TASK = Task("t", (Example(GRID, OTHER),), (GRID,))
FORMS = {
    "lists": lambda grid: list(map(list, grid)),
    "array": np.array,
    "floats": lambda grid: np.array(grid, np.float32),
    "rows": lambda grid: list(np.array(grid)),
    "scalars": lambda grid: list(map(list, np.array(grid))),
    "tensor": torch.tensor,
}
ENTRIES = {
    "pairs": lambda first, second: [(first, second)],
    "objects": lambda first, second: [{"attempt_1": first, "attempt_2": second}],
    "replies": lambda first, second: [{"attempt_1": {"answer": first}, "attempt_2": {"answer": second}}],
    "stacked": lambda first, second: np.array([[np.asarray(first), np.asarray(second)]]),
}
every_form = pytest.mark.parametrize("form", FORMS.values(), ids=FORMS)


@every_form
@pytest.mark.parametrize("entry", ENTRIES.values(), ids=ENTRIES)
def test_attempts_are_written_and_scored(form, entry, tmp_path):
    submission, answers = {"t": entry(form(OTHER), form(GRID))}, {"t": [form(GRID)]}
    arc_tasks.write_submission(tmp_path / "s.json", submission)
    written = '{"t":[{"attempt_1":[[0,0],[0,5]],"attempt_2":[[1,2],[3,4]]}]}\n'
    assert (tmp_path / "s.json").read_text() == written
    assert arc_tasks.score(submission, answers).per_task == PerTask()(submission, answers) == 1


def test_blank_attempts_are_written_and_scored_as_they_are_read(tmp_path):
    submission = {"a": [{"attempt_2": GRID}, None, ((), np.zeros((0, 0)))], 7: None}
    arc_tasks.write_submission(tmp_path / "s.json", submission)
    for given in (submission, arc_tasks.read_submission(tmp_path / "s.json")):
        scores = arc_tasks.score(given, {"a": [GRID] * 3, "7": [GRID]})
        assert scores == arc_tasks.Scores(1 / 4, 1 / 6, 0, incomplete=("7",), blank=("a",))


@pytest.mark.parametrize(
    ("submission", "cause"),
    [
        ([(GRID, GRID)], "the top level is a list"),
        ({TASK: [(GRID, GRID)]}, "which is no task id"),
        ({"t": Prediction.blank(TASK)}, "task t: the entry is"),
        ({"t": (GRID, GRID)}, "task t: test[0].attempt_1 row 0 is 1, not a list of cells"),
        ({"t": [(GRID, GRID, GRID)]}, "task t: test[0] is a list, not two grids"),
        ({"t": [(GRID, np.array(GRID) / 2)]}, "task t: test[0].attempt_2 row 0 column 0 is 0.5"),
    ],
)
def test_wrong_attempts_are_refused_and_nothing_is_written(submission, cause, tmp_path):
    with pytest.raises(InputError, match=re.escape(cause)):
        arc_tasks.write_submission(tmp_path / "s.json", submission)
    with pytest.raises(InputError, match=re.escape(cause)):
        arc_tasks.score(submission, {"t": [GRID]})
    assert not list(tmp_path.iterdir())


@every_form
def test_a_task_is_the_same_however_its_grids_are_given(form):
    pair = {"input": form(GRID), "output": form(OTHER)}
    tasks = {
        Task("t", [Example(**pair)], [form(GRID)]),
        Task("t", [pair], [form(GRID)]),
        Task.from_json("t", {"train": [pair], "test": [pair]}),
    }
    assert [task.digest for task in tasks] == [TASK.digest]


@every_form
def test_a_prediction_is_the_same_however_its_grids_are_given(form):
    prediction = Prediction(
        [[Candidate(form(OTHER), np.float32(0.5), {"n": np.int64(1)}), Candidate(form(GRID))]]
    )
    assert prediction.attempts == ((OTHER, GRID),)
    assert (prediction.ranks([form(GRID)]), prediction.solves([form(GRID)])) == ((2,), True)
    assert Prediction.from_json(json.loads(json.dumps(prediction.to_json()))) == prediction


@every_form
def test_an_augmentation_takes_any_form(form):
    view = Augmentation(symmetry=np.int64(5), colours=np.arange(10)[::-1], order=[0])
    assert {view} == {Augmentation(symmetry=5, colours=tuple(range(9, -1, -1)), order=(0,))}
    assert view.grid(form(GRID)) == ((6, 8), (5, 7))


@pytest.mark.parametrize(
    ("cause", "call"),
    {
        "output row 1 has 1 cell": lambda: Example(GRID, [[1, 2], [3]]),
        "test[0].input row 0 is 1,": lambda: Task("t", TASK.demonstrations, GRID),
        "train[0] is a list": lambda: Task("t", [GRID], [GRID]),
        "id is null": lambda: Task(None, TASK.demonstrations, [GRID]),
        "grid row 0 column 0 is true": lambda: Candidate(np.ones((1, 1), bool)),
        "list of Candidate": lambda: Prediction([[GRID]]),
        "the answer is an object": lambda: Prediction.blank(TASK).solves({"t": [GRID]}),
        "the answer has 2 grids": lambda: Prediction.blank(TASK).ranks([GRID, GRID]),
        "at least 1, not 0": lambda: Prediction.blank(TASK).best(0),
        "a pool needs one prediction": lambda: Prediction.pool([]),
        "the same test inputs": lambda: Prediction.pool(
            [Prediction([[Candidate(GRID)]] * n) for n in (1, 2)]
        ),
        "column 0 is -1": lambda: Augmentation().grid([[-1]]),
        "colours must list": lambda: Augmentation(colours={n: 9 - n for n in range(10)}),
        "at least 0, not -1": lambda: arc_tasks.smallest([TASK], -1),
        "task t: answer[0] row 0 is 1,": lambda: arc_tasks.score({}, {"t": GRID}),
    }.items(),
)
def test_what_would_be_misread_is_refused(cause, call):
    with pytest.raises(InputError, match=re.escape(cause)):
        call()
