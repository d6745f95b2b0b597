"""Extreme logits, low precision, empty batches and bad input."""

import inspect
import math

import pytest
import torch
from torch.nn.functional import cross_entropy
from torch.testing import assert_close

from arc_losses import functional as F

DTYPES = [torch.float16, torch.bfloat16, torch.float32, torch.float64]
INF = math.inf


def run(loss, logits, target, dtype=torch.float32, **options):
    logits = torch.as_tensor(logits).to(dtype, copy=True).requires_grad_()
    value = loss(logits, torch.as_tensor(target), **options)
    return value, torch.autograd.grad(value.sum(), logits)[0]


def randn(*shape):
    return torch.randn(shape, generator=torch.Generator().manual_seed(0))


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("gamma", [0.0, 0.01, 0.5, 1.0, 2.0])
def test_saturated_logits_have_the_limiting_value_and_gradient(focal, gamma, dtype):
    value, gradient = run(focal, [[100, -100, -100]], [0], dtype, gamma=gamma)
    assert value == 0
    assert gradient.abs().max().item() < 1e-80

    value, gradient = run(focal, [[100, -100, -100]], [1], dtype, gamma=gamma)
    factor = value.item() / 200
    assert factor in (pytest.approx(1), pytest.approx(2**gamma))
    assert gradient[0].tolist() == pytest.approx([factor, -factor, 0], rel=1e-2)


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("gamma", [0.0, 0.01, 0.5, 2.0])
def test_everything_is_finite_as_the_true_probability_rounds_to_one(focal, gamma, dtype):
    margins = torch.linspace(-200, 200, 1601)
    logits = torch.stack([margins / 2, -margins / 2, -margins / 2], 1)
    value, gradient = run(focal, logits, [0] * len(logits), dtype, gamma=gamma)
    assert value.isfinite()
    assert gradient.isfinite().all()


@pytest.mark.parametrize("dtype", DTYPES[:2])
@pytest.mark.parametrize("scale", [1, 100])
def test_half_precision_gives_a_float32_loss_near_the_exact_one(loss, dtype, scale):
    # At a scale of 100 the sum of these losses is beyond float16.
    logits, target = (scale * randn(2000, 6)).clamp(-100, 100).to(dtype), torch.arange(2000) % 3
    value, gradient = run(loss, logits, target, dtype)
    exact, exact_gradient = run(loss, logits, target, torch.float64)
    assert value.dtype == torch.float32
    assert value.item() == pytest.approx(exact.item(), rel=1e-2)
    assert (gradient - exact_gradient).norm() < 0.05 * exact_gradient.norm()


@pytest.mark.parametrize("dtype", DTYPES[:2])
def test_autocast_computes_in_float32(loss, dtype):
    logits, target = randn(5, 6).to(dtype), torch.arange(5) % 3
    with torch.autocast("cpu", dtype=dtype):
        value, gradient = run(loss, logits, target, dtype)
    expected, expected_gradient = run(loss, logits, target)
    assert torch.equal(value, expected)
    assert torch.equal(gradient, expected_gradient.to(dtype))


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("gamma", [0.0, 0.5, 2.0])
def test_masked_classes_are_as_good_as_absent(focal, gamma, dtype):
    logits = torch.tensor([[-INF, 1, 2, -INF], [-INF, 1, 2, -INF], [-INF, 1, -INF, -INF], [-INF, 3, 0, -INF]])
    value, gradient = run(focal, logits, [1, 2, 1, -100], dtype, gamma=gamma)
    assert value.isfinite()
    assert_close((value, gradient[:, 1:3]), run(focal, logits[:, 1:3], [0, 1, 0, -100], dtype, gamma=gamma))
    assert not gradient[:, [0, 3]].any()


def test_a_masked_true_class_is_infinite_with_the_gradient_of_cross_entropy(focal):
    assert_close(run(focal, [[-INF, 1, 2]], [0]), run(cross_entropy, [[-INF, 1, 2]], [0]))


def test_circular_loss_allows_masked_classes_that_have_no_target_mass():
    options = {"replicas": 1, "spillover": 0.0}
    value, gradient = run(F.circular_replica_loss, [[1, 2, -INF]], [0], **options)
    assert_close((value, gradient[:, :2]), run(F.circular_replica_loss, [[1, 2]], [0], **options))


def test_a_nan_at_a_position_that_counts_is_not_hidden(loss):
    assert run(loss, [[0, 1, math.nan, 2]], [0])[0].isnan()


def test_one_class_costs_nothing(focal):
    value, gradient = run(focal, [[3.0]], [0], gamma=0.5)
    assert (value, gradient) == (0, 0)


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("shape", [(), (3,), (0,), (0, 2), (2, 0)])
def test_no_valid_position_gives_zero(loss, shape, dtype):
    value, gradient = run(loss, randn(*shape[:1], 4, *shape[1:]), torch.full(shape, -100), dtype)
    assert value == 0
    assert not gradient.any()


@pytest.mark.parametrize("ignored", [0, 2, 255])
@pytest.mark.parametrize("dtype", [torch.uint8, torch.int32, torch.int64])
def test_ignore_index_may_be_any_label(loss, ignored, dtype):
    target = torch.tensor([0, 1, 2, ignored])
    assert_close(
        run(loss, randn(4, 6), target.to(dtype), ignore_index=ignored),
        run(loss, randn(4, 6), target.masked_fill(target == ignored, -100)),
    )


def test_the_default_ignore_index_does_not_wrap_in_bytes():
    target = torch.tensor([156], dtype=torch.uint8)
    assert F.focal_loss(torch.zeros(1, 200), target, gamma=0.0).item() == pytest.approx(math.log(200))


@pytest.mark.parametrize("label", [-1, 6, 10**10])
def test_a_target_out_of_range_is_named(loss, label):
    with pytest.raises(ValueError, match=f"target {label} is outside"):
        loss(randn(2, 6), torch.tensor([0, label]))


def test_a_target_that_would_broadcast_is_refused(loss):
    with pytest.raises(ValueError, match=r"shape \(2, 3\), not \(2, 1\)"):
        loss(randn(2, 6, 3), torch.zeros(2, 1, dtype=torch.long))


@pytest.mark.parametrize("progress", [-0.25, 1.5, math.nan, 2, torch.tensor(1.25)])
def test_progress_out_of_range_is_named(progress):
    with pytest.raises(ValueError, match=rf"progress must be in \[0, 1\], not {progress}"):
        F.wrong_token_loss(randn(1, 4), torch.tensor([0]), progress=progress)


@pytest.mark.parametrize(
    ("function", "options", "message"),
    [
        (F.circular_replica_loss, {"replicas": 7}, "100 classes .* 7 replicas"),
        (F.circular_replica_loss, {"replicas": 100}, "100 classes .* 100 replicas"),
        (F.circular_replica_loss, {"replicas": 50}, r"target 3 is outside \[0, 1\]"),
        (F.circular_replica_loss, {"spillover": 1.5}, "spillover .* 1.5"),
        (F.circular_replica_loss, {"entropy_weight": -1.0}, "entropy_weight .* -1.0"),
        (F.dense_ordinal_replica_loss, {"replicas": 0}, "100 classes .* 0 replicas"),
        (F.focal_loss, {"gamma": -1.0}, "gamma .* -1.0"),
        (F.focal_loss, {"gamma": math.nan}, "gamma .* nan"),
        (F.focal_loss, {"reduction": "average"}, "reduction .* 'average'"),
        (F.dual_focal_loss, {"competitor": "below"}, "competitor .* 'below'"),
        (F.wrong_token_loss, {"progress": 0.5, "schedule": "flat"}, "schedule .* 'flat'"),
    ],
)
def test_a_bad_setting_is_named(function, options, message):
    # Unwrapped, as users call it: under pytest the annotations are checked first.
    with pytest.raises(ValueError, match=message):
        inspect.unwrap(function)(randn(1, 100), torch.tensor([3]), **options)


def test_soft_targets_are_refused():
    with pytest.raises(ValueError, match=r"integer labels, not torch\.float32"):
        inspect.unwrap(F.focal_loss)(randn(2, 4), torch.zeros(2))
