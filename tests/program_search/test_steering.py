"""What a user can tell the search: where to start, what to leave out, and to go on."""

from typing import get_args

import numpy as np
import pytest

import arc_tasks
from arc_tasks import InputError, Task
from program_search import Search, Settings, parse, search
from program_search.settings import Strategy

SLIDE = """\
for each dot in patches(input) where cell_count(dot) is {}:
    let wall be nearest(dot, those(patches(input), piece -> cell_count(piece) is at least 2)):
        erase dot
        put recoloured(slid(dot, {}), {})
    end
end"""
PARTS = ("1", "towards(dot, wall)", "colour_of(wall)")
RULE = SLIDE.format(*PARTS)


def walls_and_dots(random):
    grid, (left, right, dot) = np.zeros((9, 12), int), random.permutation(9)[:3] + 1
    grid[:, 0], grid[:, -1] = left, right
    grid[random.permutation(9)[:4], [3, 4, 7, 8]] = dot
    return np.rot90(grid, random.integers(4))


def made_by(text, make_task):
    return make_task(lambda grid: np.array(parse(text)(grid)), walls_and_dots, demonstrations=5)


@pytest.mark.parametrize(
    "start",
    [
        RULE,
        SLIDE.format("?", *PARTS[1:]),
        SLIDE.format(*PARTS[:2], "?"),
        SLIDE.format("1", "?", PARTS[2]),
        SLIDE.format("?", PARTS[1], "colour_of(?)"),
        RULE.replace("cell_count(dot) is 1", "?"),
        SLIDE.format(*PARTS[:2], "colour_of(dot)"),
        SLIDE.format("2", *PARTS[1:]),
        f"{RULE}\ndraw shift(input, up)",
    ],
    ids=[
        "right",
        "number",
        "colour",
        "offset",
        "two holes",
        "condition",
        "wrong object",
        "wrong number",
        "spare step",
    ],
)
def test_holes_are_filled_and_one_mistake_is_repaired(start, make_task):
    task, answer = made_by(RULE, make_task)
    result = search(task, Settings(start_from=start, effort=1))
    assert result.prediction.solves(answer, within=1)
    assert {"slid", "for_each_where"} <= result.programs[0].primitives
    assert parse(str(result.programs[0])) == result.programs[0]


@pytest.mark.parametrize("start", [RULE, f"{RULE}\n?", f"{RULE}\npaint ? where ?"])
def test_rules_are_added_after_a_start_that_does_half_of_the_task(start, make_task):
    task, answer = made_by(f"{RULE}\npaint grey where not coloured(grid) and from_edge(grid) is 0", make_task)
    result = search(task, Settings(start_from=parse(start), effort=0.1))
    assert (result.prediction.solves(answer, within=1), str(result.programs[0]).startswith(RULE)) == (
        True,
        True,
    )


@pytest.mark.parametrize(
    "start", ["?", "start with ?", "put first(those(black_regions(input), p -> 1 is 2))", "draw [1]"]
)
def test_a_start_that_leads_nowhere_costs_no_answer(start, make_task):
    task, answer = make_task(np.flipud, lambda random: random.integers(0, 9, (3, 4)))
    assert search(task, Settings(start_from=start, effort=0.05)).prediction.solves(answer, within=1)


@pytest.mark.parametrize(
    ("id", "name"),
    [
        ("3c9b0459", "turn"),
        ("ea786f4a", "background_view"),
        ("67e8384a", "mosaic"),
        ("00d62c1b", "equal"),
        ("6150a2bd", "start_with"),
    ],
)
def test_no_program_uses_an_operation_that_is_left_out(id, name):
    usual, limited = (
        search(arc_tasks.load(id), Settings(effort=0.03, without=names)) for names in ((), (name,))
    )
    assert [
        any(name in program.operations for program in result.programs) for result in (usual, limited)
    ] == [True, False]


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"without": ("trun",)}, "the nearest is 'turn'"),
        ({"skip": ("view",)}, "must be 'views'"),
        ({"start_from": "pain red"}, "start_from: line 1, column 1"),
        ({"start_from": "paint red", "without": ("paint",)}, "the start uses paint"),
    ],
)
def test_a_wrong_name_is_refused(settings, cause):
    with pytest.raises(InputError, match=cause):
        Settings(**settings)


SWITCHED = {
    "views": "342dd610",
    "objects": "342dd610",
    "building": "5587a8d0",
    "rearranging": "fd02da9e",
}


@pytest.mark.parametrize("name", get_args(Strategy))
def test_each_strategy_s_switch_changes_the_search(name):
    task = arc_tasks.load(SWITCHED.get(name, "0962bcdd"))
    usual, other = (search(task, Settings(effort=1 / 6, skip=skip)) for skip in ((), (name,)))
    assert (usual.work, usual.votes) != (other.work, other.votes)


def test_more_effort_goes_on_from_less_and_ends_as_one_search_would():
    task = arc_tasks.load("228f6490")
    going = Search(task)
    less, more, whole = going.run(1 / 36), going.run(1 / 6), search(task, Settings(effort=1 / 6))
    assert (more.programs, more.prediction, more.statistics) == (
        whole.programs,
        whole.prediction,
        whole.statistics,
    )
    assert (less.statistics.rounds, more.statistics.rounds, going.run(0.1).work) == (1, 2, more.work)
    assert 0 < less.statistics.expressions < more.statistics.expressions
    assert sum(more.statistics.work.values()) == pytest.approx(more.work / 1e6, rel=1e-4)


def test_all_that_the_search_finds_reads_back_as_the_same_program(make_task):
    pairs = [{"input": [[1] * n], "output": [[2, n % 2]]} for n in (1, 2, 1, 2)]
    tasks = [Task.from_json("", {"train": pairs, "test": pairs[:1]})]
    tasks += arc_tasks.load_all(
        [
            "67e8384a",
            "0962bcdd",
            "0d3d703e",
            "ea32f347",
            "09629e4f",
            "25d487eb",
            "d631b094",
            "27a28665",
            "a79310a0",
        ]
    )
    tasks.append(
        made_by("draw move(keep_cells(input, pick(patches(input), dots)), offset(2, -2))", make_task)[0]
    )
    programs = [program for task in tasks for program in search(task, Settings(effort=0.05)).programs]
    assert [program for program in programs if parse(str(program)) != program] == []
    used = frozenset().union(*(program.operations for program in programs))
    assert used >= {
        "mosaic",
        "stamp",
        "look_up",
        "output_for",
        "move",
        "panel_view",
        "look_again",
        "in_all_directions",
        "size",
    }
