"""Variants of the network and of its training, on both back ends."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import settings as hypothesis_settings
from hypothesis import strategies as st
from lightning.pytorch import Callback

from arc_tasks import Example, Task
from compressarc import Model, Settings, Training, parameter_count
from compressarc.architecture import LAYER_STEPS
from compressarc.fused.plan import Plan

STEPS = """
import torch
from compressarc import layer_step

@layer_step(lambda s, k: {"in": (k, 5), "out": (5, k), "bias": (k,), "unused": (2, 2)})
def tanh(x, weights, canvas):
    return {s: x[s] + (x[s] @ w["in"]).tanh() @ w["out"] + w["bias"] for s, w in weights.items()}

@layer_step(lambda s, k: {} if s in ("ehw", "echw", "eh") else None)
def across(x, weights, canvas):
    x["ec"] = x["ec"] + canvas.with_axes(x["ecd"], "ecd")[:, :, 3, :1].flatten(0, 1)
    colours = canvas.with_axes(x["ec"], "ec")[:, :, None, None]
    return {"echw": (canvas.with_axes(x["echw"], "echw") * colours.sigmoid()).flatten(0, -2), "ehw": x["ehw"]}

@layer_step(lambda s, k: {} if s in ("eh", "ehw") else None)
def swap(x, weights, canvas):
    return {"eh": x["ew"], "ew": x["eh"], "ehw": torch.ones_like(x["ehw"]).cumsum(0)}

@layer_step(lambda s, k: None)
def idle(x, weights, canvas):
    return {}

@layer_step(lambda s, k: {})
def shrink(x, weights, canvas):
    return {"ec": x["ec"][:1]}
"""
SQUARE = Task(
    "square",
    (Example(((1, 0, 2), (0, 2, 2), (1, 0, 0)), ((2, 0, 1), (0, 1, 1), (2, 0, 0))),) * 2,
    (((1, 1, 0),) * 3,),
)


@pytest.fixture(scope="module")
def named(tmp_path_factory):
    (path := tmp_path_factory.mktemp("steps") / "steps.py").write_text(STEPS)
    return lambda steps: tuple(
        step if step in (*LAYER_STEPS, "published") else f"{path}:{step}" for step in steps
    )


def assert_back_ends_agree(task, settings):
    fused, plain = (Model(task, settings, backend=backend) for backend in ("fused", "torch"))
    theta = fused.initial_parameters(seed=0)
    noise, exact = fused.noise(theta, seed=0, step=0), theta.double().requires_grad_()
    expected = plain(exact, noise, 50).reconstruction
    [wanted] = torch.autograd.grad(expected, exact)
    with torch.inference_mode():
        frozen = fused(theta, noise, 50).reconstruction
    found = fused(theta.requires_grad_(), noise, 50).reconstruction
    first, again = (torch.autograd.grad(found, theta, retain_graph=True)[0] for _ in range(2))
    assert found.item() == frozen.item() == pytest.approx(expected.item(), rel=1e-4)
    assert torch.equal(first, again)
    assert (first - wanted).norm() < 5e-3 * wanted.norm()


@hypothesis_settings(derandomize=True, max_examples=25, deadline=None)
@given(
    layers=st.integers(1, 2),
    # cummax is left out, as its float32 gradient is ill-conditioned at most points.
    steps=st.lists(
        st.sampled_from([*sorted({*LAYER_STEPS} - {"cummax"}), "tanh", "across", "swap"]),
        min_size=1,
        max_size=5,
    ),
)
def test_the_back_ends_agree_on_any_steps_in_any_order(named, layers, steps):
    assert_back_ends_agree(SQUARE, Settings(layers=layers, layer_steps=named(steps)))


def test_the_back_ends_agree_on_a_step_that_reads_nothing(named):
    assert_back_ends_agree(SQUARE, Settings(layers=1, layer_steps=named(["share_up", "idle"])))


def test_a_result_of_the_wrong_shape_is_refused(task, named):
    with pytest.raises(ValueError, match="shrink turned ec from"):
        Training(task, Settings(layer_steps=named(["shrink"]))).advance(1)


def test_a_kernel_refuses_shapes_that_it_was_not_built_for(task):
    plan = Plan(Model(task).puzzle)
    with pytest.raises(ValueError, match="built for the shape"):
        plan.kernel("layer0.nonlinear", plan.tape(), {"ec": torch.zeros(3, 3, 32)}, {}, {})
    plan.layout.shapes["layer0.nonlinear.c.in"] = (16, 32)
    with pytest.raises(ValueError, match=r"built for the shape \(16, 16\) in c, not \(16, 32\)"):
        plan.kernel("layer0.nonlinear", plan.tape(), {}, {}, {})


def test_each_further_layer_adds_the_same_parameters(task):
    counts = [parameter_count(task, Settings(layers=layers)) for layers in (3, 4, 5)]
    assert counts[1] == parameter_count(task)
    assert counts[2] - counts[1] == counts[1] - counts[0] > 0


def test_loss_weights_capacity_and_the_early_vote(task):
    plain, changed = (
        Training(task),
        Training(task, Settings(kl_weight=0.0, reconstruction_weight=2.0, early_steps=0)),
    )
    small = Training(task, Settings(initial_capacity=-0.5))
    first = changed.module().loss.item()
    for run in (plain, changed, small):
        run.advance(1)
    assert first == changed.history.loss[0] == 2 * plain.history.reconstruction[0]
    assert changed.history.scores[0] == pytest.approx(plain.history.scores[0] + 10)
    assert small.history.kl[0] < plain.history.kl[0] / 50


@pytest.mark.parametrize("optimizer", ["adam", "es"])
def test_a_schedule_scales_each_update_and_ends_at_zero(task, optimizer):
    settings = Settings(layers=1, optimizer=optimizer, population=2, warmup_steps=4)
    run = Training(task, replace(settings, schedule="cosine", schedule_steps=3))
    thetas = [run.theta]
    for steps in (1, 3, 6):
        run.advance(steps)
        thetas.append(run.theta)
    assert (thetas[1] - thetas[0]).abs().max() == pytest.approx(0.01 / 4, rel=1e-3)
    assert not torch.equal(thetas[1], thetas[2])
    assert torch.equal(thetas[2], thetas[3])


@pytest.mark.parametrize("optimizer", ["adam", "muon", "torch.optim:RMSprop", "torch.optim:NAdam"])
def test_a_variant_resumes_exactly_with_or_without_callbacks(task, named, optimizer):
    settings = Settings(
        layers=1,
        layer_steps=named(["published", "tanh"]),
        optimizer=optimizer,
        schedule="linear",
        kl_weight=2.0,
    )
    unbroken, first, second = (Training(task, settings) for _ in range(3))
    unbroken.advance(5)
    first.advance(2)
    second.load_state_dict(first.state_dict())
    second.advance(5, callbacks=[Callback()])
    torch.testing.assert_close(second.state_dict(), unbroken.state_dict(), rtol=0, atol=0)
    np.testing.assert_array_equal(second.history.loss, unbroken.history.loss)
    assert type(second.optimizer).__name__.lower() == optimizer.rpartition(":")[2].lower()
