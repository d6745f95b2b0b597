import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from torchmetrics import MetricCollection

from arc_tasks import InputError, Scores, score
from arc_tasks.metrics import AllOutputs, PerOutput, PerTask

RIGHT, WRONG = ((1, 1),), ((1,), (1,))
FIRST, SECOND, NEITHER = (RIGHT, WRONG), (WRONG, RIGHT), (WRONG, WRONG)


def test_one_of_two_outputs_is_half_a_task():
    assert score({"a": (FIRST, NEITHER)}, {"a": (RIGHT, RIGHT)}) == Scores(0.5, 0.5, 0.0)


def test_the_rules_differ_and_gaps_count_as_wrong():
    answers = {"whole": (RIGHT,), "short": (RIGHT,) * 4, "absent": (RIGHT,) * 2, "wrong": (RIGHT,)}
    submission = {"whole": (SECOND,), "short": (FIRST, SECOND), "wrong": (NEITHER,), "stray": (FIRST,)}
    assert score(submission, answers) == Scores(3 / 8, 1.5 / 4, 1 / 4, ("absent",), ("short",), ("stray",))
    assert score(submission, {id: answers[id] for id in ("whole", "short")}).per_output == 3 / 5
    assert score(submission, {id: answers[id] for id in ("whole", "short")}).per_task == 3 / 4


def test_lists_score_as_tuples_do():
    assert score({"a": [[[[1, 1]], [[0]]]]}, {"a": (RIGHT,)}).per_task == 1


def test_what_cannot_be_scored_is_refused():
    with pytest.raises(InputError, match=r"task a: .* 2 tests, but the task has 1 answer"):
        score({"a": (FIRST, FIRST)}, {"a": (RIGHT,)})
    with pytest.raises(InputError, match="no answers"):
        score({}, {})


@settings(derandomize=True, database=None, deadline=None, max_examples=30)
@given(st.lists(st.lists(st.booleans(), min_size=1, max_size=4), min_size=1, max_size=6))
def test_metrics_fed_task_by_task_follow_the_definitions(marks):
    metrics = MetricCollection([PerOutput(), PerTask(), AllOutputs()])
    for task in marks:
        metrics({"a": [SECOND if right else NEITHER for right in task]}, {"a": [RIGHT] * len(task)})
    assert {name: value.item() for name, value in metrics.compute().items()} == pytest.approx(
        {
            "PerOutput": sum(map(sum, marks)) / sum(map(len, marks)),
            "PerTask": sum(sum(task) / len(task) for task in marks) / len(marks),
            "AllOutputs": sum(map(all, marks)) / len(marks),
        }
    )
