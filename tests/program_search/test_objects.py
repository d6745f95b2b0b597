"""What each operation on objects does, and what the search over objects finds."""

import numpy as np
import pytest

import arc_tasks
from arc_tasks import Augmentation
from pipelines.solvers.made_tasks import made
from program_search import Objects, Settings, parse, search
from program_search.primitives import ON_OBJECTS


def grid(text):
    return tuple(tuple(int(cell.replace(".", "0")) for cell in row) for row in text.split("/"))


def program(text):
    """`p` is the first object, `q` the last, and `S` all of them."""
    steps = f"let p be first(S):\nlet q be last(S):\n{text}\nend\nend"
    return parse(steps.replace("S", "objects(input)"))


TRAITS = {
    "colour_of(p) is blue and rarest_colour_of(p) is red and other_colour_of(p, q) is red": "112.1",
    "cell_count(p) is 3 and count_of(p, red) is 1 and colour_count(p) is 2": "112.1",
    "coloured_count(whole_grid(p)) is 4": "112.1",
    "partner_colour(q, right) is red and partner_colour(q, left) is green": "312.1",
    "height_of(p) is 3 and width_of(p) is 2 and tallness(p) is 1 and box_size(p) is 6": "1./1./11",
    "gap_count(p) is 2 and corner_count(p) is 6 and mirrors_of(p) is 0": "1./1./11",
    "hole_count(p) is 1 and mirrors_of(p) is 15": "111/1.1/111",
    "distance_to(p, right) is 2 and edge_count(p) is 0": "..../.1../....",
    "shape_of(p) is shape_of(q) and pattern_of(p) is not pattern_of(q)": "11.22",
    "shape_of(p) is not shape_of(q) and turned_shape_of(p) is turned_shape_of(q)": "11.2/...2",
    "how_many(S) is 3 and place_in(q, S) is 2 and distance_between(p, q) is 5": "1.1..1",
}

LISTS = [
    ("with_most(S, cell_count)", "11.2.33", "13"),
    ("with_least(S, cell_count)", "11.2.33", "2"),
    ("commonest(S, shape_of)", "11.2.33", "13"),
    ("rarest(S, shape_of)", "11.2.33", "2"),
    ("of_colour(S, red)", "112.2.3", "12"),
    ("not_of_colour(S, red)", "112.2.3", "3"),
    ("like(p, S, cell_count)", "11.2.33", "13"),
    ("unlike(p, S, cell_count)", "11.2.33", "2"),
    ("sharing_a_colour(p, S)", "112.2.3", "2"),
    ("larger(p, S)", "11.2.333", "3"),
    ("touching(first(patches(input)), patches(input))", "12/.3", "2"),
    ("around(q, S)", "111/1../1.2", "1"),
    ("within(p, S)", "111.3/1..../1.2..", "2"),
    ("facing(p, S, down)", "1.2/.../3.4", "3"),
    ("in_reverse(sorted_by(S, cell_count))", "11.2.333", "312"),
    ("going_round(S)", "1.2/.../3.4", "1243"),
    ("bottom_to_top(colour_groups(input))", ".2./121/.2.", "12"),
    ("bottom_to_top(colour_groups(input))", ".2./111/.2.", "21"),
]

OBJECTS = [
    ("only(of_colour(S, red))", "1.2", "..2"),
    ("largest(S)", "1.22.3", "..22.."),
    ("smallest(S)", "11.2.33", "...2..."),
    ("nearest(q, S)", "1.2.3", "..2.."),
    ("next_after(q, S)", "1.2.3", "1...."),
    ("opposite_of(p, S)", "1.2.3", "....3"),
    ("together(not_of_colour(S, red))", "1.2.3", "1...3"),
    ("shifted(p, towards(p, q))", "1../.../..2", ".../.1./..."),
    ("shifted(p, away_from(p, q))", ".1.2", "1..."),
    ("shifted(p, to_nearest_edge(p))", "..../..../.1../..../....", "..../..../1.../..../...."),
    ("shifted(p, way_it_points(p))", "112.", ".112"),
    ("shifted(p, lengthwise(p))", "..1/.1./...", ".../.1./1.."),
    ("shifted(p, steps(backwards(left), 2))", "1..", "..1"),
    ("shifted(p, own_length(p, right, 1))", "12...", "...12"),
    ("shifted(q, offset_from(p, q))", "1.2..", "....2"),
    ("rolled(p, right)", "..12", "2..1"),
    ("slid(p, right)", "1...2.", "...1.."),
    ("at_edge(p, right)", "1...2.", ".....1"),
    ("fallen(p, right, S)", "1.2...", "....1."),
    ("brought_to(p, q)", "1.../..../...2", "..../..1./...."),
    ("centred_on(p, q)", "1.222", "...1."),
    ("aligned(p, q, right)", "1.222", "....1"),
    ("reordered(p, sorted_by(S, cell_count), left)", "11..2", "...11"),
    ("copy_of(q, p)", ".1..232", "232...."),
    ("matching_copy_of(q, p, plain)", "..1..321", "321....."),
    ("fitted_into(p, q, turned)", "11../..../22.2/22.2", "..../..../..1./..1."),
    ("turned(p, left-right)", "12.", "21."),
    ("mirrored_in(p, q)", "12.3...", ".....21"),
    ("mirrored_in(q, p)", "1.../.1../..1./2..1", "...2/..../..../...."),
    ("flipped_over(p, right)", "12..", "..21"),
    ("scaled(p, 2)", "12../....", "1122/1122"),
    ("stretched_over(p, q, box)", "12.3333", "...1122"),
    ("filled_box(p, 1)", "..1..", ".111."),
    ("uncovered(first(colour_groups(input)))", "121/1.1/111", "111/1.1/111"),
    ("cut_out(first(patches(input)))", "11./12.", "11./12."),
    ("part_in(p, blue)", "121", "1.1"),
    ("odd_part(p)", "121", ".2."),
    ("tip(p, right)", "11./1..", ".1./..."),
    ("colours_swapped(p)", "121", "212"),
    ("halo(p)", "1../...", ".1./11."),
    ("flood(p)", "1..2.", ".11.."),
    ("trail(p, right)", "1..2.", ".11.."),
    ("repeated(p, [3 right])", "12.....", "...12.1"),
    ("dragged(p, [2 right])", "1...", "111."),
    ("bridge(p, q)", "1..2/1...", ".11./...."),
    ("elbow(p, q, rows)", "1../.../..2", ".11/..1/..."),
    (
        "shortest_path(first(patches(input)), only(of_colour(patches(input), red)), straight)",
        "152/...",
        ".../111",
    ),
    ("path(p, down-right, bounces)", "1..../...../22222", "..1../.1.../....."),
    ("path(p, right, turns-aside)", "1..2/....", ".11./..1."),
    ("path(p, down, flows-around)", ".1./.../.2.", ".../111/1.1"),
    ("packed(as_dots(S))", "1..2/..../3...", "12../3.../...."),
    ("bar_chart(S, height_of)", "1.2/..2", "1../22."),
    ("lined_up(S, rows, end)", "1.2/..2", ".2./12."),
    ("spaced_out(S, columns, start)", "1.2/.../...", "1../.../2.."),
    ("staircase(S)", "1.2/...", "1../.2."),
    ("piled(S, top-left)", "1.22", "12.."),
    ("rings(S, 1)", "1.2/.../...", "222/212/222"),
    ("poured(S, size(2, 2))", "1.2/..2", "12./2.."),
]


@pytest.mark.parametrize(("fact", "given"), TRAITS.items())
def test_a_trait(fact, given):
    assert np.unique(program(f"paint maroon where {fact}")(grid(given))).tolist() == [9]


@pytest.mark.parametrize(("objects", "given", "colours"), LISTS)
def test_a_list(objects, given, colours):
    listed = program(f"start with picture_of(lined_up(as_dots({objects}), rows, start))")
    assert listed(grid(given)) == grid(colours)


@pytest.mark.parametrize(("piece", "given", "expected"), OBJECTS)
def test_an_object(piece, given, expected):
    assert program(f"paint black\nput {piece}")(grid(given)) == grid(expected)


def test_every_operation_on_objects_has_an_example():
    texts = " ".join([*TRAITS, *(each[0] for each in LISTS + OBJECTS), "first( last("])
    assert [each.name for each in ON_OBJECTS if f"{each.name}(" not in texts] == []


@pytest.mark.parametrize("seed", range(10))
def test_an_object_s_cells_are_those_of_its_mask_that_lie_on_the_grid(seed):
    random = np.random.default_rng(seed)
    plane = random.integers(0, 3, random.integers(2, 9, 2), np.int8)
    for piece in Objects.connected(plane, plane != 0, corners=True).pieces:
        moved = piece.moved(tuple(random.integers(-3, 4, 2).tolist()))
        places = np.argwhere(moved.mask) + moved[:2]
        inside = places[((places >= 0) & (places < plane.shape)).all(1)]
        assert moved.cells == sum(1 << int(n) for n in inside @ [plane.shape[1], 1])
        assert piece.over(piece.cells).mask.tolist() == piece.mask.tolist()


@pytest.mark.parametrize(
    "kind", ["slide_dots", "legend_of_pairs", "count_dots", "sort_bars", "mirror_in_line"]
)
def test_a_rule_about_objects_is_found_and_holds_on_fresh_examples(kind):
    task, examples = made(kind, 0, 20)
    found = parse(search(task, Settings(effort=2)).prediction.candidates[0][0].evidence["program"])
    assert [np.array(found(each["input"])).tolist() for each in examples] == [
        each["output"] for each in examples
    ]


IDS = ["0d3d703e", "0962bcdd", "5587a8d0", "8e5a5113", "342dd610", "67e8384a", "27a28665", "d631b094"]


@pytest.mark.parametrize(("symmetry", "id"), list(enumerate(IDS)))
def test_answers_change_with_the_task_and_each_program_gives_its_answer(id, symmetry):
    task = arc_tasks.load(id)
    view = Augmentation.draw(task, id, symmetry=symmetry)
    plain, turned = (search(each, Settings(effort=0.08)) for each in (task, view.task(task)))
    for given, before, after in zip(
        view.task(task).test_inputs, plain.prediction.candidates, turned.prediction.candidates, strict=True
    ):
        assert [(view.grid(each.grid), each.weight) for each in before] == [
            (each.grid, each.weight) for each in after
        ]
        assert [parse(each.evidence["program"])(given) for each in after] == [each.grid for each in after]


@pytest.mark.parametrize("symmetry", range(8))
def test_a_program_names_the_directions_and_colours_of_the_task_as_it_was_given(symmetry):
    task = Augmentation(symmetry=symmetry).task(made("move_by_colour", 0, 0)[0])
    best = search(task, Settings(effort=0.3)).programs[0]
    assert ("offset_for" in best.operations, best.operations & {"turned_view", "renamed_view"}) == (
        True,
        set(),
    )
    assert [best(each.input) for each in task.demonstrations] == [each.output for each in task.demonstrations]
