import dataclasses
import math

import pytest
import torch

from arc_optim import generator
from decoder_alignment import align, cosines, isotropic_chance, leave_one_out, mean_cosine


def normal(*shape, step=0):
    return torch.randn(*shape, generator=generator(0, "test", step))


def test_cosines_of_known_vectors():
    vectors = torch.tensor([[2.0, 0.0], [-3.0, 0.0], [0.0, 1e30]])
    assert cosines(vectors).tolist() == [[1, -1, 0], [-1, 1, 0], [0, 0, 1]]
    assert (mean_cosine(vectors), mean_cosine(vectors, absolute=True)) == (-1 / 3, 1 / 3)


def test_on_even_scales_the_null_is_that_of_random_directions():
    found = align(normal(5, 2000), seed=0)
    assert found.chance == pytest.approx(isotropic_chance(2000), rel=0.05)
    assert found.threshold == pytest.approx(2.326 * found.chance / math.sqrt(10), rel=0.15)
    assert found == align(normal(5, 2000), seed=0)


def test_unequal_scales_fool_the_isotropic_null_but_not_this_one():
    scales = torch.cat([torch.full((20,), 100.0), torch.ones(980)])
    found = [align(normal(4, 1000, step=step) * scales, seed=step, draws=39) for step in range(60)]
    assert sum(each.p_value <= 0.05 for each in found) <= 7
    assert sum(each.mean_cosine > 1.645 * isotropic_chance(1000) / math.sqrt(6) for each in found) > 15


def test_parts_that_move_as_one_count_once():
    moves = normal(4, 25).sign().repeat_interleave(40, dim=1)
    assert align(moves, seed=0, draws=9).chance == pytest.approx(isotropic_chance(1000))
    assert align(moves, seed=0, draws=9, parts=[40] * 25).chance == pytest.approx(isotropic_chance(25))


def test_one_part_is_no_evidence_however_alike():
    found = align(normal(1, 50).expand(2, -1), seed=0, parts=[50], draws=199)
    assert found.mean_cosine == found.threshold
    assert found.p_value == pytest.approx(0.5, abs=0.1)


@pytest.mark.parametrize("count", [2, 5])
def test_a_planted_shared_part_is_measured_without_bias(count):
    found = align(0.3 * normal(50_000, step=1) + math.sqrt(0.91) * normal(count, 50_000), seed=0, draws=19)
    assert (found.shared_part, found.shared_length) == pytest.approx((0.09, 0.3), rel=0.12)
    assert (found.mean_cosine > found.threshold, found.p_value) == (True, 1 / 20)


def test_opposed_moves_share_nothing():
    assert align(torch.tensor([[1.0, 2.0], [-1.0, -2.0]]), seed=0, draws=9).shared_length == 0


@pytest.mark.parametrize("value", [0.0, math.nan, math.inf])
def test_a_still_or_diverged_model_gives_nan_for_its_own_pairs(value):
    vectors = normal(3, 10)
    vectors[2] = value
    assert cosines(vectors)[0].isnan().tolist() == [False, False, True]
    assert all(map(math.isnan, dataclasses.astuple(align(vectors, seed=0))))


def test_starts_ignore_the_left_out_model_and_the_control_is_as_long():
    start, trained = normal(5000, step=1), normal(4, 5000)
    starts = leave_one_out(start, trained, 1, seed=0)
    torch.testing.assert_close(starts.consensus, trained[[0, 2, 3]].mean(0))
    moves = torch.stack([starts.consensus, starts.random]) - start
    torch.testing.assert_close(moves[0].norm(), moves[1].norm())
    assert mean_cosine(moves, absolute=True) < 3 * isotropic_chance(5000)
    assert torch.equal(starts.unchanged, start)
    trained[1] = math.nan
    torch.testing.assert_close(leave_one_out(start, trained, 1, seed=0), starts, rtol=0, atol=0)
    with pytest.raises(ValueError, match=r"rows \[1\]"):
        leave_one_out(start, trained, 0, seed=0)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: cosines(normal(1, 4)), "two or more"),
        (lambda: align(normal(2, 4), seed=0, parts=[1, 2]), "add up to 4"),
        (lambda: align(normal(2, 4), seed=0, draws=0), "draws.*got 0"),
        (lambda: align(normal(2, 4), seed=0, percentile=101), "percentile.*got 101"),
        (lambda: leave_one_out(normal(4), normal(2, 4), 2, seed=0), "index.*got 2"),
    ],
)
def test_bad_input_is_refused_by_name(call, message):
    with pytest.raises(ValueError, match=message):
        call()
