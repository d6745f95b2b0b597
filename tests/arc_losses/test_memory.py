"""The replica losses take memory in proportion to their logits."""

import pytest
import torch
from torch.utils._python_dispatch import TorchDispatchMode

from arc_losses import functional as F


class Largest(TorchDispatchMode):
    numbers = 0

    def __torch_dispatch__(self, function, types, args=(), kwargs=None):
        result = function(*args, **kwargs or {})
        if isinstance(result, torch.Tensor):
            self.numbers = max(self.numbers, result.numel())
        return result


@pytest.mark.parametrize("replicas", [1, 10])
@pytest.mark.parametrize("loss", [F.circular_replica_loss, F.dense_ordinal_replica_loss])
def test_no_tensor_is_larger_than_the_logits(loss, replicas):
    logits = torch.zeros(4, 3000, requires_grad=True)
    with Largest() as largest:
        loss(logits, torch.arange(4), replicas=replicas).backward()
    assert largest.numbers == logits.numel()


@pytest.mark.parametrize("colours", [2, 10, 37])
@pytest.mark.parametrize("rows", [F.circular_targets, F.ordinal_distances])
def test_a_position_has_the_same_row_alone_as_among_many(rows, colours):
    together = rows(torch.arange(colours), colours=colours, replicas=3)
    alone = [rows(colour, colours=colours, replicas=3) for colour in torch.arange(colours)]
    assert torch.equal(torch.stack(alone), together)
