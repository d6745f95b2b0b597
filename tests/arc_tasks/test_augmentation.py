import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import arc_tasks
from arc_tasks import SYMMETRIES, Augmentation, Example, Task, canonical

quick = settings(derandomize=True, max_examples=60, deadline=None, database=None)
grids = st.integers(1, 4).flatmap(
    lambda width: st.lists(st.tuples(*[st.integers(0, 9)] * width), min_size=1, max_size=4).map(tuple)
)
examples = st.builds(Example, grids, grids)
tasks = st.builds(Task, st.just("t"), st.tuples(examples, examples, examples), st.tuples(grids))
views = st.builds(
    Augmentation,
    symmetry=st.integers(0, 7),
    colours=st.permutations(range(10)).map(tuple),
    order=st.permutations(range(3)).map(tuple),
)


@quick
@given(tasks, views)
def test_the_inverse_is_exact_on_both_sides(task, view):
    assert view.inverse.task(view.task(task)) == task == view.task(view.inverse.task(task))


def test_the_symmetries_are_the_four_turns_and_their_mirror_images():
    grid = np.arange(6).reshape(2, 3)
    expected = {tuple(map(tuple, np.rot90(g, n).tolist())) for g in (grid, grid.T) for n in range(4)}
    found = [Augmentation(symmetry=n).grid(tuple(map(tuple, grid.tolist()))) for n in range(SYMMETRIES)]
    assert len(expected) == len(found)
    assert set(found) == expected


def test_a_draw_depends_on_its_key_alone_and_keeps_black():
    task = arc_tasks.load("007bbfb7")
    drawn = [Augmentation.draw(task, str(n)) for n in range(200)]
    assert drawn[7] == Augmentation.draw(task, "7")
    assert {view.colours[0] for view in drawn} == {0}
    assert {view.colours[1] for view in drawn} == set(range(1, 10))
    assert {view.order[0] for view in drawn} == set(range(5))
    assert Augmentation.draw(task, "7", recolour=False).colours == tuple(range(10))


@quick
@given(examples, views)
def test_every_view_of_an_example_has_its_canonical_form(example, view):
    assert canonical(Example(view.grid(example.input), view.grid(example.output))) == canonical(example)


def test_turning_or_recolouring_one_grid_alone_makes_another_example():
    grid = ((1, 2, 2),)
    others = (grid, ((2, 2, 1),), ((2, 1, 1),), ((3, 4, 4),))
    assert len({canonical(Example(grid, other)) for other in others}) == 4


@pytest.mark.parametrize("bad", [{"symmetry": 8}, {"colours": (0,) * 10}, {"order": (1, 2)}])
def test_what_has_no_inverse_is_refused(bad):
    with pytest.raises(ValueError, match=next(iter(bad))):
        Augmentation(**bad)


def test_an_order_for_another_task_is_refused():
    with pytest.raises(ValueError, match="order has 1 places"):
        Augmentation(order=(0,)).task(arc_tasks.load("007bbfb7"))
