import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from arc_tasks import Candidate, Prediction, Task

A, B, C = ((1,),), ((2,),), ((3,),)


def one_test(*weighted, **options):
    return Prediction((tuple(Candidate(*each) for each in weighted),), **options)


def test_a_pool_weighs_runs_by_their_support_and_keeps_the_strongest_evidence():
    weak = one_test((A, 0.9, {"run": "weak"}), (B, 0.1, {"run": "weak"}))
    strong = one_test((B, 0.6, {"run": "strong"}), (C, 0.4), support=3.0)
    [ranked] = Prediction.pool([weak, strong]).candidates
    assert [candidate.grid for candidate in ranked] == [B, C, A]
    assert [candidate.weight for candidate in ranked] == pytest.approx([0.475, 0.3, 0.225])
    assert ranked[0].evidence == {"run": "strong"}


def test_joint_answers_are_pooled_whole_and_others_by_test_input():
    def pooled(joint):
        answers = [((A, A), 0.5), ((B, C), 0.4), ((B, B), 0.3)]
        runs = [Prediction([[Candidate(g, w)] for g in grids], joint=joint) for grids, w in answers]
        return Prediction.pool(runs).attempts

    assert pooled(joint=True) == ((A, B), (A, C))
    assert pooled(joint=False) == ((B, A), (A, C))


def test_a_blank_counts_for_nothing():
    blank = Prediction.blank(Task("t", (), (((5, 5),),)))
    assert blank.attempts == ((((0, 0),), ((0, 0),)),)
    assert Prediction.pool([blank, blank]) == blank
    assert Prediction.pool([blank, one_test((A, 0.0))]).attempts == ((A, A),)


def test_pass_at_n_needs_every_test_input():
    prediction = Prediction([[Candidate(A), Candidate(B), Candidate(C)], [Candidate(A)]])
    assert prediction.ranks([C, B]) == (3, None)
    assert [prediction.solves([C, A], within=n) for n in (2, 3)] == [False, True]
    assert not prediction.solves([A, B], within=100)


runs = st.builds(
    lambda weights, support: one_test(*weights.items(), support=support),
    st.dictionaries(st.sampled_from([A, B, C]), st.floats(0, 1 / 3), min_size=1),
    st.floats(0.1, 10),
)


@settings(derandomize=True, max_examples=50)
@given(runs, runs, runs)
def test_pooling_in_parts_gives_the_same_weights_and_json_loses_nothing(first, second, third):
    def weights(prediction):
        return {candidate.grid: candidate.weight for candidate in prediction.candidates[0]}

    whole = Prediction.pool([first, second, third])
    assert weights(Prediction.pool([third, Prediction.pool([first, second])])) == pytest.approx(
        weights(whole)
    )
    assert Prediction.from_json(json.loads(json.dumps(whole.to_json()))) == whole
