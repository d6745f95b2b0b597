import math

import numpy as np
import pytest
import torch

from arc_tasks import Example, Task
from compressarc import Heads, History, Output, Solution
from compressarc.decoding import best_windows, decode, unpack
from compressarc.puzzle import Puzzle
from compressarc.recorder import Recorder
from compressarc.vote import Tally

ONE_CELL = Task("cell", (Example(((3,),), ((7,),)),), (((3,),),))
BLACK, THREE, SEVEN = (bytes([1, 1, colour]) for colour in (0, 3, 7))


def output(*logits, reconstruction=1.0):
    heads = torch.zeros(2, 3, 1, 1, 2, dtype=torch.float64)
    heads[1, :, 0, 0, 1] = torch.tensor(logits)
    scores = torch.zeros(2, 1, 2, dtype=torch.float64)
    return Output(
        torch.ones(18).double(), torch.tensor(reconstruction).double(), Heads(heads, scores, scores)
    )


def record(outputs):
    recorder = Recorder(Puzzle.from_task(ONE_CELL))
    for each in outputs:
        recorder.observe(each)
    return recorder.history


def vote(ballots):
    answers = list(dict.fromkeys(answer for answer, _ in ballots))
    choices, scores = zip(*((answers.index(answer), score) for answer, score in ballots), strict=True)
    return Tally(answers, np.array(choices), np.array(scores)).solution(ONE_CELL)


def test_equal_answers_pool_by_log_sum_exp():
    solution = vote([(THREE, -1.0), (SEVEN, -1.5), (BLACK, -9.0), (SEVEN, -1.5)])
    assert solution.attempts == ((((7,),), ((3,),)),)
    weights = np.exp([math.log(2) - 1.5, -1, -9])
    assert solution.shares == pytest.approx(weights[:2] / weights.sum())
    assert solution.confidence == solution.shares[0]


def test_a_tie_goes_to_the_answer_seen_first():
    solution = vote([(SEVEN, -2.0), (BLACK, -2.0), (THREE, -2.0)])
    assert solution.attempts == ((((7,),), ((0,),)),)


def test_one_candidate_is_both_attempts():
    assert vote([(SEVEN, -2.0)]) == Solution(((((7,),), ((7,),)),), (1.0, 0.0))


def test_the_early_penalty_ends_at_step_150():
    history = record([output(0.0, 0.0, 2.0)] * 152)
    sure = -10 * math.log(1 + 2 * math.exp(-2))
    assert history.scores[[0, 149, 150], 0] == pytest.approx([sure - 10, sure - 10, sure])
    averaged = 2 * (1 - 0.97**151)
    assert history.scores[150, 1] == pytest.approx(-10 * math.log(1 + 2 * math.exp(-averaged)) - 4)


def test_one_late_step_outvotes_all_the_early_ones():
    history = record([output(0.0, 30.0, 0.0)] * 150 + [output(0.0, 0.0, 30.0)])
    three, seven = unpack(THREE), unpack(SEVEN)
    assert history.guesses("sample")[-2:] == history.guesses("leader")[-2:] == [three, seven]
    assert history.guesses("average")[-1] == three


def test_a_prefix_of_a_history_is_the_history_of_the_shorter_run():
    rng = np.random.default_rng(0)
    outputs = [output(*rng.normal(size=3).tolist()) for _ in range(60)]
    whole = History.from_arrays(record(outputs).to_arrays())
    for steps in (0, 1, 26, 60):
        np.testing.assert_equal(whole.until(steps).to_arrays(), record(outputs[:steps]).to_arrays())
    for steps in range(1, 61):
        [(first, _)] = whole.until(steps).solution(ONE_CELL).attempts
        assert whole.guesses("leader")[steps - 1] == (first,)


@pytest.mark.parametrize("good", [0, 3, 25, 40])
def test_a_history_ends_where_the_run_diverged(good):
    fine = output(0.0, 1.0, 0.0)
    history = record([fine] * good + [output(0.0, 1.0, 0.0, reconstruction=math.inf)] + [fine] * 30)
    assert (len(history), history.diverged) == (good, True)
    assert history.loss.tolist() == [28.0] * good


@pytest.mark.parametrize("seed", range(20))
def test_the_best_window_is_the_shortest_then_the_first(seed):
    scores = np.random.default_rng(seed).integers(-1, 2, 6).astype(float)
    windows = [(start, end) for start in range(6) for end in range(start + 1, 7)]

    def rank(window):
        start, end = window
        return -(2 * scores[start:end].sum() - scores.sum()), end - start, start

    assert tuple(best_windows(scores[None], None)[0]) == min(windows, key=rank)
    assert tuple(best_windows(scores[None], 2)[0]) == min((w for w in windows if w[1] - w[0] == 2), key=rank)


def test_decoding_crops_maps_colours_and_averages_over_tests():
    grid = ((3, 7, 0),)
    task = Task("free", (Example(grid, ((3,),)), Example(grid, ((3, 3),))), (grid, grid))
    logits = np.zeros((1, 2, 3, 1, 3))
    logits[0, 0, 2, 0, 1:] = 50
    columns = np.array([[[-1.0, 1, 1], [1, -1, -1]]])
    [candidate] = decode(Puzzle.from_task(task), logits, np.zeros((1, 2, 1)), columns)
    assert unpack(candidate.packed) == (((7, 7),), ((0,),))  # the second is a tie, which black wins
    assert candidate.uncertainty == pytest.approx(math.log(3) / 2)
