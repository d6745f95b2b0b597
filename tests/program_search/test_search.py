"""The search as its user sees it, on made-up tasks."""

import pickle
import subprocess
import sys
import weakref

import numpy as np
import pytest
from scipy import ndimage

import arc_tasks
from program_search import PRIMITIVES, Settings, limits, search
from program_search.expressions import INPUT
from program_search.native_listing import new_listing
from program_search.nodes import Node
from program_search.problems import problems_of

WORK = 1_000_000
QUICK = Settings(effort=0.05)


def noise(random):
    return random.integers(0, 10, random.integers(3, 7, 2))


def dots(random):
    grid = np.zeros(random.integers(8, 12, 2), int)
    rows, columns = (random.choice(range(1, side - 1, 2), 3, replace=False) for side in grid.shape)
    grid[rows, columns] = 1, 2, 3
    return grid


def rectangles(random):
    grid = np.zeros((12, 12), int)
    corners, colours = random.permutation([(0, 0), (1, 7), (7, 1)]), random.permutation(9) + 1
    for (top, left), rows, colour in zip(corners, (3, 3, 5), colours, strict=False):
        grid[top : top + rows, left : left + random.integers(rows - 1, rows + 1)] = colour
    return grid


def largest(grid):
    labels = ndimage.label(grid)[0]
    return grid[ndimage.find_objects(labels)[np.bincount(labels.ravel())[1:].argmax()]]


def drip(grid):
    return np.where((grid == 0) & np.maximum.accumulate(grid == 2), 4, grid)


def on_azure(grid):
    return np.where(grid, grid, 8)


RULES = {
    "turn": (np.rot90, noise),
    "mirrored tiles": (lambda grid: np.block([[grid, grid[:, ::-1]], [grid[::-1], grid[::-1, ::-1]]]), noise),
    "scale": (lambda grid: grid.repeat(2, 0).repeat(3, 1), noise),
    "crop": (largest, rectangles),
    "hollow": (lambda grid: grid * ~ndimage.binary_erosion(grid), rectangles),
    "drip": (drip, dots),
    "background": (lambda grid: on_azure(drip(grid % 8)), lambda random: on_azure(dots(random))),
    "stamp": (lambda grid: np.where(np.roll(grid == 3, (1, -1), (0, 1)), 7, grid), dots),
    "table": (lambda grid: np.array([0, 5, 7, 9])[grid], dots),
    "count": (lambda grid: np.full((1, np.count_nonzero(grid)), 5), lambda random: noise(random) // 6),
}


@pytest.mark.parametrize("name", RULES)
def test_a_rule_is_found_and_its_program_runs_on_new_grids(name, make_task):
    task, answer = make_task(*RULES[name], demonstrations=4)
    result = search(task, Settings(effort=0.1))
    best, program = result.prediction.candidates[0][0], result.programs[0]
    assert best.grid == answer[0] == program(task.test_inputs[0])
    assert best.evidence["exact"]
    assert (best.evidence["program"], best.evidence["bits"]) == (str(program), program.bits)
    assert result.sizes[0][0] == np.shape(answer[0])
    other, (expected,) = make_task(*RULES[name], seed=1)
    assert program(other.test_inputs[0]) == expected


@pytest.mark.parametrize("task", arc_tasks.load_all(["6cdd2623", "06df4c85", "09629e4f"]), ids=lambda t: t.id)
def test_the_evidence_is_what_the_programs_do(task):
    result = search(task, Settings(effort=0.1))
    programs = {str(program): program for program in result.programs}
    for candidate in result.prediction.candidates[0]:
        program = programs[candidate.evidence["program"]]
        wrong = sum(np.not_equal(program(each.input), each.output).sum() for each in task.demonstrations)
        assert (candidate.evidence["wrong_cells"], candidate.evidence["exact"]) == (wrong, wrong == 0)
        texts, grids = zip(*program.trace(task.test_inputs[0]), strict=True)
        assert ("\n".join(texts), grids[-1]) == (str(program), candidate.grid)
    weights = [candidate.weight for candidate in result.prediction.candidates[0]]
    assert weights == sorted(weights, reverse=True)
    assert 0 < sum(weights) < 1 + 1e-6


def test_a_program_names_its_primitives(make_task):
    assert search(make_task(np.rot90, noise)[0], QUICK).programs[0].primitives == {"turn"}


def test_the_planes_have_the_outputs_sizes(make_task):
    task, answer = make_task(*RULES["crop"])
    outputs = (*(example.output for example in task.demonstrations), *answer)
    planes = search(task, QUICK).planes
    assert planes[0].grids == outputs
    assert all(list(map(np.shape, plane.grids))[:-1] == list(map(np.shape, outputs))[:-1] for plane in planes)


@pytest.mark.parametrize("resized", [False, True])
def test_a_task_with_no_rule_gets_a_guess_that_says_so(resized, make_task):
    random = np.random.default_rng(5)
    task, _ = make_task(
        lambda g: random.integers(0, 10, random.integers(9, 25, 2) if resized else g.shape), dots
    )
    result = search(task, QUICK)
    evidence = result.prediction.candidates[0][0].evidence
    assert not evidence["exact"]
    assert not result.prediction.evidence["exact"]
    assert evidence["wrong_cells"] > 0
    assert result.work < 2 * QUICK.effort * WORK
    assert sum(candidate.weight for candidate in result.prediction.candidates[0]) < 0.001


@pytest.mark.parametrize("side", [1, 2, 3])
def test_small_noise_that_a_program_may_fit_gets_little_weight(side, make_task):
    random = np.random.default_rng(side)
    task, _ = make_task(lambda grid: random.integers(0, 10, (side, side)), noise)
    assert search(task, QUICK).prediction.candidates[0][0].weight < 0.25


def test_a_short_exact_program_keeps_its_weight_and_the_votes_keep_their_order(make_task):
    task, _ = make_task(np.rot90, noise)
    result = search(task, QUICK)
    [votes], [ranked] = result.votes.candidates, result.prediction.candidates
    assert 0.9 < ranked[0].weight < votes[0].weight
    assert [(each.grid, each.evidence) for each in ranked] == [(each.grid, each.evidence) for each in votes]
    assert sum(each.weight for each in votes) == pytest.approx(1)


@pytest.mark.parametrize(("side", "examples"), [(128, 8), (64, 32)])
def test_a_mirror_is_found_in_large_busy_grids(side, examples, make_task):
    task, answer = make_task(np.fliplr, lambda random: random.integers(0, 10, (side, side)), 0, examples - 1)
    result = search(task, Settings(effort=1))
    assert str(result.programs[0]) == "start with turn(input, left-right)"
    assert result.prediction.solves(answer, within=1)


def test_a_program_takes_an_array_and_refuses_what_is_no_grid(make_task):
    program = search(make_task(np.rot90, noise)[0], QUICK).programs[0]
    assert program(np.array([[1.0, 2.0]])) == ((2,), (1,))
    for call in (program, program.trace):
        with pytest.raises(arc_tasks.InputError, match=r"row 0 column 0 is 1\.5"):
            call(np.array([[1.5]]))


@pytest.mark.parametrize("task", ["0962bcdd", arc_tasks.Task("unshown", (), [[[1]]])])
def test_what_cannot_be_searched_is_refused(task):
    with pytest.raises(arc_tasks.InputError, match="needs a Task with demonstrations"):
        search(task)


def test_an_easy_task_takes_little_of_any_budget(make_task):
    assert search(make_task(np.rot90, noise)[0], Settings(effort=1000)).work < WORK / 50


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ([[0]], [[0]]),
        ([[3]], [[4, 4]]),
        ([[1, 2, 0, 2]], [[2]]),
        ([[5]] * 64, [[5] * 64]),
        ([[7] * 3] * 3, [[0]]),
    ],
)
@pytest.mark.parametrize("effort", [1e-9, 0.02])
def test_odd_grids_get_an_answer(before, after, effort):
    data = {"train": [{"input": before, "output": after}], "test": [{"input": before}, {"input": [[9, 0]]}]}
    prediction = search(arc_tasks.Task.from_json("odd", data), Settings(effort=effort)).prediction
    assert [len(ranked) > 0 for ranked in prediction.candidates] == [True, True]


@pytest.mark.parametrize("name", ["drip", "crop", "stamp"])
def test_the_answers_are_the_same_without_the_compiled_library(name, make_task, both_ways):
    task, _ = make_task(*RULES[name])
    compiled, plain = both_ways(lambda: search(task, Settings(effort=0.02)))
    assert (compiled.prediction, compiled.planes, compiled.work) == (
        plain.prediction,
        plain.planes,
        plain.work,
    )
    assert list(map(str, compiled.programs)) == list(map(str, plain.programs))


def test_a_result_can_be_sent_to_another_process(make_task):
    task, answer = make_task(*RULES["background"])
    assert pickle.loads(pickle.dumps(search(task, QUICK))).programs[0](task.test_inputs[0]) == answer[0]


def test_a_new_process_gives_the_same_result_and_imports_nothing_slow():
    code = (
        "import sys, arc_tasks, program_search as p;"
        "print(p.search(arc_tasks.load('09629e4f'), p.Settings(effort=0.05)).prediction);"
        "assert not {'torch', 'scipy', 'matplotlib'} & set(sys.modules)"
    )
    printed = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert printed.strip() == str(search(arc_tasks.load("09629e4f"), QUICK).prediction)


def test_a_listing_ends_at_its_memory_limit_and_is_freed_at_once(monkeypatch, both_ways):
    def check():
        found = new_listing(
            PRIMITIVES, Node(INPUT, [np.random.default_rng(0).integers(0, 3, (64, 64), np.int8)]), []
        )
        found.run(10**12)
        assert 1 << 18 < sum(node.row.nbytes for node in found.nodes) < 1.2 * limits.LISTING_BYTES
        reference = weakref.ref(found)
        del found
        return reference()

    monkeypatch.setattr(limits, "LISTING_BYTES", 1 << 20)
    assert both_ways(check) == (None, None)


@pytest.mark.parametrize(("side", "is_clear"), [(4, False), (12, True)])
def test_the_commonest_colour_is_the_first_background_only_if_it_clearly_is_one(side, is_clear):
    grid = np.pad(np.full((side, side - 1), 2), ((0, 0), (1, 0)))
    pair = {"input": grid.tolist(), "output": grid.tolist()}
    problems = problems_of(arc_tasks.Task.from_json("mostly red", {"train": [pair], "test": [pair]}), ())
    assert [bool(each.views) for each in problems[:2]] == [is_clear, not is_clear]
