"""Every loss compiles to one graph that gives the eager result."""

import math

import jaxtyping
import pytest
import torch
from torch._dynamo.testing import CompileCounterWithBackend
from torch.testing import assert_close

import arc_losses
from arc_losses import functional as F


@pytest.fixture(autouse=True)
def fresh_compiler():
    """Dynamo can't trace the shape checks that pytest adds, and users never have them."""
    torch.compiler.reset()
    jaxtyping.config.update("jaxtyping_disable", True)
    yield
    jaxtyping.config.update("jaxtyping_disable", False)


def batch():
    logits = torch.randn(3, 6, 2, generator=torch.Generator().manual_seed(0))
    logits[1, :, 0] = math.nan
    return logits.requires_grad_(), torch.tensor([[0, 1], [-100, 2], [1, 1]])


def test_compiled_equals_eager(loss):
    logits, target = batch()
    found = torch.compile(loss, fullgraph=True, backend="aot_eager")(logits, target)
    expected = loss(logits, target)
    assert_close(found, expected)
    assert_close(torch.autograd.grad(found, logits), torch.autograd.grad(expected, logits))


def test_targets_and_decoding_compile():
    def round_trip(target):
        return F.decode_colours(F.circular_targets(target).log() - F.ordinal_distances(target))

    target = torch.arange(10).view(2, 5)
    assert torch.equal(torch.compile(round_trip, fullgraph=True, backend="aot_eager")(target), target)


@pytest.mark.parametrize(("kind", "graphs"), [(torch.tensor, 1), (float, 2)])
def test_progress_does_not_recompile_at_each_value(kind, graphs):
    """Dynamo takes a float for a constant until it has seen it change once."""
    module, counter = arc_losses.WrongTokenLoss(), CompileCounterWithBackend("aot_eager")
    compiled = torch.compile(module, fullgraph=True, backend=counter)
    for step in range(11):
        progress = kind(step / 10)
        assert_close(compiled(*batch(), progress=progress), module(*batch(), progress=progress))
        if step == graphs - 1:
            settled = counter.frame_count
    assert counter.frame_count == settled
