import numpy as np
import pytest

from arc_tasks import Example, Task
from compressarc.builds import vector_paths

# Each example's (input size, output size), the last being a test, and the number of colours.
SHAPES = {
    "one_cell": ([((1, 1), (1, 1))] * 2, 1),
    "one_column": ([((5, 1), (5, 1)), ((3, 1), (3, 1)), ((4, 1), (4, 1))], 2),
    "nine_colours": ([((4, 5), (4, 5))] * 3, 9),
    "tall": ([((19, 2), (3, 2)), ((11, 3), (3, 2)), ((7, 3), (3, 2))], 3),
    "growing": ([((2, 3), (4, 6)), ((3, 2), (6, 4)), ((3, 3), (6, 6))], 3),
    "l_shaped": ([((7, 2), (2, 8)), ((3, 5), (2, 8)), ((6, 1), (2, 8))], 2),
    "widest": ([((2, 64), (2, 64)), ((1, 33), (1, 33))], 1),
    "longest_row": ([((1, 128), (1, 93)), ((2, 70), (1, 128)), ((1, 93), (1, 93))], 2),
    "longest_column": ([((128, 2), (128, 2)), ((65, 1), (65, 1))], 1),
    "many_tiles": ([((13, 11), (5, 12)), ((9, 14), (12, 3)), ((10, 10), (1, 1))], 3),
    "in_pieces": ([((17, 16), (17, 16)), ((12, 15), (12, 15)), ((16, 9), (16, 9))], 4),
}


def random_shapes(rng):
    def size():
        return tuple(rng.integers(1, 9, 2).tolist())

    rule, fixed = rng.integers(4), size()
    pairs = [
        (fixed if rule == 0 else size(), fixed if rule == 1 else size()) for _ in range(rng.integers(2, 6))
    ]
    return [(before, before if rule == 2 else after) for before, after in pairs], rng.integers(1, 6)


def build_task(name):
    """One of the named shapes, or for a number, a task of random shapes with that seed."""
    rng = np.random.default_rng(name if isinstance(name, int) else 0)
    sizes, colours = random_shapes(rng) if isinstance(name, int) else SHAPES[name]

    def grid(size):
        cells = rng.permutation(size[0] * size[1]).reshape(size) + 1
        return tuple(map(tuple, (cells % (colours + 1)).tolist()))

    pairs = tuple(Example(grid(before), grid(after)) for before, after in sizes[:-1])
    return Task(str(name), pairs, (grid(sizes[-1][0]),))


@pytest.fixture(params=[*SHAPES, *range(6)])
def any_task(request):
    return build_task(request.param)


@pytest.fixture
def task():
    return build_task("growing")


@pytest.fixture
def paths():
    assert vector_paths(), "the kernels aren't built: run `make setup`"
    return vector_paths()
