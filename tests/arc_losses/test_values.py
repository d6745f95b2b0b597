"""The losses against their formulas, their identities and finite differences."""

import math
from functools import partial
from unittest import mock

import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from torch.nn.functional import cross_entropy
from torch.testing import assert_close

import arc_losses
from arc_losses import functional as F
from arc_losses.functional import _competitor

seeded = settings(derandomize=True, deadline=None, max_examples=30, database=None)


@st.composite
def batches(draw, replicas=1):
    """Logits and targets of every rank from unbatched up. Whole-number logits are full of ties."""
    shape = draw(st.lists(st.integers(1, 4), max_size=4))
    labels = draw(st.integers(2, 6))
    generator = torch.Generator().manual_seed(draw(st.integers(0, 1000)))
    size = [*shape[:1], labels * replicas, *shape[1:]]
    logits = 2 * torch.randn(size, generator=generator, dtype=torch.float64)
    target = torch.randint(labels, shape, generator=generator)
    ignored = torch.rand(shape, generator=generator) < 0.25
    ignored.view(-1)[0] = False
    return (logits.round() if draw(st.booleans()) else logits), target.masked_fill(ignored, -100)


def positions(logits, target):
    """The probabilities and the label of each position that counts, as plain Python."""
    rows = logits.movedim(min(1, target.ndim), -1).reshape(target.numel(), -1)
    for row, label in zip(rows.tolist(), target.flatten().tolist(), strict=True):
        if label != -100:
            total = sum(map(math.exp, row))
            yield [math.exp(logit) / total for logit in row], label


def dual_focal(p, label, gamma, competitor="largest_other"):
    others = p[:label] + p[label + 1 :]
    if competitor == "largest_below":
        others = [other for other in others if other < p[label]]
    return (1 - p[label] + max(others, default=0)) ** gamma * -math.log(p[label])


def with_gradient(loss, logits, target, **options):
    logits = logits.clone().requires_grad_()
    value = loss(logits, target, **options)
    return value, torch.autograd.grad(value.sum(), logits)[0]


@seeded
@given(batches(), st.sampled_from([0.3, 1.0, 2.0]))
def test_focal_and_dual_focal_follow_their_formulas(batch, gamma):
    expected = sum((1 - p[t]) ** gamma * -math.log(p[t]) for p, t in positions(*batch))
    assert F.focal_loss(*batch, gamma=gamma, reduction="sum").item() == pytest.approx(expected, rel=1e-10)
    for rule in ("largest_other", "largest_below"):
        expected = sum(dual_focal(p, t, gamma, rule) for p, t in positions(*batch))
        found = F.dual_focal_loss(*batch, gamma=gamma, competitor=rule, reduction="sum")
        assert found.item() == pytest.approx(expected, rel=1e-10)


@seeded
@given(batches(), st.floats(0, 1), st.sampled_from([("one_cycle", 2), ("ramp", 1)]))
def test_wrong_token_follows_its_formula(batch, progress, schedule):
    name, turns = schedule
    alpha = 0.5 * (1 - math.cos(turns * math.pi * progress)) / 2
    every = [dual_focal(p, t, 2) for p, t in positions(*batch)]
    wrong = [dual_focal(p, t, 2) for p, t in positions(*batch) if p.index(max(p)) != t]
    expected = (1 - alpha) * sum(every) / len(every) + alpha * sum(wrong) / (len(wrong) + 1e-8)
    for given_as in (progress, torch.tensor(progress, dtype=torch.float64)):
        found = F.wrong_token_loss(*batch, progress=given_as, schedule=name)
        assert found.item() == pytest.approx(expected, rel=1e-10)


def test_a_large_vocabulary_is_searched_in_parts_to_the_same_effect():
    logits = torch.randn(7, 151_936, generator=torch.Generator().manual_seed(0), dtype=torch.float64)
    target = logits.topk(7).indices.diagonal()
    expected = [dual_focal(p, t, 2, "largest_below") for p, t in positions(logits, target)]
    found = F.dual_focal_loss(logits, target, competitor="largest_below", reduction="none")
    assert found.tolist() == pytest.approx(expected, rel=1e-10)


@pytest.mark.parametrize("rule", ["largest_other", "largest_below"])
@seeded
@given(batches(), st.integers(1, 20), st.integers(1, 7), st.booleans())
def test_any_division_into_parts_finds_the_same_competitor(rule, batch, elements, block, masked):
    logits, labels = batch[0].masked_fill((batch[0] < 0) & masked, -math.inf), batch[1].clamp(min=0)
    expected, exists = _competitor.find_competitor(logits, labels, rule)
    with mock.patch.multiple(_competitor, _CACHED_ELEMENTS=elements, _BLOCK=block):
        rival, found = _competitor.find_competitor(logits, labels, rule)
    assert torch.equal(found, exists)
    assert torch.equal(rival[exists], expected[exists])


@seeded
@given(batches(replicas=3))
def test_replica_losses_are_built_on_their_targets(batch):
    logits, target = batch
    dim = min(1, target.ndim)
    blocks = {"colours": logits.shape[dim] // 3, "replicas": 3, "dtype": torch.float64}
    p, valid = logits.softmax(dim), target != -100

    soft = F.circular_targets(target, spillover=0.2, **blocks)
    assert_close(soft.sum(dim), valid.double())
    expected = cross_entropy(logits, soft, reduction="none") - 0.1 * torch.special.entr(p).sum(dim) * valid
    assert_close(
        F.circular_replica_loss(*batch, replicas=3, spillover=0.2, entropy_weight=0.1, reduction="none"),
        expected,
    )
    assert_close(
        F.dense_ordinal_replica_loss(*batch, replicas=3, reduction="none"),
        (p * F.ordinal_distances(target, **blocks)).sum(dim),
    )
    assert torch.equal(F.decode_colours(soft.log(), replicas=3)[valid], target[valid])


@pytest.mark.parametrize(
    "loss",
    [
        partial(F.focal_loss, gamma=0.0),
        partial(F.dual_focal_loss, gamma=0.0),
        partial(F.dual_focal_loss, gamma=0.0, competitor="largest_below"),
        partial(F.circular_replica_loss, replicas=1, spillover=0.0, entropy_weight=0.0),
    ],
)
@seeded
@given(batches(), st.sampled_from(["mean", "sum", "none"]))
def test_special_cases_are_cross_entropy(loss, batch, reduction):
    assert_close(
        with_gradient(loss, *batch, reduction=reduction),
        with_gradient(cross_entropy, *batch, reduction=reduction),
    )


@seeded
@given(batches(replicas=2), st.sampled_from([0.0, 1e30, math.inf, -math.inf, math.nan]))
def test_ignored_positions_change_nothing_whatever_they_hold(loss, batch, filler):
    logits, target = batch
    dim, valid = min(1, target.ndim), target != -100
    value, gradient = with_gradient(loss, logits.masked_fill(~valid.unsqueeze(dim), filler), target)
    gradient = gradient.movedim(dim, -1)
    assert_close((value, gradient[valid]), with_gradient(loss, logits.movedim(dim, -1)[valid], target[valid]))
    assert not gradient[~valid].any()


def test_gradients_match_finite_differences_to_second_order(loss):
    logits = torch.randn(2, 6, 2, generator=torch.Generator().manual_seed(0), dtype=torch.float64)
    target = torch.tensor([[0, 2], [-100, 1]])
    assert torch.autograd.gradcheck(loss, (logits.requires_grad_(), target))
    assert torch.autograd.gradgradcheck(loss, (logits, target))


@pytest.mark.parametrize(
    ("module", "function", "options", "call"),
    [
        (arc_losses.FocalLoss, F.focal_loss, {"gamma": 0.5, "reduction": "none"}, {}),
        (
            arc_losses.DualFocalLoss,
            F.dual_focal_loss,
            {"gamma": 0.5, "competitor": "largest_below", "reduction": "sum"},
            {},
        ),
        (
            arc_losses.WrongTokenLoss,
            F.wrong_token_loss,
            {"gamma": 0.5, "schedule": "ramp"},
            {"progress": 0.3},
        ),
        (
            arc_losses.CircularReplicaLoss,
            F.circular_replica_loss,
            {"replicas": 5, "spillover": 0.2, "entropy_weight": 0.3, "reduction": "sum"},
            {},
        ),
        (
            arc_losses.DenseOrdinalReplicaLoss,
            F.dense_ordinal_replica_loss,
            {"replicas": 5, "reduction": "none"},
            {},
        ),
    ],
)
def test_modules_share_their_functions_defaults_and_pass_every_setting(module, function, options, call):
    batch = torch.randn(8, 100, generator=torch.Generator().manual_seed(0)), torch.arange(8)
    for chosen in ({}, {"ignore_index": 3, **options}):
        assert torch.equal(module(**chosen)(*batch, **call), function(*batch, **chosen, **call))
