"""The arms differ as they are meant to, and in nothing else."""

import pytest
import torch
from torch.testing import assert_close

from grid_automaton import ARMS, GridAutomaton
from grid_automaton.arms import make_arm
from grid_automaton.grids import pad


def colour_targets(name, seed=0):
    """Row c is the mass aimed at for colour c, read from the gradient at uniform logits."""
    arm = make_arm(name, seed)
    logits = torch.zeros(10, 10 * arm.replicas, 1, 1, dtype=torch.float64, requires_grad=True)
    (gradient,) = torch.autograd.grad(10 * arm.loss(logits, torch.arange(10).view(10, 1, 1)), logits)
    return 0.1 - gradient.reshape(10, 10, -1).sum(2)


def test_the_wider_head_alone_keeps_one_hot_targets():
    for name in ("one_hot", "no_spillover"):
        assert_close(colour_targets(name), torch.eye(10).double())


@pytest.mark.parametrize("name", ["label_smoothing", "circular", "shuffled_ring"])
def test_smoothed_arms_leave_the_true_colour_the_same_mass(name):
    assert colour_targets(name).diagonal().tolist() == pytest.approx([0.97] * 10)


def test_the_shuffled_ring_is_a_ring_with_other_neighbours():
    plain, shuffled = colour_targets("circular"), colour_targets("shuffled_ring")
    assert_close(shuffled.sort().values, plain.sort().values)
    assert_close(shuffled, shuffled.T)
    assert not torch.allclose(shuffled, plain)
    assert not torch.allclose(shuffled, colour_targets("shuffled_ring", seed=1))


@pytest.mark.parametrize("arm", ARMS)
def test_every_arm_starts_from_the_same_body(arm):
    assert_close(
        GridAutomaton(arm, seed=5).body.state_dict(),
        GridAutomaton("one_hot", seed=5).body.state_dict(),
        rtol=0,
        atol=0,
    )


@pytest.mark.parametrize("arm", ARMS)
def test_padding_changes_neither_logits_nor_loss(arm):
    model, grid = GridAutomaton(arm), ((1, 2, 3), (4, 5, 0))
    alone, padded = pad([grid]), pad([grid, ((0,) * 5,) * 4])[:1]
    assert_close(model(padded)[..., :2, :3], model(alone))
    assert_close(model.arm.loss(model(padded), padded), model.arm.loss(model(alone), alone))
