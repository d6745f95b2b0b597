"""Class weights, as `cross_entropy` has them."""

import pytest
import torch
from torch.nn.functional import cross_entropy
from torch.testing import assert_close

import arc_losses
from arc_losses import functional as F


def batch(seed, classes=6, labels=3):
    random = torch.Generator().manual_seed(seed)
    logits = torch.randn(7, classes, 2, generator=random, dtype=torch.float64, requires_grad=True)
    target = torch.randint(labels, (7, 2), generator=random)
    target[0, 0] = -100
    return logits, target


def ones_for(loss):
    return torch.ones(3 if "replicas" in getattr(loss, "keywords", ()) else 6, dtype=torch.float64)


@pytest.mark.parametrize("reduction", ["mean", "sum", "none"])
@pytest.mark.parametrize(
    ("module", "options"),
    [
        (arc_losses.FocalLoss, {"gamma": 0.0}),
        (arc_losses.DualFocalLoss, {"gamma": 0.0}),
        (arc_losses.CircularReplicaLoss, {"replicas": 1, "spillover": 0.0, "entropy_weight": 0.0}),
    ],
)
def test_a_loss_that_reduces_to_cross_entropy_weighs_as_it_does(module, options, reduction):
    logits, target = batch(0, labels=6)
    weight = torch.tensor([0.01, 0.02, 0.0, 0.03, 0.001, 0.04], dtype=torch.float64)
    found = module(weight=weight, reduction=reduction, **options)(logits, target)
    expected = cross_entropy(logits, target, weight, reduction=reduction)
    assert_close(found, expected)
    assert_close(*(torch.autograd.grad(value.sum(), logits) for value in (found, expected)))


@pytest.mark.parametrize("seed", range(4))
def test_a_whole_weight_repeats_its_positions(loss, seed):
    logits, target = batch(seed)
    weight = ones_for(loss)
    weight[:3] = torch.tensor([3, 0, 2])
    rows, labels = logits.movedim(1, -1).flatten(0, 1)[1:], target.flatten()[1:]
    repeats = weight[labels].long()
    expected = loss(rows.repeat_interleave(repeats, 0), labels.repeat_interleave(repeats))
    assert_close(loss(logits, target, weight=weight), expected)


def test_no_weight_at_all_gives_zero(loss):
    logits, target = batch(0)
    value = loss(logits, target, weight=0 * ones_for(loss))
    assert value == 0
    assert not torch.autograd.grad(value, logits)[0].any()


def test_a_weight_for_each_replica_is_refused():
    with pytest.raises(ValueError, match=r"weight must have shape \(3,\).*not \(6,\)"):
        F.dense_ordinal_replica_loss(*batch(0), replicas=2, weight=torch.ones(6))


def test_a_module_holds_its_weight_as_a_buffer():
    logits, target = batch(0)
    weight = torch.arange(6.0)
    module = arc_losses.WrongTokenLoss(weight=weight).double()
    assert module.state_dict()["weight"].dtype == torch.float64
    assert module(logits, target, 0.5) == F.wrong_token_loss(logits, target, progress=0.5, weight=weight)
    ordinal = arc_losses.DenseOrdinalReplicaLoss(replicas=2, weight=weight[:3])
    assert ordinal(logits, target) == F.dense_ordinal_replica_loss(
        logits, target, replicas=2, weight=weight[:3]
    )
    assert not arc_losses.FocalLoss().state_dict()
