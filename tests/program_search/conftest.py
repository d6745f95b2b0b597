"""Small made-up tasks, and a way to run without the compiled library."""

import numpy as np
import pytest

from arc_tasks import Task
from program_search import native


@pytest.fixture
def make_task():
    """Makes a task and its answer from a rule, and a function that draws an input with a generator."""

    def make(rule, draw, seed=0, demonstrations=3):
        random = np.random.default_rng(seed)
        inputs = [draw(random) for _ in range(demonstrations + 1)]
        pairs = [{"input": grid.tolist(), "output": rule(grid).tolist()} for grid in inputs]
        task = Task.from_json("made", {"train": pairs[:-1], "test": pairs[-1:]})
        return task, (tuple(map(tuple, pairs[-1]["output"])),)

    return make


@pytest.fixture
def both_ways(monkeypatch):
    """Calls a function with the compiled library, and again without it."""
    if native.library() is None:
        pytest.skip("the compiled library wasn't built")

    def run(function):
        compiled = function()
        with monkeypatch.context() as patch:
            patch.setattr(native, "library", lambda: None)
            return compiled, function()

    return run
