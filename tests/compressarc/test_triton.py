"""The triton back end against the torch one: on a GPU if there is one, and otherwise in Triton's interpreter.

The interpreter runs one program after another. So each launch's reads and writes are also checked for what
would be a race or an overrun on a GPU.
"""

import json
import os
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch
from lightning.pytorch import Callback

from compressarc.builds import has_triton

if not has_triton():
    pytest.skip("needs Triton 3.5 or later", allow_module_level=True)

import triton.language as tl
from triton.runtime import interpreter

import arc_tasks
import compressarc
from arc_tasks import Example, Task
from arclab import compressarc_reference
from benchmarks import gpu_tune
from compressarc import Model, Settings, Training, conditioned
from compressarc.builds import default_device, interpreting
from compressarc.conditioned.model import ConditionedModel
from compressarc.gpu import compiling, launching
from compressarc.gpu.launching import Kernel, Launch, Pointer
from compressarc.gpu.network import TritonNetwork
from compressarc.gpu.steps import TritonOptimizer

DEVICE = default_device("triton")
SMALL_REFERENCES = sorted((Path(__file__).parents[1] / "reference/compressarc").glob("*_*.json"))
TINY = Task(
    "tiny",
    (Example(((1, 0, 2), (0, 2, 2)), ((2, 0), (0, 1))), Example(((0, 1), (1, 2)), ((0, 2, 1),))),
    (((2, 2), (1, 0)),),
)
SAME_SIZE = Task("same", (Example(((1, 0), (0, 2)), ((2, 0), (0, 1))),), (((2, 2, 1),),))


def check_accesses(launch, reads, writes):
    """Each is a list of (program, addresses)."""
    given = [(t.data_ptr(), t.data_ptr() + t.nbytes) for t in launch.arguments if torch.is_tensor(t)]
    read, written = (
        np.concatenate([np.zeros((2, 0), int), *(np.stack([np.full(len(at), n), at]) for n, at in each)], 1)
        for each in (reads, writes)
    )
    everywhere = np.concatenate([read[1], written[1]])
    inside = np.any([(first <= everywhere) & (everywhere < end) for first, end in given], 0)
    assert inside.all(), f"{launch.kernel.name} overruns its arguments"
    if written.size:
        owners, places = written[:, np.argsort(written[1])]
        assert (np.diff(places) > 0)[np.diff(owners) != 0].all(), f"{launch.kernel.name} has a race of writes"
        nearest = np.searchsorted(places, read[1]).clip(max=len(places) - 1)
        assert ((places[nearest] != read[1]) | (owners[nearest] == read[0])).all(), (
            f"{launch.kernel.name} has a race of a read and a write"
        )


@pytest.fixture(autouse=True)
def checked_launches(monkeypatch):
    if not interpreting():
        return
    builder, run, reads, writes = interpreter.interpreter_builder, Launch.run, [], []
    # Its checks of whole numbers take half of the time, and do nothing outside its debug mode.
    monkeypatch.setattr(builder, "options", replace(builder.options, sanitize_overflow=False))

    def noting(function, accesses, place_of_mask):
        def noted(pointers, *rest):
            x, y, _ = builder.grid_idx
            accesses.append(
                (x * builder.grid_dim[1] + y, pointers.data[rest[place_of_mask].data != 0].astype(int))
            )
            return function(pointers, *rest)

        return noted

    def checked(launch):
        reads.clear(), writes.clear()
        run(launch)
        check_accesses(launch, reads, writes)

    monkeypatch.setattr(builder, "create_masked_load", noting(builder.create_masked_load, reads, 0))
    monkeypatch.setattr(builder, "create_masked_store", noting(builder.create_masked_store, writes, 1))
    monkeypatch.setattr(Launch, "run", checked)


@Kernel
def copy_along(values: Pointer, source: int, stride: int):
    at = tl.program_id(0) * stride
    tl.store(values + at, tl.load(values + at + source))


@pytest.mark.skipif(not interpreting(), reason="a GPU's reads and writes can't be watched")
@pytest.mark.parametrize(
    ("source", "stride", "fault"), [(2, 0, "race of writes"), (1, 1, "race of a read"), (3, 1, "overruns")]
)
def test_the_check_of_accesses_finds_planted_faults(source, stride, fault):
    values = torch.zeros(8)[:4]
    copy_along(2, values, 2, 1).run()
    with pytest.raises(AssertionError, match=fault):
        copy_along(2, values, source, stride).run()


def one_pass(model, theta, noise, step):
    """Every stage's tensors, the output and each parameter's gradient, by name."""
    found, theta = {}, theta.clone().requires_grad_()

    def watch(stage, updated):
        found.update({f"{stage}.{s}": tensor for s, tensor in updated.items()})

    output = model(theta, noise, step, watch=watch)
    weights = torch.Generator().manual_seed(0)
    extra = sum((head * torch.randn(head.shape, generator=weights).to(head)).sum() for head in output.heads)
    (output.loss + extra + output.kl[3]).backward()
    found |= {"kl": output.kl, "reconstruction": output.reconstruction, **output.heads._asdict()}
    found |= {f"gradient of {name}": d for name, d in model.views(theta.grad).items()}
    return {name: tensor.detach().cpu().double() for name, tensor in found.items()}


def check_pass(task, settings, step=37, times_torch_s_error=10, only=""):
    """Within rounding of float64, or no further from it than ten times torch's own float32 is."""
    kind = ConditionedModel if isinstance(settings, conditioned.Settings) else Model
    ours, plain = (kind(task, settings, backend=backend) for backend in ("triton", "torch"))
    theta, random = plain.initial_parameters(seed=1), torch.Generator().manual_seed(0)
    for name, view in plain.views(theta).items():
        if name.endswith((".offset", ".capacity", ".gates")):
            view += 0.3 * torch.randn(view.shape, generator=random) - 0.3
    noise = plain.noise(theta, seed=0, step=0)
    network = ours.network(theta.to(DEVICE))
    for buffer in (network.plan.x, network.plan.g, *network.plan.scratch, network.plan.sums):
        buffer.fill_(torch.nan)

    expected, rounded = (
        one_pass(plain, theta.to(dtype), noise, step) for dtype in (torch.float64, torch.float32)
    )
    found = one_pass(ours, theta.to(DEVICE), noise, step)
    assert found.keys() == expected.keys()
    compared = {name: wanted for name, wanted in expected.items() if name.startswith(only)}
    assert compared
    for name, wanted in compared.items():
        error, unavoidable = (
            (each[name] - wanted).norm() / wanted.norm().clamp(min=1) for each in (found, rounded)
        )
        assert error <= (1e-4 if name.startswith("gradient") else 1e-5) + times_torch_s_error * unavoidable, (
            name
        )


def test_a_layer_agrees_with_torch():
    check_pass(TINY, Settings(layers=1))


def test_averages_over_grids_of_several_sizes_agree_with_torch():
    pairs = Example(((1, 0, 2), (0, 2, 1)), ((2, 0, 1), (0, 1, 1))), Example(((1,), (2,)), ((2,), (0,)))
    check_pass(Task("ragged", pairs, (((2, 2),),)), Settings(layers=2, layer_steps=("share_down",)))


@pytest.mark.parametrize("any_task", ["one_cell"], indirect=True)
def test_a_flat_line_s_running_maximum_is_float64_s_however_torch_s_float32_rounds(any_task):
    """Every line of a grid of one cell is flat, and the norm magnifies what rounding leaves of it."""
    settings = Settings(layers=1, layer_steps=("share_up", "softmax", "cummax"))
    check_pass(any_task, settings, times_torch_s_error=0, only="layer0.cummax")


def test_more_hints_than_one_matrix_has_rows_agree_with_torch():
    random = np.random.default_rng(0)

    def grid(*size):
        return tuple(map(tuple, random.integers(3, size=size).tolist()))

    hints = tuple((grid(2, 2), grid(1, 3)) for _ in range(20))
    task = conditioned.HintedTask(SAME_SIZE.id, SAME_SIZE.demonstrations, SAME_SIZE.test_inputs, hints=hints)
    settings = conditioned.Settings(layers=1, layer_steps=("nonlinear",))
    puzzle = settings.puzzle(task)
    assert min(puzzle.gates, puzzle.planes["echw"].shape[1]) > 16
    check_pass(task, settings)


@pytest.mark.slow
def test_two_layers_agree_with_torch_on_any_shape(any_task):
    check_pass(any_task, Settings(layers=2))


@pytest.mark.slow
@pytest.mark.parametrize("options", [{}, {"copy_gates": False}, {"predict_size": False}])
def test_the_conditioned_model_agrees_with_torch(task, options):
    check_pass(task, conditioned.Settings(layers=1, **options), step=150)


@pytest.mark.slow
@pytest.mark.parametrize("file", SMALL_REFERENCES, ids=lambda file: file.stem)
def test_a_reference(file):
    checks = compressarc_reference.checks(
        json.loads(file.read_bytes()), backend="triton", dtype=torch.float32
    )
    assert len(checks) > 100
    assert [check for check in checks if not check.passed] == []


def trained(kind, settings, *stops, backend="triton", callbacks=()):
    """It is saved and loaded into a new run at each stop."""
    state = None
    for stop in stops:
        run = kind(SAME_SIZE, settings, backend=backend, device=DEVICE)
        if state:
            run.load_state_dict(state)
        run.advance(stop, callbacks=callbacks)
        state = run.state_dict()
    return state


@pytest.mark.parametrize(
    ("kind", "settings"),
    [
        (conditioned.Training, conditioned.Settings(layers=1, layer_steps=("nonlinear",), warmup_steps=3)),
        pytest.param(Training, Settings(layers=1, kl_weight=0.5), marks=pytest.mark.slow),
    ],
    ids=["muon", "adam"],
)
def test_whole_steps_are_lightning_s_steps_bit_for_bit_and_torch_s_within_rounding(kind, settings):
    whole, plain = trained(kind, settings, 2), trained(kind, settings, 2, backend="torch")
    torch.testing.assert_close(whole, trained(kind, settings, 1, 2, callbacks=[Callback()]), rtol=0, atol=0)
    assert whole.keys() == plain.keys()
    for name in ("vote.kl", "vote.reconstruction", "vote.latent_kl", "vote.average", "exp_avg", "exp_avg_sq"):
        assert (whole[name] - plain[name]).norm() <= 1e-3 * plain[name].norm(), name
    # Adam's first update is a gradient's sign, which may go either way where the gradient is all rounding.
    real = trained(kind, settings, 1, backend="torch")["exp_avg"].abs() > 1e-3
    assert real.sum() > 1000
    torch.testing.assert_close(whole["coordinates"][real], plain["coordinates"][real], rtol=0, atol=1e-4)


@pytest.mark.parametrize("settings", [Settings(), conditioned.Settings()], ids=["published", "conditioned"])
def test_a_step_is_at_most_320_launches_and_its_memory_is_as_estimated(any_task, settings):
    model = (Model if settings == Settings() else ConditionedModel)(any_task, settings)
    network = TritonNetwork(model.puzzle, torch.device("cpu"))
    launches = TritonOptimizer(network.plan.theta, model, network).whole_step.launches
    assert len(launches) + 1 <= 320  # the noise comes before the graph
    storages = [a.untyped_storage() for launch in launches for a in launch.arguments if torch.is_tensor(a)]
    allocated = sum({storage.data_ptr(): storage.nbytes() for storage in storages}.values())
    estimate = compressarc.estimated_memory(any_task, backend="triton", settings=settings) - 450_000_000
    assert allocated <= estimate <= 2 * allocated


def test_tuning_keeps_the_warps_that_gain_and_a_program_launches_with_them(tmp_path, monkeypatch):
    found = compiling.launches(TINY)
    gains = {("project, few", 8): 0.5, ("project, few", 2): 0.8, ("collect, few", 2): 0.99}
    table = gpu_tune.tune(found, lambda same, warps: gains.get((same[0].kind, warps.get(same[0].kind)), 1))
    assert table == {"project, few": 8}
    monkeypatch.setattr(launching, "TUNED", file := tmp_path / "warps.json")
    file.write_text(json.dumps({"cpu": table, "another card": {"collect, few": 2}}))
    warps = {(each.kind, each.options["num_warps"]) for each in compiling.launches(TINY)}
    assert warps - {(each.kind, each.warps) for each in found} == {("project, few", 8)}


def compiler(*arguments):
    environment = os.environ | {"TRITON_INTERPRET": "0"}
    return subprocess.run([sys.executable, *arguments], env=environment, capture_output=True, text=True)


@pytest.mark.slow
@pytest.mark.parametrize("architecture", compiling.ARCHITECTURES)
def test_every_kernel_compiles_and_none_spills(architecture):
    done = compiler("-m", "compressarc.gpu.compiling", str(architecture))
    assert (done.returncode, done.stdout.splitlines()[-1:]) == (0, ["0 kernels spill"]), done.stderr


def test_no_task_needs_code_of_its_own():
    """Triton would otherwise compile again for a size that is 1, or a multiple of 16."""
    program = """
import arc_tasks
from compressarc.gpu.compiling import GPUTarget, launches, sources
grid = ((1,) * 16,) * 15 + ((2,) * 16,)
tasks = [arc_tasks.Task("t", (arc_tasks.Example(g, g[::-1]),), (g,)) for g in (((1, 0, 2),), grid)]
for task in (*tasks, arc_tasks.load("0962bcdd")):
    print(sorted(source.hash() for _, source in sources(launches(task), GPUTarget("cuda", 90, 32))))
"""
    done = compiler("-c", program)
    first, second, third = done.stdout.splitlines() or [done.stderr]
    assert first == second == third


@pytest.mark.gpu
@pytest.mark.parametrize(
    ("kind", "settings"),
    [(Training, Settings()), (conditioned.Training, conditioned.Settings(stop_share=1.0))],
)
def test_a_long_run_repeats_bit_for_bit_however_it_is_split(kind, settings):
    torch.testing.assert_close(
        trained(kind, settings, 80), trained(kind, settings, 7, 33, 80), rtol=0, atol=0
    )


@pytest.mark.gpu
def test_a_cuda_device_takes_the_kernels():
    (run := Training(SAME_SIZE, Settings(layers=1), device="cuda")).advance(3)
    assert isinstance(run.optimizer, TritonOptimizer)
    assert torch.equal(run.theta.cpu(), trained(Training, Settings(layers=1), 3)["coordinates"])


@pytest.mark.gpu
def test_real_puzzles_are_solved():
    tasks = arc_tasks.smallest(arc_tasks.load_all("arc1/design"), 12)
    answers, solved = arc_tasks.load_answers("arc1/design"), {}
    for backend in ("triton", "fused"):
        runs = [conditioned.Training(task, backend=backend) for task in tasks]
        for run in runs:
            run.advance(100)
        solved[backend] = sum(
            run.prediction.solves(answers[t.id]) for run, t in zip(runs, tasks, strict=True)
        )
    assert solved["triton"] >= solved["fused"] / 2 > 0
