"""Evolution strategies keep their state in float32, whatever the precision of what they evaluate."""

import pytest
import torch
from torch import nn

from arc_optim import Evolution, EvolutionSettings
from arc_optim.lightning import EvolutionModule, quiet_trainer

pytestmark = pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])

# A step is below half of bfloat16's spacing at 1.
SETTINGS = EvolutionSettings(noise=0.1, learning_rate=1e-3)


def distance(vector):
    return (vector.float() - 2).square().sum()


def searched(dtype, generations):
    search = Evolution(torch.ones(10, dtype=dtype), SETTINGS)
    for _ in range(generations):
        search.tell([distance(candidate.vector) for candidate in search.ask()])
    return search


def fitted(dtype, steps, **options):
    model = nn.ParameterList([torch.ones(4, dtype=dtype), torch.ones(6, dtype=dtype)])
    module = EvolutionModule(model, lambda model, _: distance(torch.cat(list(model))), SETTINGS)
    with quiet_trainer(torch.device("cpu"), max_steps=steps) as trainer:
        trainer.fit(module, **options)
    return torch.cat(list(module.model)).detach(), trainer


def test_a_search_moves_as_in_float32(dtype):
    search, wide = searched(dtype, 40), searched(torch.float32, 40)
    assert wide.centre.min() > 1.01
    torch.testing.assert_close(search.centre, wide.centre, rtol=0, atol=2e-3)
    assert {candidate.vector.dtype for candidate in search.ask()} == {dtype}


def test_tied_losses_move_nothing(dtype):
    search = Evolution(torch.zeros(10, dtype=dtype), EvolutionSettings())
    search.tell([1.0] * 16)
    assert torch.equal(search.centre, torch.zeros(10))


def test_a_module_takes_the_same_steps_and_resumes_them(dtype, tmp_path):
    fitted(dtype, 7)[1].save_checkpoint(path := tmp_path / "run.ckpt")
    weights, trainer = fitted(dtype, 20, ckpt_path=path)
    expected = searched(dtype, 20).centre
    assert torch.equal(weights, expected.to(dtype))
    torch.testing.assert_close(torch.cat(trainer.optimizers[0].param_groups[0]["params"]), expected)
