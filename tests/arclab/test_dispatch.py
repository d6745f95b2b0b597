import math
from collections import Counter
from concurrent.futures import BrokenExecutor
from functools import partial
from random import Random
from types import SimpleNamespace
from unittest.mock import patch

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from arc_tasks import InputError
from arclab.execution.dispatch import MOST_FAILURES, Dispatcher
from arclab.execution.scheduling import Entry


@pytest.fixture(scope="module")
def dispatch(at_once):
    def dispatch(call, items, workers, deadline=math.inf, **options):
        """`call` says whether its item is finished. Gives the items that finished, and those that failed."""

        def work(entry, place, seconds):
            entry.latest = yield partial(call, entry.item, place, seconds)
            return entry.latest is True

        entries = [Entry(item) for item in items]
        Dispatcher(work, [at_once] * workers, lambda _: None, **options).run(entries, deadline)
        return [e.item for e in entries if e.latest is True], [e.item for e in entries if e.error]

    return dispatch


def test_a_deadline_is_shared_evenly_and_what_one_leaves_goes_to_the_rest(dispatch, monkeypatch):
    clock, spent = [0.0], Counter()
    monkeypatch.setattr("arclab.execution.dispatch.time", SimpleNamespace(monotonic=lambda: clock[0]))

    def call(item, _, seconds):
        seconds = 1 if item == "quick" else max(seconds, 0.1)
        spent[item] += seconds
        clock[0] += seconds
        return item == "quick"

    dispatch(call, ["quick", *"abcd"], 1, deadline=101)
    assert [spent[item] for item in "abcd"] == pytest.approx([25] * 4, rel=0.15)


def test_a_scheduler_sees_the_evidence_and_may_leave_work_undone(dispatch):
    def call(item, *_):
        turns.append(item)
        return item * turns.count(item)

    def until_six(waiting, workers, seconds):
        return next(((entry, 1.0) for entry in waiting if (entry.latest or 0) < 6), None)

    turns = []
    dispatch(call, [2, 3, 7], 1, scheduler=until_six)
    assert Counter(turns) == {2: 3, 3: 2, 7: 1}


def test_an_item_that_keeps_killing_its_worker_fails_alone(dispatch):
    tries = Counter()

    def call(item, *_):
        tries[item] += 1
        if item == "fatal" or (item == "unlucky" and tries[item] == 1):
            raise BrokenExecutor
        if item in ("refused", "exits"):
            raise InputError("too large") if item == "refused" else SystemExit
        return True

    done, failed = dispatch(call, ["fatal", "unlucky", "fine", "refused", "exits"], 1)
    assert (done, failed) == (["unlucky", "fine"], ["fatal", "refused", "exits"])
    assert tries == {"fatal": 2, "unlucky": 2, "fine": 1, "refused": 1, "exits": 1}


@pytest.mark.parametrize("error", [RuntimeError("no driver"), BrokenExecutor("{SIGILL(-4)}")])
def test_a_worker_that_fails_at_once_is_retired_and_loses_no_item(dispatch, error, caplog):
    failures = set()

    def call(item, place, _):
        if place == 0:
            failures.add(item)
            raise error
        return True

    assert (*dispatch(call, range(100), 3), len(failures)) == (list(range(100)), [], MOST_FAILURES)
    assert caplog.text.count("worker 0 keeps failing") == 1


@settings(derandomize=True, max_examples=200, deadline=None)
@given(
    st.lists(st.booleans(), min_size=1, max_size=5),
    st.lists(st.booleans(), max_size=20),
    st.booleans(),
    st.integers(),
)
def test_just_the_bad_items_fail_while_any_worker_is_sound(
    dispatch, sound_workers, sound_items, by_dying, seed
):
    def call(item, place, _):
        if not (sound_workers[place] and sound_items[item]):
            raise BrokenExecutor if by_dying else RuntimeError
        return True

    def in_any_order(futures, *_, choose=Random(seed).choice):  # noqa: B008
        return SimpleNamespace(done=[choose(list(futures))])

    with patch("arclab.execution.dispatch.wait", in_any_order):
        done, failed = dispatch(call, range(len(sound_items)), len(sound_workers))
    expected = [item for item, sound in enumerate(sound_items) if sound and any(sound_workers)]
    assert (done, sorted(done + failed)) == (expected, list(range(len(sound_items))))
