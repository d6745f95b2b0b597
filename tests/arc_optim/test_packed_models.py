import pytest
import torch
from torch import nn

from arc_optim import SubspaceModel, generator, pack_model, quantise, unpack_model

INPUTS = 3 + torch.randn(16, 4, generator=generator(0, "inputs"))


def network(norm=nn.BatchNorm1d):
    model = nn.Sequential(nn.Linear(4, 3), norm(3))
    nn.utils.vector_to_parameters(torch.linspace(-1, 1, 21), model.parameters())
    return model


@pytest.fixture(scope="module")
def trained():
    model = SubspaceModel(network(), 5, seed=-(2**70))
    model(INPUTS).square().sum().backward()
    model.coordinates.data = quantise(-0.01 * model.coordinates.grad, 6)
    return model.eval()


def test_a_rebuilt_model_has_the_seed_the_coordinates_and_batch_norms_statistics(trained):
    start = network()
    rebuilt = unpack_model(pack_model(trained, 6), start).eval()
    assert torch.equal(rebuilt.merged()(INPUTS), trained(INPUTS))
    assert not torch.equal(rebuilt.model[1].running_mean, start[1].running_mean)


def test_another_network_is_refused(trained):
    with pytest.raises(ValueError, match="has 21 trainable numbers, and this network 15"):
        unpack_model(pack_model(trained, 6), nn.Linear(4, 3))
    with pytest.raises(ValueError, match=r"has the buffer 1\.num_batches_tracked"):
        unpack_model(pack_model(trained, 6), network(nn.LayerNorm))


def test_no_truncation_or_changed_byte_gives_another_model(trained):
    data, start = pack_model(trained, 6), network()
    for place in range(len(data)):
        with pytest.raises(ValueError, match="packed model"):
            unpack_model(data[:place], start)
        with pytest.raises(ValueError, match="packed"):
            unpack_model(data[:place] + bytes([data[place] ^ 1]) + data[place + 1 :], start)
