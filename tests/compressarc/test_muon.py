import pytest
import torch

from compressarc import Settings, Training
from compressarc.muon import Muon, orthogonalised
from compressarc.settings import layout_of


@pytest.mark.parametrize("shape", [(4, 8), (8, 8), (14, 16)])
def test_singular_values_come_near_one_and_directions_stay(shape):
    u, _, v = torch.linalg.svd(torch.randn(5, *shape, generator=torch.Generator().manual_seed(0)), False)
    values = 1000 * torch.linspace(0.2, 1, shape[0])
    found = u.mT @ orthogonalised(u * values @ v) @ v.mT
    torch.testing.assert_close(found, found.diagonal(0, 1, 2).diag_embed(), atol=1e-4, rtol=0)
    assert (found.diagonal(0, 1, 2) - 1).abs().max() < 0.35
    assert not orthogonalised(torch.zeros(1, *shape)).any()


def test_matrices_move_by_their_orthogonalised_gradient_and_the_rest_as_under_adam(task):
    muon, adam = (Training(task, Settings(layers=2, optimizer=name)) for name in ("muon", "adam"))
    model, start = muon.module.model, muon.theta
    muon.advance(1)
    adam.advance(1)
    moved, expected = (model.views(run.theta - start) for run in (muon, adam))
    momentum = model.views(adam.state_dict()["exp_avg"])
    for name in ("latent.echw.mean", "decode.c.weight", "head.weight", "layer0.softmax.echw.in"):
        assert moved[name].equal(expected[name])
    for name, wide in (("layer0.nonlinear.ecdhw.in", torch.clone), ("layer0.nonlinear.ecdhw.out", torch.t)):
        update = -0.01 * 0.5 * 4 * orthogonalised(wide(momentum[name])[None])[0]
        torch.testing.assert_close(wide(moved[name]), update, atol=1e-6, rtol=1e-3)


def test_it_is_refused_in_a_subspace():
    with pytest.raises(ValueError, match="a subspace needs another optimizer"):
        Settings(optimizer="muon", subspace=10)


def test_the_kernel_makes_pytorch_s_update_and_leaves_it_a_large_matrix(task, paths, monkeypatch):
    layout = layout_of(task)
    layout.shapes = {"layer.large": (17, 40)} | layout.shapes
    layout.sizes = [17 * 40, *layout.sizes]
    gradient = torch.randn(sum(layout.sizes), generator=torch.Generator().manual_seed(0))

    def moved(kernel):
        theta = torch.zeros_like(gradient).requires_grad_()
        theta.grad = gradient
        Muon([theta], layout, kernel=kernel, lr=1.0).step()
        return theta.detach()

    expected = moved(kernel=False)
    for path in paths:
        monkeypatch.setenv("ARCLAB_VECTOR_PATH", path)
        found = moved(kernel=True)
        assert not torch.equal(found, expected)
        torch.testing.assert_close(found, expected, rtol=0, atol=2e-5)
