"""`SubspaceModel` has the gradient Pᵀg of an ordinary model, however that model reaches its parameters."""

import copy
import pickle
import subprocess
import sys

import pytest
import torch
from torch import nn
from torch.utils.checkpoint import checkpoint

from arc_optim import SubspaceModel, generator

INPUTS = torch.randn(3, 4, generator=generator(0, "inputs"), dtype=torch.float64)


class Net(nn.Module):
    """Uses a layer twice, ties a weight, and reads parameters without calling the module that holds them."""

    def __init__(self, reentrant=None):
        super().__init__()
        self.reentrant, self.first, layer = reentrant, nn.Linear(4, 4), nn.Linear(4, 4)
        self.block = nn.Sequential(layer, nn.Tanh(), layer, nn.Tanh(), nn.Linear(4, 4))
        self.block[4].weight = self.first.weight
        self.gain = nn.Parameter(torch.empty(4))
        for name, parameter in self.double().named_parameters():
            nn.init.normal_(parameter, generator=generator(0, name))

    def part(self, x):
        return self.block(x).tanh() * self.gain * next(self.block.parameters()).mean()

    def forward(self, x):
        x = self.first(x)
        for _ in range(2):
            x = (
                self.part(x)
                if self.reentrant is None
                else checkpoint(self.part, x, use_reentrant=self.reentrant)
            )
        return x.square().sum()


def moved(model):
    small = SubspaceModel(model, 7, seed=0)
    nn.init.normal_(small.coordinates, std=0.3, generator=generator(0, "coordinates"))
    return small


def projected_gradient(small, loss):
    loss(merged := small.merged()).backward()
    gradient = torch.cat([parameter.grad.flatten() for parameter in merged.parameters()])
    return small.projection.multiply_transposed(gradient)


@pytest.mark.parametrize("reentrant", [None, True, False])
def test_the_gradient_is_the_projected_one_at_every_step(reentrant):
    small = moved(Net(reentrant))
    start = copy.deepcopy(small.model.state_dict())
    optimiser = torch.optim.SGD(small.parameters(), lr=0.1)
    for _ in range(3):
        optimiser.zero_grad()
        loss = small(INPUTS) + small(2 * INPUTS)
        with torch.no_grad():
            evaluate(small)
        loss.backward()
        expected = projected_gradient(small, lambda model: model(INPUTS) + model(2 * INPUTS))
        torch.testing.assert_close(small.coordinates.grad, expected)
        optimiser.step()
    torch.testing.assert_close(small.model.state_dict(), start, rtol=0, atol=0)
    assert [name for name, p in small.named_parameters() if p.requires_grad] == ["coordinates"]


def evaluate(small):
    """As models do, it checkpoints only in training."""
    reentrant, small.model.reentrant = small.model.reentrant, None
    small(INPUTS)
    small.model.reentrant = reentrant


@pytest.mark.parametrize("reentrant", [True, False])
def test_the_wrapper_may_itself_be_checkpointed(reentrant):
    small = moved(Net(False))
    for _ in range(2):
        small.zero_grad()
        checkpoint(small, INPUTS.clone().requires_grad_(), use_reentrant=reentrant).backward()
        torch.testing.assert_close(small.coordinates.grad, projected_gradient(small, lambda m: m(INPUTS)))


def test_a_used_model_compiles_to_one_graph():
    """In another process, since Dynamo can't trace the checks of shapes that pytest adds to this one."""
    program = f"""
import runpy
globals().update(runpy.run_path({__file__!r}))
small = moved(nn.Sequential(*[Net().first, nn.Tanh()] * 2))
[expected] = torch.autograd.grad(small(INPUTS).sum(), small.coordinates)
torch.compile(small, fullgraph=True, backend="aot_eager")(INPUTS).sum().backward()
torch.testing.assert_close(small.coordinates.grad, expected)
"""
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


def test_a_used_model_copies_and_pickles_and_survives_an_error():
    loss = (small := moved(Net()))(INPUTS)
    with pytest.raises(RuntimeError, match="shapes"):
        small(INPUTS.T)
    for twin in (small, copy.deepcopy(small), pickle.loads(pickle.dumps(small))):
        assert twin(INPUTS) == loss
    assert b"arc_optim.substitution" not in pickle.dumps(small.merged())


@pytest.mark.parametrize("reentrant", [True, False])
def test_a_transformer_with_checkpointing(text_model, reentrant):
    from transformers import AutoModelForCausalLM

    def loss(model):
        tokens = torch.arange(12).view(2, 6)
        return model(input_ids=tokens, labels=tokens, use_cache=False).loss

    network = AutoModelForCausalLM.from_pretrained(text_model(tie_word_embeddings=True)).train()
    expected = projected_gradient(moved(network), loss)
    network.activation_checkpointing_enable({"use_reentrant": reentrant})
    loss(small := moved(network)).backward()
    torch.testing.assert_close(small.coordinates.grad, expected)
