import pytest
import torch
from torch import nn

import qwen_adapter
from qwen_adapter import Adaptation, Settings, linear

pytestmark = pytest.mark.skipif(not torch.backends.mkldnn.is_available(), reason="this torch has no oneDNN")


@pytest.fixture(autouse=True)
def on_any_processor(monkeypatch):
    monkeypatch.setattr(linear, "PAYS", True)
    monkeypatch.setattr(linear, "LEAST_WEIGHTS", 1)


def numbers(layer, input):
    output = layer(input)
    learnt = [each for each in (input, *layer.parameters()) if each.requires_grad]
    return output, torch.autograd.grad(output.square().sum(), learnt)


@pytest.mark.parametrize("shape", [(24,), (1, 24), (1, 7, 24), (3, 5, 24)])
@pytest.mark.parametrize("bias", [False, True])
@pytest.mark.parametrize("use", ["frozen", "learning", "float64", "autocast"])
def test_a_layer_keeps_its_outputs_and_gradients(shape, bias, use):
    torch.manual_seed(0)
    dtype = torch.float64 if use == "float64" else torch.float32
    layer = nn.Linear(24, 40, bias=bias, dtype=dtype).requires_grad_(use == "learning")
    input = torch.randn(*shape, 2, dtype=dtype)[..., 0].requires_grad_()  # not contiguous
    with torch.autocast("cpu", enabled=use == "autocast"):
        expected = numbers(layer, input)
        linear.speed_up(layer)
        with torch.profiler.profile(acc_events=True) as profile:
            found = numbers(layer, input)
    torch.testing.assert_close(found, expected)
    assert any("_linear_pointwise" in event.name for event in profile.events()) == (use == "frozen")


def test_an_adaptation_keeps_its_numbers_and_leaves_the_model_alone(model, task, monkeypatch, tmp_path):
    settings = Settings(steps=3, rank=4, views=1, least_candidates=2, max_side=3)
    (fast := Adaptation(model, task, settings)).advance()
    qwen_adapter.save(merged := fast.adapted(), tmp_path)
    assert type(merged.network.model.layers[0].mlp.up_proj) is not nn.Linear
    assert type(model.network.model.layers[0].mlp.up_proj) is nn.Linear

    monkeypatch.setattr(linear, "PAYS", False)
    (plain := Adaptation(model, task, settings)).advance()
    assert fast.losses == pytest.approx(plain.losses, rel=1e-5)
    scores = [
        qwen_adapter.rescore(each, task, 0, task.test_inputs, settings)
        for each in (plain.adapted(), merged, qwen_adapter.load(tmp_path))
    ]
    assert scores[1:] == [pytest.approx(scores[0], rel=1e-5)] * 2
