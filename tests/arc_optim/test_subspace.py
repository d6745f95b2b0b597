import copy

import pytest
import safetensors.torch
import torch
from hypothesis import example, given, settings
from hypothesis import strategies as st
from torch import nn

from arc_optim import Subspace, SubspaceModel, generator, step_scale


def normal(*shape, purpose="test"):
    return torch.randn(*shape, generator=generator(0, purpose), dtype=torch.float64)


def dense(size, dimension, seed=0):
    subspace = Subspace(torch.zeros(size, dtype=torch.float64), dimension, seed=seed)
    return torch.stack([subspace(column) for column in torch.eye(dimension, dtype=torch.float64)], dim=1)


@settings(derandomize=True, deadline=None, max_examples=40, database=None)
@given(dimension=st.integers(1, 20), extra=st.integers(0, 500), seed=st.integers(0, 9))
@example(dimension=1, extra=0, seed=0)
@example(dimension=50, extra=0, seed=0)
@example(dimension=50, extra=1, seed=0)
@example(dimension=50, extra=51, seed=0)
def test_columns_are_orthonormal_and_every_parameter_can_move(dimension, extra, seed):
    size = dimension + extra
    matrix = dense(size, dimension, seed)
    torch.testing.assert_close(matrix.T @ matrix, torch.eye(dimension).double(), rtol=0, atol=1e-13)
    assert (matrix.square().sum(1) > 0.49 * dimension / size).all()


@pytest.mark.parametrize(("size", "dimension"), [(1, 1), (30, 29), (1003, 17)])
def test_gradient_is_the_adjoint(size, dimension):
    subspace = Subspace(normal(size, purpose="origin"), dimension, seed=0)
    subspace().backward(normal(size))
    torch.testing.assert_close(subspace.coordinates.grad, dense(size, dimension).T @ normal(size))


def test_first_and_second_derivatives_agree_with_finite_differences():
    subspace = Subspace(normal(23), 4, seed=0)
    point = normal(4).requires_grad_()
    assert torch.autograd.gradcheck(lambda v: subspace(v).sum(), point)
    assert torch.autograd.gradgradcheck(lambda v: subspace(v).sin(), point, normal(23).requires_grad_())


def test_it_reads_no_value_on_the_host():
    # Tensors on the meta device have shapes and no values.
    subspace = Subspace(normal(1003), 17, seed=0).to("meta")
    subspace().sum().backward()
    assert subspace.coordinates.grad.shape == (17,)


def test_lengths_are_kept_at_real_size():
    subspace = Subspace(torch.zeros(332_140), 10_000, seed=0)
    coordinates = normal(10_000).float().requires_grad_()
    moved = subspace(coordinates)
    moved.backward(moved.detach())
    torch.testing.assert_close(coordinates.grad, coordinates.detach())


@pytest.mark.parametrize("part", [slice(None), slice(0, 300), slice(0, None, 200), slice(-50, None)])
def test_any_direction_keeps_its_share_as_under_a_gaussian_matrix(part):
    size, dimension = 20_050, 200
    direction = torch.zeros(size)
    direction[part] = 1
    shares = []
    for seed in range(30):
        subspace = Subspace(torch.zeros(size), dimension, seed=seed)
        subspace().backward(direction / direction.norm())
        shares.append(subspace.coordinates.grad.square().sum() * size / dimension)
    assert abs(torch.stack(shares).mean() - 1) < 0.06
    assert torch.stack(shares).std() < 1.5 * (2 / dimension) ** 0.5


@pytest.mark.parametrize("part", [slice(0, 60), slice(0, 6000, 100), slice(-60, None)])
def test_a_few_parameters_can_be_set_freely(part):
    assert torch.linalg.matrix_rank(dense(10_030, 100)[part]) == 60


def test_the_seed_alone_decides_the_matrix():
    before = torch.get_rng_state()
    assert torch.equal(dense(100, 7, seed=1), dense(100, 7, seed=1))
    assert not torch.equal(dense(100, 7, seed=1), dense(100, 7, seed=2))
    assert torch.equal(torch.get_rng_state(), before)


def test_it_starts_at_a_copy_of_the_origin_and_ignores_mixed_precision():
    origin = normal(500).float()
    subspace = Subspace(origin, 9, seed=0)
    origin.zero_()
    assert torch.equal(subspace(), normal(500).float())
    expected = subspace(torch.ones(9))
    with torch.autocast("cpu", torch.bfloat16):
        assert torch.equal(subspace(torch.ones(9)), expected)


def test_step_scale_makes_adams_step_as_long_as_in_the_full_space():
    subspace = Subspace(torch.zeros(3600), 100, seed=0)
    adam = torch.optim.Adam(subspace.parameters(), lr=0.01 * step_scale(3600, 100))
    subspace().backward(normal(3600).float())
    adam.step()
    assert subspace().norm().item() == pytest.approx(0.01 * 3600**0.5, rel=1e-4)


@pytest.mark.parametrize(("dimension", "message"), [(11, "dimension.*10, got 11"), (0, "dimension.*got 0")])
def test_bad_dimensions_are_refused(dimension, message):
    with pytest.raises(ValueError, match=message):
        Subspace(torch.zeros(10), dimension, seed=0)
    with pytest.raises(ValueError, match=message):
        step_scale(10, dimension)


def network(purpose="weights"):
    model = nn.Sequential(nn.Linear(4, 4), nn.BatchNorm1d(4), nn.Tanh(), nn.Linear(4, 4)).double()
    model[3].weight = model[0].weight
    model[3].bias.requires_grad_(False)
    nn.utils.vector_to_parameters(normal(32, purpose=purpose), model.parameters())
    return model


def test_a_wrapped_model_moves_along_the_projection_and_keeps_ties_and_frozen_parts():
    model, inputs = network(), normal(8, 4)
    small = SubspaceModel(model, 5, seed=0)
    assert small.size == 28
    assert torch.equal(small(inputs), model(inputs))
    small(inputs).square().sum().backward()
    torch.optim.SGD(small.parameters(), lr=0.1).step()
    merged = small.merged()
    moved = nn.utils.parameters_to_vector(merged.parameters()) - normal(32, purpose="weights")
    torch.testing.assert_close(moved[:28], dense(28, 5) @ small.coordinates)
    assert moved[:28].all()
    assert not moved[28:].any()
    assert merged[3].weight is merged[0].weight
    assert [p.requires_grad for p in merged.parameters()] == [p.requires_grad for p in model.parameters()]
    assert torch.equal(merged.eval()(inputs), small.eval()(inputs))
    assert torch.equal(model[0].weight, network()[0].weight)


def test_a_wrapped_models_state_includes_its_start():
    saved, loaded = SubspaceModel(network(), 5, seed=0), SubspaceModel(network("other"), 5, seed=0)
    loaded.load_state_dict(saved.state_dict())
    assert torch.equal(loaded(normal(8, 4)), saved(normal(8, 4)))


def test_a_model_without_parameters_is_refused():
    with pytest.raises(ValueError, match="trainable parameter, got a Tanh"):
        SubspaceModel(nn.Tanh(), 1, seed=0)


def test_a_seed_names_the_same_matrix_for_ever():
    # Packed files hold only a seed, so a change here would silently change what they mean.
    assert (normal(100) @ dense(100, 9, seed=3))[:3].tolist() == pytest.approx(
        [-0.066653928, 0.2342463059, 0.7362057623], abs=1e-9
    )


@pytest.mark.parametrize("wrap", [Subspace, SubspaceModel])
def test_a_state_loads_only_into_its_own_directions(wrap):
    def make(seed):
        return nn.ModuleList([wrap(normal(20) if wrap is Subspace else network(), 5, seed=seed)])

    saved, other = make(1), make(2)
    saved[0].coordinates.data.fill_(1)
    state = safetensors.torch.load(
        safetensors.torch.save({k: v.clone() for k, v in saved.state_dict().items()})
    )
    with pytest.raises(ValueError, match="seed is 1 in the saved state and 2 here"):
        copy.deepcopy(other).load_state_dict(state)
    with pytest.raises(ValueError, match="seed is 1"):
        other.load_state_dict(state)
    assert not other[0].coordinates.any()
    for each in (state, {name: value for name, value in state.items() if name != "0.seed"}):
        (same := make(1)).load_state_dict(each)
        torch.testing.assert_close(same.state_dict(), saved.state_dict(), rtol=0, atol=0)
