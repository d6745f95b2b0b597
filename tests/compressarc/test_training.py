import math
import weakref
from dataclasses import replace

import numpy as np
import pytest
import safetensors.torch
import torch
from lightning.pytorch import Trainer

import arc_tasks
import compressarc
from compressarc import CompressARC, Settings, Snapshots, Training, Vote

SMALL = Settings(layers=1)
KINDS = {
    "adam": SMALL,
    "subspace": replace(SMALL, subspace=300, scale_steps=True),
    "es": replace(SMALL, optimizer="es", population=2),
    "es in a subspace": replace(SMALL, optimizer="es", population=2, subspace=300),
}


def assert_same_state(one, other):
    torch.testing.assert_close(one.state_dict(), other.state_dict(), rtol=0, atol=0)


def test_a_real_puzzle_is_solved():
    solution = compressarc.solve(arc_tasks.load("6f8cd79b"), steps=300, device="cpu")
    [(first, _)], [answer] = solution.attempts, arc_tasks.load_answers(["6f8cd79b"])["6f8cd79b"]
    assert first == answer
    assert 0 < solution.confidence <= 1
    assert 1 <= solution.distinct <= 100


@pytest.mark.parametrize(
    ("kind", "backend", "steps"),
    [*((kind, "fused", 28 if kind == "adam" else 4) for kind in KINDS), ("adam", "torch", 3)],
)
def test_a_resumed_run_equals_an_unbroken_one(task, kind, backend, steps):
    unbroken, first, second = (Training(task, KINDS[kind], backend=backend, device="cpu") for _ in range(3))
    unbroken.advance(steps)
    first.advance(1)
    second.load_state_dict(first.state_dict())
    second.advance(steps - 1)
    second.advance(steps)
    assert_same_state(second, unbroken)
    assert len(second.history) == second.updates == steps
    assert not torch.equal(second.theta, first.theta)


def test_only_the_seed_decides_a_run(task):
    runs = [Training(task, replace(SMALL, seed=seed), device="cpu") for seed in (0, 0, 1)]
    for global_seed, run in enumerate(runs):
        with torch.random.fork_rng(devices=[]):
            torch.manual_seed(global_seed)
            run.advance(3)
    assert_same_state(runs[0], runs[1])
    assert runs[0].history.loss[0] != runs[2].history.loss[0]


def test_scaled_steps_move_a_subspace_as_far_as_the_full_space(task):
    def first_move(settings):
        run = Training(task, settings, device="cpu")
        before = run.theta
        run.advance(1)
        return (run.theta - before).norm().item()

    size = compressarc.parameter_count(task, SMALL)
    assert first_move(replace(SMALL, subspace=300)) == pytest.approx(0.01 * math.sqrt(300), rel=1e-3)
    assert first_move(KINDS["subspace"]) == pytest.approx(0.01 * math.sqrt(size), rel=1e-3)


@pytest.mark.filterwarnings("ignore::lightning.fabric.utilities.warnings.PossibleUserWarning")
def test_a_plain_trainer_fits_logs_and_resumes(task, tmp_path):
    def fit(epochs, **options):
        module, vote, snapshots = CompressARC(task, SMALL), Vote(task), Snapshots(every=6)
        trainer = Trainer(accelerator="cpu", max_epochs=epochs, callbacks=[vote, snapshots], **quiet)
        trainer.fit(module, **options)
        return trainer, module, vote, snapshots

    quiet = {
        "limit_train_batches": 10,
        "logger": False,
        "enable_checkpointing": False,
        "enable_progress_bar": False,
    }
    fit(1)[0].save_checkpoint(tmp_path / "first.ckpt")
    trainer, module, vote, snapshots = fit(2, ckpt_path=tmp_path / "first.ckpt", weights_only=True)

    run = Training(task, SMALL)
    run.advance(12)
    assert list(snapshots.thetas) == [6, 12, 18]
    assert len(module.train_dataloader()) == 100
    assert torch.equal(snapshots.thetas[12], run.theta)
    run.advance(20)
    assert torch.equal(module.weights(), run.theta)
    assert vote.solution == run.vote.solution
    assert trainer.callback_metrics["loss"].item() == pytest.approx(run.history.loss[-1])


def test_inside_a_slurm_job_a_run_is_independent(task, monkeypatch):
    alone, inside = Training(task, device="cpu"), Training(task, device="cpu")
    alone.advance(2)
    for name, value in {"NTASKS": "4", "PROCID": "2", "LOCALID": "2", "NODEID": "0", "JOB_NAME": "x"}.items():
        monkeypatch.setenv(f"SLURM_{name}", value)
    inside.advance(2)
    assert_same_state(inside, alone)


def test_a_diverging_run_stops_and_says_so(task):
    run = Training(task, Settings(learning_rate=1e30), device="cpu")
    run.advance(500)
    assert run.history.diverged
    assert run.updates < 50
    assert np.isfinite(run.history.loss).all()
    samples = run.sample(3)
    assert (samples.answers, samples.loss, samples.solution.distinct) == ((), math.inf, None)


def test_samples_are_seeded_and_leave_the_run_alone(task):
    run = Training(task, device="cpu")
    run.advance(2)
    samples, model = run.sample(8), run.module.model
    assert samples == run.sample(8)
    assert samples.answers[:3] == run.sample(3).answers
    assert samples.solution.distinct == len(set(samples.answers))
    assert samples.loss != compressarc.sample(model, run.theta, count=8, seed=1).loss


def test_solve_leaves_no_model_behind(task, monkeypatch):
    models = weakref.WeakSet()

    def build(*arguments, **options):
        models.add(model := compressarc.Model(*arguments, **options))
        return model

    monkeypatch.setattr("compressarc.module.CompressARC.model_type", staticmethod(build))
    kept = Training(task, SMALL)
    compressarc.solve(task, steps=1, settings=SMALL)
    assert list(models) == [kept.module.model]


@pytest.mark.parametrize(
    "bad", [{"population": 3}, {"subspace": 0}, {"learning_rate": math.nan}, {"optimizer": "sgd"}]
)
def test_bad_settings_are_refused_by_name(bad):
    with pytest.raises(ValueError, match=next(iter(bad))):
        replace(Settings(), **bad)


def test_a_subspace_larger_than_the_model_is_refused(task):
    with pytest.raises(ValueError, match="subspace is 9999999, but task 'growing' has only"):
        Training(task, Settings(subspace=9_999_999))


@pytest.mark.gpu
@pytest.mark.parametrize("kind", KINDS)
def test_a_graphed_step_is_the_plain_step(task, kind):
    run = Training(task, KINDS[kind], backend="torch", device="cuda")
    run.advance(5)
    model, theta = run.module.model, run.theta
    expected = model(theta, model.noise(theta, seed=0, step=5), 5).loss.item()
    run.advance(6)
    assert run.history.loss[5] == pytest.approx(expected, rel=1e-4)


@pytest.mark.gpu
def test_a_real_puzzle_is_solved_on_a_gpu():
    [attempts] = compressarc.solve(
        arc_tasks.load("6f8cd79b"), steps=500, backend="torch", device="cuda"
    ).attempts
    assert arc_tasks.load_answers(["6f8cd79b"])["6f8cd79b"][0] in attempts


@pytest.mark.gpu
def test_the_torch_back_end_resumes_and_repeats_on_a_gpu_across_more_graphs_than_torch_has_streams(task):
    def run(stop, earlier=None):
        training = Training(task, Settings(layers=1), backend="torch", device="cuda")
        if earlier:
            training.load_state_dict(earlier.state_dict())
        training.advance(stop - 1)
        training.advance(stop)
        return training

    first, half = run(5), run(2)
    for _ in range(17):
        assert_same_state(run(5, half), first)


def test_a_loaded_count_of_steps_follows_the_weights_to_their_device(task):
    (run := Training(task, SMALL)).advance(1)
    [state] = run.optimizer.state.values()
    run.optimizer.state = {torch.empty(0, device="meta"): state}
    run.module.on_train_start()
    assert state["step"].is_meta


OPTIMIZERS = """
import numpy as np
import torch

class Growing(torch.optim.Optimizer):
    def __init__(self, params, lr):
        options = {"scale": torch.tensor(0.01), "calls": 0, "squash": torch.tanh, "most": float("inf")}
        super().__init__(params, {"lr": lr, **options})

    def step(self, closure=None):
        loss = closure() if closure else None
        [group] = self.param_groups
        [theta] = group["params"]
        own = self.state[theta]
        if not own:
            own |= {"step": 7, "share": 0.1, "sums": [torch.tensor(1 / 3, dtype=torch.float64)], "mode": "up"}
            own |= {"updates": np.float32(0.5), "pair": (None, True)}
        group["scale"], group["calls"] = group["scale"] * 1.5, group["calls"] + 1
        own["step"], own["share"], own["updates"] = own["step"] + 2, own["share"] * 1.1, own["updates"] * 2
        own["sums"].append(own["sums"][-1] / 3)
        self.state["shared"] = self.state.get("shared", 0) + len(own["mode"])
        size = group["scale"] * group["calls"] * own["step"] * own["share"] * sum(own["sums"])
        theta.data -= group["lr"] * size * group["squash"](theta.grad) / self.state["shared"]
        return loss

class Unsavable(torch.optim.SGD):
    def step(self, closure=None):
        self.state["seen"] = {1}
        return super().step(closure)
"""


@pytest.fixture(scope="module")
def optimizers(tmp_path_factory):
    (path := tmp_path_factory.mktemp("optimizers") / "optimizers.py").write_text(OPTIMIZERS)
    return path


def test_all_of_a_user_s_optimiser_is_saved_as_tensors(task, optimizers):
    unbroken, first, second = (
        Training(task, replace(SMALL, optimizer=f"{optimizers}:Growing")) for _ in "abc"
    )
    unbroken.advance(5)
    first.advance(2)
    second.load_state_dict(safetensors.torch.load(safetensors.torch.save(first.state_dict())))
    second.advance(5)
    assert_same_state(second, unbroken)
    [kept, wanted] = (run.optimizer.state[run.module.weights.coordinates] for run in (second, unbroken))
    assert repr(kept) == repr(wanted)


def test_a_user_s_optimiser_resumes_from_a_state_that_has_only_its_moments(task):
    unbroken, first, second = (Training(task, replace(SMALL, optimizer="torch.optim:RMSprop")) for _ in "abc")
    unbroken.advance(4)
    first.advance(2)
    state = {name: value for name, value in first.state_dict().items() if not name.startswith("optimizer")}
    [moments] = first.optimizer.state.values()
    second.load_state_dict(state | {"square_avg": moments["square_avg"]})
    second.advance(4)
    assert torch.equal(second.theta, unbroken.theta)


def test_an_optimiser_s_state_that_cannot_be_saved_is_refused(task, optimizers):
    (run := Training(task, replace(SMALL, optimizer=f"{optimizers}:Unsavable"))).advance(1)
    with pytest.raises(ValueError, match="the state of Unsavable has a set"):
        run.state_dict()
