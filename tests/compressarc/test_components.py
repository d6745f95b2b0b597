import numpy as np
import pytest
import torch

import arc_tasks
from compressarc import Model, Settings, Training
from compressarc.architecture import TENSORS
from compressarc.components import latent_components

TASK = arc_tasks.load("0d3d703e")


@pytest.mark.parametrize("settings", [Settings(layers=1), Settings(layers=1, subspace=20)])
def test_each_latent_s_kl_is_in_the_history_and_follows_from_the_weights(settings):
    training = Training(TASK, settings)
    training.advance(3)
    found = latent_components(TASK, settings, training.state_dict()["coordinates"].numpy())
    training.advance(4)
    history = training.history
    np.testing.assert_allclose(history.latent_kl.sum(1), history.kl, rtol=1e-5)
    np.testing.assert_allclose(history.latent_kl[3], [found[s].kl for s in TENSORS], rtol=1e-4)
    assert training.vote.solution._repr_html_().count("<svg") == 2


def test_a_planted_pattern_is_the_only_component():
    model = Model(TASK)
    theta = model.initial_parameters(seed=0)
    planted = torch.zeros(5, 3)
    planted[1, 2] = 1
    model.views(theta)["latent.eh.mean"][:] = planted[..., None] * torch.tensor([1, -2, 3, 4])
    found = latent_components(TASK, Settings(), theta.numpy())["eh"]
    assert found.shares[0] == pytest.approx(1)
    np.testing.assert_allclose(found.patterns[0], np.where(planted, 1, -1 / 14), atol=1e-5)
