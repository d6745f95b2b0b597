"""Each kernel by itself against the torch back end in float64: values and gradients, on every vector path."""

import gc
import time
from pathlib import Path

import pytest
import torch

import arc_tasks
from compressarc import Heads, Model
from compressarc.architecture import LAYER_STEPS, TENSORS, channels
from compressarc.fused.library import Pass
from compressarc.fused.network import UNDONE
from compressarc.fused.plan import Plan
from compressarc.layers import LAYER
from compressarc.multitensor import channels_first, norm

THREADS = Path("/proc/self/task")


class Case:
    """Random float32 parameters and features for a task, and the float64 network that judges the kernels."""

    def __init__(self, task, paths):
        self.random = torch.Generator().manual_seed(0)
        self.paths, self.model = paths, Model(task, backend="torch")
        self.theta = self.model.initial_parameters(seed=1)
        self.views = self.model.views(self.theta)
        for name, view in self.views.items():
            if name.endswith((".offset", ".capacity")):
                view += 0.3 * self.normal(view.shape) - 0.3
        self.noise = self.model.noise(self.theta, seed=0, step=0)
        shapes = self.model.layout.latents
        self.x = {s: self.normal((*shapes[s][:-1], channels(s))) + 0.5 for s in TENSORS}
        self.network = self.model.network(self.theta.double())

    def normal(self, shape):
        return torch.randn(shape, generator=self.random)

    def leaves(self, dtype=torch.float64):
        """The flat vector, its views and the features, ready for gradients."""
        theta = self.theta.to(dtype, copy=True).requires_grad_()
        return (
            theta,
            self.model.views(theta),
            {s: x.to(dtype, copy=True).requires_grad_() for s, x in self.x.items()},
        )

    def shared(self, d_theta):
        return Pass(self.theta.data_ptr(), self.noise.data_ptr(), d_theta=d_theta.data_ptr(), training=True)

    def plans(self):
        return [Plan(self.model.puzzle, path) for path in self.paths]

    def by_torch(self, function, upstream, dtype):
        """What a step writes, and the gradients of its inputs and parameters, all by name."""
        theta, views, x = self.leaves(dtype)
        updated = function({s: channels_first(x[s]) for s in x}, views, self.model.network(theta))
        out = {s: self.network.canvas.channels_last(tensor, s) for s, tensor in updated.items()}
        total = sum((tensor * upstream[s]).sum() for s, tensor in (x | out).items())
        d_theta, *dx = torch.autograd.grad(total, [theta, *x.values()], materialize_grads=True)
        return out, self.gradients(d_theta, dx)

    def gradients(self, d_theta, dx=()):
        touched = {name: d for name, d in self.model.views(d_theta).items() if d.any()}
        return touched | {f"gradient of {s}": d for s, d in zip(TENSORS, dx, strict=False)}

    def check_step(self, stage, function, tolerance=1e-4):
        upstream = {s: self.normal(tensor.shape) for s, tensor in self.x.items()}
        expected, gradients = self.by_torch(function, upstream, torch.float64)
        # Over one or two positions, the gradient of a norm is all cancellation, in any float32 program.
        few = min(x[..., 0].numel() for x in self.x.values()) <= 2
        rounded = self.by_torch(function, upstream, torch.float32)[1] if few else {}
        unavoidable = {name: error(rounded[name], gradients.get(name, 0)) for name in rounded}

        for plan in self.plans():
            out = {s: plan.buffer(s).fill_(torch.nan) for s in expected}
            g, d_theta = held(plan, upstream), torch.zeros_like(self.theta)
            kernel = plan.kernel(stage, plan.tape(), held(plan, self.x), out, g)
            kernel.run("forward", self.shared(d_theta))
            kernel.run("backward", self.shared(d_theta))
            assert_close(out, expected, tolerance / 10)
            assert_close(self.gradients(d_theta, g.values()), gradients, tolerance, unavoidable)

            # Without training, a kernel works in place and must give the very same numbers.
            in_place = held(plan, self.x)
            kernel = plan.kernel(stage, plan.tape(), in_place, {s: in_place[s] for s in out}, {})
            kernel.run("forward", Pass(self.theta.data_ptr()))
            assert all(torch.equal(in_place[s], out[s]) for s in out)

            if kernel.step in UNDONE:
                state = held(plan, self.x)
                g, d_theta = held(plan, upstream), torch.zeros_like(self.theta)
                kernel = plan.kernel(stage, plan.tape(), state, {s: state[s] for s in out}, g)
                kernel.run("forward", self.shared(d_theta))
                kernel.run("backward", self.shared(d_theta))
                assert_close(state, self.x, 1e-6)
                assert_close(self.gradients(d_theta, g.values()), gradients, tolerance, unavoidable)

    def check_layer_step(self, stage, **options):
        def function(x, views, network):
            return LAYER[stage.partition(".")[2]](x, network.weights(views, stage), network.canvas)

        self.check_step(stage, function, **options)


def held(plan, tensors):
    return {s: plan.buffer(s).copy_(tensor) for s, tensor in tensors.items()}


def error(actual, expected):
    expected = torch.as_tensor(expected, dtype=torch.float64).detach()
    return ((actual - expected).norm() / expected.norm().clamp(min=1)).item()


def assert_close(actual, expected, tolerance, unavoidable=None):
    """Tensors by name. One that is missing on either side counts as zero."""
    for name in actual.keys() | expected.keys():
        bound = tolerance + 10 * (unavoidable or {}).get(name, 0)
        assert error(actual.get(name, 0), expected.get(name, 0)) <= bound, name


@pytest.fixture
def case(any_task, paths):
    return Case(any_task, paths)


@pytest.mark.parametrize("step", [step for step in LAYER_STEPS if step != "cummax"])
def test_a_step_of_a_layer(case, step):
    case.check_layer_step(f"layer0.{step}")


@pytest.mark.parametrize("step", ["share_up", "share_down"])
def test_sharing_in_the_last_layer_which_skips_what_nothing_reads(case, step):
    case.check_layer_step(f"layer3.{step}")


def test_cummax_on_lines_with_a_clear_spread(case):
    for s in ("edhw", "ecdhw"):
        x, matrix = case.x[s], case.views[f"layer0.cummax.{s}.in"]
        cells = x.shape[-3] * x.shape[-2]
        ranks = case.normal((*x.shape[:-3], cells, 4)).argsort(-2).view(*x.shape[:-1], 4)
        x += ((ranks + 0.25) * 4 / cells - 2 - x @ matrix) @ matrix.pinverse()
    # On a line of one cell, float32 leaves the margin of 1e-3 with three or four digits.
    thin = min(case.model.puzzle.extent.max(axis=1).ravel()) == 1
    case.check_layer_step("layer0.cummax", tolerance=2e-3 if thin else 2e-4)


@pytest.mark.parametrize("spread", [12, 300])
def test_softmax_on_values_far_apart(case, spread):
    """At 12 one shift still serves most tensors; at 300 each subset needs its own."""
    for name, view in case.views.items():
        if name.startswith("layer0.softmax") and name.endswith(".in"):
            view *= spread
    # A value is itself only known to `spread` units in the last place.
    case.check_layer_step("layer0.softmax", tolerance=1e-5 * spread)


def test_nonlinear_far_beyond_the_range_of_exp(case):
    case.x = {s: 200 * x for s, x in case.x.items()}
    case.check_layer_step("layer0.nonlinear")


@pytest.mark.parametrize("offset", [0, 100])
def test_norm(case, offset):
    for s, x in case.x.items():
        ranks = x.flatten(0, -2).argsort(0).view(x.shape)  # a clear spread, even over two positions
        case.x[s] = offset + x / 10 + 4 * ranks / x[..., 0].numel()
    case.check_step(
        "layer0.end.norm", lambda x, *_: {s: norm(x[s]) for s in x}, 1e-4 if offset == 0 else 1e-3
    )


def test_latents(case):
    theta, views, _ = case.leaves()
    x, kl = case.network.latents(views, case.noise.double())
    g, d_kl = {s: case.normal(case.x[s].shape) for s in x}, case.normal(kl.shape)
    total = sum((case.network.canvas.channels_last(x[s], s) * g[s]).sum() for s in x) + (kl * d_kl).sum()
    [expected] = torch.autograd.grad(total, theta)

    for plan in case.plans():
        out, found_kl, d_theta = held(plan, case.x), torch.empty(len(kl)), torch.zeros_like(case.theta)
        shared = case.shared(d_theta)
        shared.kl, shared.d_kl = found_kl.data_ptr(), d_kl.data_ptr()
        kernel = plan.kernel("decode", plan.tape(), out, out, held(plan, g))
        kernel.run("forward", shared)
        kernel.run("backward", shared)
        torch.testing.assert_close(found_kl.double(), kl, rtol=1e-5, atol=0)
        assert_close(out, {s: case.network.canvas.channels_last(x[s], s) for s in x}, 1e-5)
        assert_close(case.gradients(d_theta), case.gradients(expected), 5e-4)


def test_heads(case):
    theta, views, x = case.leaves()
    heads = case.network.heads(views, {s: channels_first(x[s]) for s in x})
    upstream = [case.normal(head.shape) for head in heads]
    total = sum((head * d).sum() for head, d in zip(heads, upstream, strict=True))
    expected, *dx = torch.autograd.grad(total, [theta, *x.values()], materialize_grads=True)

    for plan in case.plans():
        found, d_theta = [torch.full(head.shape, torch.nan) for head in heads], torch.zeros_like(case.theta)
        g = {s: plan.buffer(s).fill_(torch.nan) for s in TENSORS}
        shared = case.shared(d_theta)
        shared.heads[:], shared.d_heads[:] = (
            [t.data_ptr() for t in tensors] for tensors in (found, upstream)
        )
        kernel = plan.kernel("heads", plan.tape(), held(plan, case.x), {}, g)
        kernel.run("forward", shared)
        kernel.run("backward", shared)
        for actual, wanted in zip([*found, *g.values()], [*heads, *dx], strict=True):
            torch.testing.assert_close(actual.double(), wanted, rtol=1e-5, atol=1e-5)
        assert_close(case.gradients(d_theta), case.gradients(expected), 1e-5)


@pytest.mark.parametrize("step", [0, 37, 150])
def test_reconstruction(case, step):
    _, views, x = case.leaves()
    real = case.network.heads(views, {s: channels_first(3 * x[s]) for s in x})
    heads = [head.detach().float().contiguous() for head in real]
    leaves = [head.double().requires_grad_() for head in heads]
    expected = case.network.reconstruction(Heads(*leaves), torch.tensor(step).double())
    gradients = torch.autograd.grad(2.5 * expected, leaves)

    for plan in case.plans():
        found, scale, d_heads = torch.empty(()), torch.tensor(2.5), [torch.zeros_like(head) for head in heads]
        shared = Pass(
            reconstruction=found.data_ptr(), d_reconstruction=scale.data_ptr(), step=step, training=True
        )
        shared.heads[:], shared.d_heads[:] = ([t.data_ptr() for t in tensors] for tensors in (heads, d_heads))
        kernel = plan.kernel("reconstruction", plan.tape(), {}, {}, {})
        kernel.run("forward", shared)
        kernel.run("backward", shared)
        assert error(found, expected) <= 1e-6
        assert_close(Heads(*d_heads)._asdict(), Heads(*gradients)._asdict(), 1e-4)


@pytest.mark.parametrize("threads", [2, 3, 64])
def test_no_number_depends_on_the_threads(any_task, threads):
    def both_ways(count):
        model.threads = count
        output = model(theta, noise, 0)
        with torch.no_grad():
            alone = model(theta, noise, 0)
        return output.kl, *output.heads, *alone.heads, *torch.autograd.grad(output.loss, theta)

    model = Model(any_task, backend="fused")
    theta = model.initial_parameters(seed=0).requires_grad_()
    noise = model.noise(theta, seed=0, step=0)
    assert all(map(torch.equal, both_ways(1), both_ways(threads)))


@pytest.mark.skipif(not THREADS.is_dir(), reason="counts the threads in /proc")
def test_helpers_start_for_a_large_task_and_end_with_its_model():
    model = Model(arc_tasks.load("0962bcdd"), backend="fused")
    theta, model.threads = model.initial_parameters(seed=0), 3
    noise = model.noise(theta, seed=0, step=0)
    before = set(THREADS.iterdir())
    model(theta, noise, 0)
    helpers = set(THREADS.iterdir()) - before
    assert len(helpers) >= 2
    del model
    gc.collect()
    for _ in range(1000):
        if len(helpers - set(THREADS.iterdir())) >= 2:
            return
        time.sleep(0.01)
    pytest.fail("the helpers outlived their plan")


def test_a_kernel_refuses_a_tensor_in_another_order(task):
    plan = Plan(Model(task).puzzle)
    with pytest.raises(ValueError, match="needs ecdhw in a buffer of its plan"):
        plan.kernel("layer0.nonlinear", plan.tape(), {"ecdhw": plan.buffer("ecdhw").contiguous()}, {}, {})
