import math

import pytest
import safetensors.torch
import scipy.stats
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from arc_optim import Evolution, EvolutionSettings, Subspace, centred_ranks, generator


def sphere(x):
    return x.square().sum()


def ellipsoid(x):
    return sphere(x * torch.logspace(0, 1.5, len(x)))


def rosenbrock(x):
    return 100 * sphere(x[1:] - x[:-1] ** 2) + sphere(1 - x[:-1])


def ackley(x):
    return 20 + math.e - 20 * (-0.2 * x.square().mean().sqrt()).exp() - (2 * math.pi * x).cos().mean().exp()


def run(search, function, generations):
    for _ in range(generations):
        search.tell([function(candidate.vector) for candidate in search.ask()])
    return search


@pytest.mark.parametrize(
    ("function", "start", "noise", "rate", "generations", "goal"),
    [
        (sphere, [1.0] * 50, 0.05, 0.02, 300, 0.05),
        (ellipsoid, [1.0] * 10, 0.01, 0.01, 600, 0.05),
        (rosenbrock, [-1.2, 1.0], 0.003, 0.01, 900, 0.05),
        (ackley, [3.0] * 5, 0.5, 0.03, 300, 0.5),  # its lowest false minimum is 1.6
    ],
)
def test_it_solves_standard_functions(function, start, noise, rate, generations, goal):
    search = Evolution(torch.tensor(start), EvolutionSettings(noise=noise, learning_rate=rate))
    assert function(run(search, function, generations).centre) < goal
    assert search.forward_passes == 16 * generations


def test_it_solves_a_large_problem_of_low_rank_in_a_subspace():
    subspace = Subspace(torch.zeros(2000), 40, seed=0)

    def loss(coordinates):
        return sphere(subspace(coordinates).view(5, -1).sum(1) - torch.arange(5))

    search = run(Evolution(subspace.coordinates, EvolutionSettings(noise=0.05)), loss, 150)
    assert loss(search.centre) < 0.05


def test_noise_that_a_pair_shares_does_not_stop_it():
    search = Evolution(torch.ones(5), EvolutionSettings(noise=0.1, learning_rate=0.02))
    for _ in range(300):
        targets = [torch.randn(5, generator=generator(0, "target", c.draw)) / 2 for c in search.ask()]
        search.tell([sphere(c.vector - target) for c, target in zip(search.ask(), targets, strict=True)])
    assert sphere(search.centre) < 0.1


def test_pairs_are_mirrored_and_numbered_through_the_run():
    search = run(Evolution(torch.ones(4000), EvolutionSettings(population=4, noise=0.5)), sphere, 3)
    asked = list(search.ask())
    numbers = [(c.generation, c.pair, c.member, c.draw) for c in asked]
    assert numbers == [(3, 0, 0, 6), (3, 0, 1, 6), (3, 1, 2, 7), (3, 1, 3, 7)]
    moves = torch.stack([c.vector - search.centre for c in asked])
    torch.testing.assert_close(moves[0::2], -moves[1::2])
    torch.testing.assert_close(torch.cov(moves[0::2]), 0.25 * torch.eye(2), rtol=0, atol=0.02)


@settings(derandomize=True, deadline=None, database=None)
@given(st.lists(st.sampled_from([0.0, 1.0, -2.0, 1e30, math.nan, math.inf, -math.inf]), min_size=2))
def test_centred_ranks_agree_with_scipy(losses):
    ranks = scipy.stats.rankdata([loss if math.isfinite(loss) else math.inf for loss in losses])
    expected = (ranks - 1) / (len(losses) - 1) - 0.5
    assert centred_ranks(torch.tensor(losses).double()).tolist() == pytest.approx(expected)


def test_a_generation_without_a_finite_loss_gives_no_direction():
    search = run(Evolution(torch.ones(3), EvolutionSettings()), lambda _: math.nan, 2)
    assert torch.equal(search.centre, torch.ones(3))


@pytest.mark.parametrize("pause", [0, 4])
def test_a_resumed_run_equals_an_unbroken_one(pause):
    options = EvolutionSettings(seed=5)
    unbroken = run(Evolution(torch.ones(9), options), rosenbrock, pause)
    state = unbroken.state_dict()
    run(unbroken, rosenbrock, 6)
    resumed = Evolution(torch.zeros(9), options)
    resumed.load_state_dict(safetensors.torch.load(safetensors.torch.save(state)))
    torch.testing.assert_close(
        run(resumed, rosenbrock, 6).state_dict(), unbroken.state_dict(), rtol=0, atol=0
    )


@pytest.mark.parametrize(
    ("name", "value"),
    [("population", 7), ("population", 0), ("noise", 0.0), ("noise", math.nan), ("learning_rate", -1.0)],
)
def test_bad_settings_are_refused_by_name(name, value):
    with pytest.raises(ValueError, match=f"{name}.*got {value}"):
        EvolutionSettings(**{name: value})


def test_wrong_sizes_are_refused_and_change_nothing():
    search = Evolution(torch.ones(3), EvolutionSettings())
    with pytest.raises(ValueError, match="expected 16 losses"):
        search.tell([1.0, 2.0])
    with pytest.raises(ValueError, match="centre must hold 3 numbers"):
        search.load_state_dict(Evolution(torch.zeros(1), EvolutionSettings()).state_dict())
    assert (search.generation, search.centre.tolist()) == (0, [1, 1, 1])
