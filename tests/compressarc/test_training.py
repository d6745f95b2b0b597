import math
import weakref
from dataclasses import replace

import numpy as np
import pytest
import torch
from lightning.pytorch import Trainer

import arc_tasks
import compressarc
from arc_tasks import Example, Task
from compressarc import CompressARC, Settings, Snapshots, Training, Vote

KINDS = {
    "adam": Settings(),
    "subspace": Settings(subspace=300, scale_steps=True),
    "es": Settings(optimizer="es", population=2),
    "es in a subspace": Settings(optimizer="es", population=2, subspace=300),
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
    ("kind", "backend", "steps"), [*((kind, "fused", 28) for kind in KINDS), ("adam", "torch", 3)]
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
    runs = [Training(task, Settings(seed=seed), device="cpu") for seed in (0, 0, 1)]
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

    size = compressarc.parameter_count(task)
    assert first_move(Settings(subspace=300)) == pytest.approx(0.01 * math.sqrt(300), rel=1e-3)
    assert first_move(KINDS["subspace"]) == pytest.approx(0.01 * math.sqrt(size), rel=1e-3)


@pytest.mark.filterwarnings("ignore::lightning.fabric.utilities.warnings.PossibleUserWarning")
def test_a_plain_trainer_fits_logs_and_resumes(task, tmp_path):
    def fit(epochs, **options):
        module, vote, snapshots = CompressARC(task), Vote(task), Snapshots(every=60)
        trainer = Trainer(accelerator="cpu", max_epochs=epochs, callbacks=[vote, snapshots], **quiet)
        trainer.fit(module, **options)
        return trainer, module, vote, snapshots

    quiet = {"logger": False, "enable_checkpointing": False, "enable_progress_bar": False}
    fit(1)[0].save_checkpoint(tmp_path / "first.ckpt")
    trainer, module, vote, snapshots = fit(2, ckpt_path=tmp_path / "first.ckpt", weights_only=True)

    run = Training(task, device="cpu")
    run.advance(120)
    assert list(snapshots.thetas) == [60, 120, 180]
    assert torch.equal(snapshots.thetas[120], run.theta)
    run.advance(200)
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
    kept = Training(task, device="cpu")
    compressarc.solve(task, steps=1, device="cpu")
    assert list(models) == [kept.module.model]


def test_an_all_black_task_gets_black_grids_of_the_assumed_size():
    task = Task("black", (Example(((0, 0),), ((0,), (0,))),), (((0, 0, 0),),))
    assert compressarc.solve(task).attempts == ((((0,), (0,)),) * 2,)


@pytest.mark.parametrize(
    "bad", [{"population": 3}, {"subspace": 0}, {"learning_rate": math.nan}, {"optimizer": "sgd"}]
)
def test_bad_settings_are_refused_by_name(bad):
    # Shape checks under pytest turn a value outside a Literal into a TypeError first.
    with pytest.raises((ValueError, TypeError), match=next(iter(bad))):
        replace(Settings(), **bad)


def test_a_subspace_larger_than_the_model_is_refused(task):
    with pytest.raises(ValueError, match="subspace is 9999999, but task 'growing' has only"):
        Training(task, Settings(subspace=9_999_999))


@pytest.mark.gpu
@pytest.mark.parametrize("kind", KINDS)
def test_a_graphed_step_is_the_plain_step(task, kind):
    run = Training(task, KINDS[kind], device="cuda")
    run.advance(5)
    model, theta = run.module.model, run.theta
    expected = model(theta, model.noise(theta, seed=0, step=5), 5).loss.item()
    run.advance(6)
    assert run.history.loss[5] == pytest.approx(expected, rel=1e-4)


@pytest.mark.gpu
def test_a_real_puzzle_is_solved_on_a_gpu():
    [attempts] = compressarc.solve(arc_tasks.load("6f8cd79b"), steps=500, device="cuda").attempts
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
    (run := Training(task)).advance(1)
    [state] = run.optimizer.state.values()
    run.optimizer.state = {torch.empty(0, device="meta"): state}
    run._trainer.callbacks[1].on_train_start()
    assert state["step"].is_meta


@pytest.mark.parametrize("settings", [Settings(kl_weight=0.5, warmup_steps=9), Settings(optimizer="muon")])
def test_whole_steps_are_autograd_s_and_a_hook_still_sees_every_step(task, settings):
    whole, hooked, calls = Training(task, settings), Training(task, settings), []
    hooked.module.weights.coordinates.register_hook(calls.append)
    whole.update = None
    for run in (whole, hooked):
        run.advance(30)
    assert len(calls) == 30
    assert_same_state(whole, hooked)


def test_whole_steps_stop_at_their_time(task):
    (run := Training(task)).advance(1)
    assert (run.update_some(20, until=0.0), run.update_some(20), len(run.history)) == (1, 20, 22)
