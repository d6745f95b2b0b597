import copy
import math
from contextlib import nullcontext

import pytest
import torch
from torch.utils._python_dispatch import TorchDispatchMode

import arc_tasks
from compressarc import DECODER_SIZE, Model, Output, Settings, choose_backend, parameter_count
from compressarc.builds import has_triton
from compressarc.directions import orbits
from compressarc.fused import FusedNetwork
from compressarc.graphs import capturable, graphed
from compressarc.layout import DECODER
from compressarc.scans import RepeatableCummax


def start(task, backend="auto", layers=2):
    model = Model(task, Settings(layers=layers), backend=backend)
    theta = model.initial_parameters(seed=0)
    return model, theta.requires_grad_(), model.noise(theta, seed=0, step=0)


def gradient(scalar, theta):
    return torch.autograd.grad(scalar, theta)[0]


def test_the_back_ends_agree_on_the_whole_model(any_task, paths):
    model, theta, noise = start(any_task, "torch")
    with torch.no_grad():
        model.views(theta)["head.bias"].mul_(0.01)  # or it would drown the differences between logits
        expected = model(theta.double(), noise, 50)
        for path in paths:
            found = FusedNetwork(model.puzzle, path, model.layout.architecture)(theta, noise, 50)
            torch.testing.assert_close(found.loss.double(), expected.loss, rtol=2e-5, atol=0)
            for actual, wanted in zip(found.heads, expected.heads, strict=True):
                assert (actual - wanted).norm() <= 1e-3 * wanted.norm()


def test_the_gradient_matches_finite_differences(task):
    model, theta, noise = start(task, "torch")
    theta = theta.detach().double().requires_grad_()
    direction = torch.randn(len(theta), generator=torch.Generator().manual_seed(0), dtype=torch.float64)
    with torch.no_grad():
        ahead, behind = (model(theta + h * direction, noise, 50).loss for h in (1e-9, -1e-9))
    slope = gradient(model(theta, noise, 50).loss, theta) @ direction
    assert slope.item() == pytest.approx((ahead - behind).item() / 2e-9, rel=1e-4)


def test_a_pass_without_gradients_gives_the_same_numbers_and_no_tape(task):
    model, theta, noise = start(task, "fused")
    with torch.no_grad():
        frozen = model(theta, noise, 3)
    assert "_training" not in vars(model.network(theta))
    trained = model(theta, noise, 3)
    assert torch.equal(frozen.loss, trained.loss)
    assert all(map(torch.equal, frozen.heads, trained.heads))


def test_passes_of_the_fused_back_end_may_interleave(task):
    model, theta, noise = start(task, "fused")
    alone = gradient(model(theta, noise, 0).loss, theta)
    first, second = model(theta, noise, 0), model(theta, -noise, 0)
    model(theta.detach(), 2 * noise, 0)
    assert not torch.equal(gradient(second.loss, theta), alone)
    assert torch.equal(gradient(first.loss, theta), alone)


def test_any_function_of_the_output_is_differentiable(task):
    def own_loss(output: Output):
        return output.heads.logits.square().mean() + output.heads.row_scores.sum() + output.kl[3] * 1e-3

    found, expected = (
        gradient(own_loss(model(theta.to(dtype), noise, 0)), theta)
        for (model, theta, noise), dtype in ((start(task), torch.float32), (start(task), torch.float64))
    )
    assert (found - expected).norm() < 5e-3 * expected.norm()


@pytest.mark.parametrize("backend", ["torch", "fused"])
@pytest.mark.parametrize("name", ["latent.ehw.mean", "layer0.softmax.ec.in", "layer0.cummax.edhw.in"])
def test_a_nan_reaches_the_loss(task, backend, name):
    model, theta, noise = start(task, backend)
    model.views(theta.detach())[name].view(-1)[0] = math.nan
    assert model(theta.detach(), noise, 0).loss.isnan()


def test_a_copy_has_its_own_memory(task):
    model, theta, noise = start(task)
    loss = model(theta, noise, 0).loss
    twin = copy.deepcopy(model)
    del model
    assert twin(theta, noise, 0).loss == loss


def test_wrong_sizes_never_reach_the_kernels(task):
    model, theta, noise = start(task)
    with pytest.raises(ValueError, match=f"takes {len(theta)} parameters"):
        model(theta[:-1], noise, 0)


def test_auto_takes_the_fastest_back_end_that_fits(monkeypatch, tmp_path):
    monkeypatch.setenv("TRITON_INTERPRET", "0")
    monkeypatch.setattr("compressarc.builds.has_triton", lambda: True)
    assert (choose_backend(), choose_backend("auto", "cuda:1")) == ("fused", "triton")
    assert choose_backend(float32=False) == choose_backend("auto", "cuda", float32=False) == "torch"
    (path := tmp_path / "own.py").write_text(
        "from compressarc import layer_step\nstep = layer_step(max)(max)"
    )
    own = Settings(layer_steps=(f"{path}:step",))
    assert (choose_backend("auto", "cpu", own), choose_backend("auto", "cuda", own)) == ("fused", "torch")
    with pytest.raises(ValueError, match=r"has no kernel for .*own.py:step"):
        choose_backend("triton", "cuda", own)
    monkeypatch.setattr("compressarc.builds.has_triton", lambda: False)
    assert choose_backend("auto", "cuda") == "torch"
    with pytest.raises(ValueError, match="float32 on a CPU"):
        choose_backend("fused", device="cuda")


def test_a_folder_without_kernels_is_named_once_by_auto_and_refused_by_fused(monkeypatch, tmp_path, caplog):
    monkeypatch.setenv("ARCLAB_KERNELS", str(tmp_path))
    assert choose_backend() == choose_backend() == "torch"
    [warning] = caplog.messages
    assert warning.startswith(f"ARCLAB_KERNELS is {str(tmp_path)!r}")
    with pytest.raises(ValueError, match="ARCLAB_KERNELS is"):
        choose_backend("fused")


def test_an_install_without_kernels_asks_for_a_compiler(monkeypatch):
    monkeypatch.delenv("ARCLAB_KERNELS", raising=False)
    monkeypatch.setattr("compressarc.builds.kernel_file", lambda path: None)
    with pytest.raises(ValueError, match="install GCC or Clang"):
        choose_backend("fused")


def test_initial_values(task):
    model = Model(task)
    views = model.views(model.initial_parameters(seed=0))
    scaled = {
        kind: torch.cat([
            views[name].flatten() * DECODER[name.replace("bias", "weight")][-2] ** 0.5
            for name in DECODER
            if name.endswith(kind)
        ])
        for kind in (".in", ".out", ".weight", ".bias")
    }  # fmt: skip
    for values in scaled.values():
        assert values.std() == pytest.approx(1, abs=4 / len(values) ** 0.5)
    assert torch.equal(*views["head.weight"].T)
    assert not torch.equal(*views["size_head.weight"].T)
    assert views["latent.ecdhw.mean"].std() == pytest.approx(0.01, rel=0.05)
    assert not any(view.any() for name, view in views.items() if name.endswith(("offset", "capacity")))


def test_tasks_can_share_a_decoder_and_nothing_else(task):
    other = Model(arc_tasks.load("0d3d703e")).initial_parameters(seed=2, decoder_seed=7)
    own, reseeded = (Model(task).initial_parameters(seed=seed, decoder_seed=7) for seed in (1, 2))
    assert torch.equal(own[:DECODER_SIZE], other[:DECODER_SIZE])
    assert not torch.equal(own[DECODER_SIZE:], reseeded[DECODER_SIZE:])


@pytest.mark.parametrize(("name", "count"), [("06df4c85", 1_546_268), ("05269061", 187_124)])
def test_published_parameter_counts(name, count):
    assert parameter_count(arc_tasks.load(name)) == count


@pytest.mark.parametrize(("axes", "count"), [("d", 10), ("edhw", 10), ("edh", 18), ("edw", 18)])
def test_direction_tables_keep_both_flips(axes, count):
    """The kernel's block-diagonal form rests on this."""
    table = torch.tensor(orbits(axes))
    assert table.unique().tolist() == list(range(count))
    for flipped in (-torch.arange(8) % 8, (4 - torch.arange(8)) % 8):
        assert torch.equal(table[flipped][:, flipped], table)


class Operations(TorchDispatchMode):
    def __init__(self):
        super().__init__()
        self.seen = []

    def __torch_dispatch__(self, operation, types, args=(), kwargs=None):
        inputs = [arg for arg in args if isinstance(arg, torch.Tensor)]
        self.seen.append((str(operation), [(x.device.type, x.shape) for x in inputs]))
        return operation(*args, **(kwargs or {}))


def test_a_step_can_be_captured_in_a_cuda_graph(task):
    """Tensors on the meta device have no values, so nothing can be read back or shaped by them."""
    model, theta, noise = start(task, layers=1)
    theta, noise = theta.detach().to("meta").requires_grad_(), noise.to("meta")
    step, function = theta.new_zeros(()), capturable(model.network(theta))
    with Operations() as operations:
        gradient(sum(output.sum() for output in function(theta, noise, step)), theta)
    assert len(operations.seen) > 1000
    copied_from_host = [name for name, inputs in operations.seen if any(kind != "meta" for kind, _ in inputs)]
    assert not copied_from_host
    assert not [name for name, _ in operations.seen if "lift_fresh" in name]


def test_the_captured_function_anneals_by_its_step_tensor(task):
    model, theta, noise = start(task, "torch", layers=1)
    with torch.no_grad():
        found = [capturable(model.network(theta))(theta, noise, torch.tensor(float(k)))[1] for k in (0, 50)]
        assert found == [model(theta, noise, k).reconstruction for k in (0, 50)]
    assert found[0] != found[1]


def test_a_graphed_pass_is_the_plain_one_even_after_another_pass(task, monkeypatch):
    """Here a replay runs the work again, so all but the capture itself is as on a GPU."""
    monkeypatch.setattr("compressarc.graphs.captured", lambda work, device: work)
    monkeypatch.setattr("compressarc.graphs._own_cublas_workspaces", nullcontext)
    monkeypatch.setattr("torch.cuda.Stream", lambda device: None)
    model, theta, noise = start(task, "torch", layers=1)
    step = graphed(model.network(theta), theta)
    found, _, expected = step(theta, noise, 50), step(2 * theta, -noise, 0), model(theta, noise, 50)
    torch.testing.assert_close(tuple(found), tuple(expected), rtol=0, atol=0)
    ours, plain = (gradient(each.loss + each.heads.logits.sum(), theta) for each in (found, expected))
    torch.testing.assert_close(ours, plain)


def test_the_repeatable_cummax_is_torch_s():
    random = torch.Generator().manual_seed(0)
    y = torch.randint(4, (3, 5, 9), generator=random).double().requires_grad_()
    ours, plain, upstream = (
        RepeatableCummax.apply(y),
        y.cummax(-1).values,
        torch.randn(y.shape, generator=random),
    )
    assert torch.equal(ours, plain)
    torch.testing.assert_close(*(gradient((each * upstream).sum(), y) for each in (ours, plain)))


def test_the_triton_back_end_is_refused_where_it_cannot_run(monkeypatch):
    monkeypatch.setenv("TRITON_INTERPRET", "0")
    with pytest.raises(ValueError, match="runs on a GPU, not on cpu"):
        choose_backend("triton")
    monkeypatch.setattr("compressarc.builds.has_triton", lambda: True)
    assert choose_backend("triton", device="cuda") == "triton"
    monkeypatch.setattr("compressarc.builds.has_triton", lambda: False)
    with pytest.raises(ValueError, match="needs Triton"):
        choose_backend("triton", device="cuda")


@pytest.mark.parametrize(
    ("version", "usable"), [("3.2.0", False), ("3.4.0", False), ("3.5.0+git1a2b", True), ("3.10.1", True)]
)
def test_a_triton_that_is_too_old_counts_as_none(version, usable, tmp_path, monkeypatch):
    (tmp_path / "triton.py").touch()
    (about := tmp_path / f"triton-{version}.dist-info").mkdir()
    (about / "METADATA").write_text(f"Name: triton\nVersion: {version}\n")
    monkeypatch.syspath_prepend(tmp_path)
    assert has_triton() == usable
