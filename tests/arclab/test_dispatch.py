import math
import threading
from collections import Counter
from types import SimpleNamespace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from arc_tasks import InputError
from arclab.execution.dispatch import MOST_FAILURES, Dispatcher, Failed, Reported
from arclab.execution.scheduling import Entry
from arclab.execution.workers import WorkerDied


def dispatch(work, items, workers, deadline=math.inf, **options):
    """The items that reported, and those that failed."""
    events, team = [], [SimpleNamespace(stop=lambda: None)] * workers
    Dispatcher(work, team, events.append, **options).run([Entry(item) for item in items], deadline)
    return ([event.item for event in events if isinstance(event, kind)] for kind in (Reported, Failed))


def test_a_deadline_is_shared_evenly_and_what_one_leaves_goes_to_the_rest(monkeypatch):
    clock, spent = [0.0], Counter()
    monkeypatch.setattr("arclab.execution.dispatch.time", SimpleNamespace(monotonic=lambda: clock[0]))

    def work(item, turn):
        seconds = 1 if item == "quick" else max(turn.seconds, 0.1)
        spent[item] += seconds
        clock[0] += seconds
        return item == "quick" or clock[0] >= 101

    dispatch(work, ["quick", *"abcd"], 1, deadline=101)
    assert [spent[item] for item in "abcd"] == pytest.approx([25] * 4, rel=0.15)


def test_a_scheduler_sees_the_evidence_and_may_leave_work_undone():
    def work(item, turn):
        turn.report(item * (1 + turns.count(item)))
        turns.append(item)
        return False

    def until_six(waiting, workers, seconds):
        return next(((entry, 1.0) for entry in waiting if (entry.latest or 0) < 6), None)

    turns = []
    dispatch(work, [2, 3, 7], 1, scheduler=until_six)
    assert Counter(turns) == {2: 3, 3: 2, 7: 1}


def test_an_item_that_keeps_killing_its_worker_fails_alone():
    tries = Counter()

    def work(item, turn):
        tries[item] += 1
        if item == "fatal" or (item == "unlucky" and tries[item] == 1):
            raise WorkerDied
        if item == "refused":
            raise InputError("too large")
        turn.report(None)
        return True

    done, failed = dispatch(work, ["fatal", "unlucky", "fine", "refused"], 1)
    assert (sorted(done), sorted(failed)) == (["fine", "unlucky"], ["fatal", "refused"])
    assert tries == {"fatal": 2, "unlucky": 2, "fine": 1, "refused": 1}


@pytest.mark.parametrize("error", [RuntimeError("no driver"), WorkerDied("signal 4")])
def test_a_worker_that_fails_at_once_is_retired_and_loses_no_item(error, caplog):
    failures, retired = [], threading.Event()

    def work(item, turn):
        if turn.place == 0:
            failures.append(item)
            if len(set(failures)) == MOST_FAILURES:
                retired.set()
            raise error
        assert retired.wait(30)
        turn.report(None)
        return True

    done, failed = dispatch(work, range(100), 3)
    assert (sorted(done), failed, len(set(failures))) == (list(range(100)), [], MOST_FAILURES)
    assert caplog.text.count("worker 0 keeps failing") == 1


@settings(derandomize=True, max_examples=60, deadline=None)
@given(st.lists(st.booleans(), min_size=1, max_size=5), st.lists(st.booleans(), max_size=20), st.booleans())
def test_just_the_bad_items_fail_while_any_worker_is_sound(sound_workers, sound_items, by_dying):
    def work(item, turn):
        if not (sound_workers[turn.place] and sound_items[item]):
            raise WorkerDied if by_dying else RuntimeError
        turn.report(None)
        return True

    done, failed = dispatch(work, range(len(sound_items)), len(sound_workers))
    expected = [item for item, sound in enumerate(sound_items) if sound and any(sound_workers)]
    assert (sorted(done), sorted(done + failed)) == (expected, list(range(len(sound_items))))
