"""The search on two cores, and the process that it starts."""

import contextlib
import subprocess
import sys
import time

import psutil
import pytest

import arc_tasks
from program_search import Search, Settings, limits, search
from program_search.helper import Helper


def helpers(parent=None):
    return [each for each in psutil.Process(parent).children() if "serve()" in " ".join(each.cmdline())]


@pytest.mark.parametrize("id", ["18447a8d", "1a244afd"])
def test_two_cores_find_what_one_does(monkeypatch, id):
    monkeypatch.setattr(limits, "HELPER_FROM", 0)
    monkeypatch.setattr(limits, "OBJECTS_FROM", 20_000)  # so that several looks, in several views, share
    task, settings = arc_tasks.load(id), Settings(effort=0.3)
    shared = Search(task, settings, cores=2)
    assert len(helpers()) == 1
    alone, together = search(task, settings), shared.run()
    assert alone.statistics.ticks["objects"] > 0
    assert (together.prediction, together.statistics) == (alone.prediction, alone.statistics)
    assert list(map(str, together.programs)) == list(map(str, alone.programs))
    del shared
    assert helpers() == []


def test_a_short_search_starts_no_process():
    short = Search(arc_tasks.load("18447a8d"), Settings(effort=1), cores=2)
    assert (helpers(), short.effort) == ([], 0)


def test_the_result_of_an_abandoned_call_isn_t_taken_for_the_next():
    helper = Helper([5, 6, 7])
    helper("pop")
    assert helper("pop")() == 6


def test_a_helper_that_fails_is_an_error():
    with pytest.raises(ChildProcessError, match="helper ended with 1"):
        Helper([])("pop")()


def test_a_busy_helper_ends_when_its_parent_is_killed():
    program = """
import functools, time
from program_search.helper import Helper
helper = Helper(functools.partial(time.sleep))
helper("__call__", 0)()
result = helper("__call__", 600)
print(flush=True)
result()
"""
    with subprocess.Popen([sys.executable, "-c", program], stdout=subprocess.PIPE) as parent:
        parent.stdout.readline()
        [helper] = helpers(parent.pid)
        parent.kill()
    with contextlib.suppress(psutil.NoSuchProcess):
        while helper.status() != psutil.STATUS_ZOMBIE:  # or the test's time limit fails it
            time.sleep(0.05)
