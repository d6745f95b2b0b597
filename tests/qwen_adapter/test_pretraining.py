import pickle
from collections import Counter
from dataclasses import replace
from multiprocessing.reduction import ForkingPickler
from statistics import fmean

import pytest
import torch
from lightning.pytorch import Callback
from lightning.pytorch.callbacks import LambdaCallback
from torch.nn.functional import cross_entropy
from torch.nn.utils import parameters_to_vector

import arc_tasks
from arc_tasks import InputError
from qwen_adapter import Pretraining, PretrainingSettings, create, load, pretrain
from qwen_adapter.fitting import fit
from qwen_adapter.source import find_model
from qwen_adapter.tokens import INPUT, encode_examples
from qwen_adapter.validation import ValidatedPretraining, split

SETTINGS = PretrainingSettings(steps=6, batch=5, learning_rate=0.001)
TASKS = arc_tasks.load_all(["6f8cd79b", "d037b0a7", "0d3d703e", "27a28665"])


class CrashAfter(Callback):
    def __init__(self, steps):
        self.steps = steps

    def on_train_batch_start(self, trainer, *_):
        if trainer.global_step == self.steps:
            raise RuntimeError("a crash")


def trained(shape, folder, settings=SETTINGS, **options):
    losses = pretrain(model := create(shape), TASKS, settings, folder, save_every=2, **options)
    return losses, parameters_to_vector(model.parameters()).detach()


def validated(shape, folder, **options):
    fit(
        module := ValidatedPretraining(create(shape), TASKS, SETTINGS, TASKS[:3]),
        folder,
        save_every=2,
        **options,
    )
    return module


@torch.no_grad()
def loss_on(model, tasks):
    return fmean(float(cross_entropy(*model.outputs(encode_examples(t.demonstrations)))) for t in tasks)


@pytest.fixture(scope="module")
def unbroken(shape, tmp_path_factory):
    return trained(shape, tmp_path_factory.mktemp("unbroken"))


def assert_same_up_to_rounding(found, expected, shape):
    assert found[0] == pytest.approx(expected[0], rel=1e-5)
    moved = (expected[1] - parameters_to_vector(create(shape).parameters())).norm()
    assert (found[1] - expected[1]).norm() < 1e-3 * moved


def test_a_resumed_run_equals_an_unbroken_one_and_a_finished_one_is_not_trained_again(
    shape, tmp_path, unbroken
):
    losses, weights = unbroken
    assert len(losses) == 6
    with pytest.raises(RuntimeError, match="a crash"):
        trained(shape, tmp_path, callbacks=[CrashAfter(3)])
    for crash in (1, 5):  # it would be met if the run started again, or trained once it was finished
        found, found_weights = trained(shape, tmp_path, callbacks=[CrashAfter(crash)])
        assert found == losses
        assert torch.equal(found_weights, weights)
    assert trained(shape, tmp_path, replace(SETTINGS, seed=1))[0] != losses


def test_two_processes_make_the_updates_of_one_even_from_its_checkpoint(
    shape, tmp_path, monkeypatch, unbroken
):
    """A batch of five can't be halved, and its sequences differ in length. Lightning sees a notebook."""
    monkeypatch.setattr("lightning.pytorch.trainer.connectors.accelerator_connector._IS_INTERACTIVE", True)
    with pytest.raises(RuntimeError, match="a crash"):
        validated(shape, tmp_path, callbacks=[CrashAfter(2)])
    found = validated(shape, tmp_path, devices=2, accumulate_grad_batches=2)
    assert_same_up_to_rounding((found.losses, parameters_to_vector(found.parameters())), unbroken, shape)
    assert found.validation_losses[6] == pytest.approx(loss_on(found.model, TASKS[:3]), rel=1e-5)


@pytest.mark.parametrize("crash", [None, 2, 3, 5])
def test_the_best_weights_are_kept_wherever_it_is_stopped(shape, tmp_path, crash):
    """The weights are spoilt after the second step, so the first validation stays the best."""

    def spoil(trainer, module, *_):
        if trainer.global_step == 2:
            module.model.network.lm_head.weight.data *= -20

    spoiling = LambdaCallback(on_train_batch_start=spoil)
    if crash:
        with pytest.raises(RuntimeError, match="a crash"):
            validated(shape, tmp_path, callbacks=[CrashAfter(crash), spoiling])
    for _ in range(2):
        found = validated(shape, tmp_path, callbacks=[spoiling])
        assert list(found.validation_losses) == [2, 4, 6]
        assert found.validation_losses[2] < min(found.validation_losses[4], found.validation_losses[6])
        assert loss_on(found.model, TASKS[:3]) == pytest.approx(found.validation_losses[2])


def test_no_example_of_a_validation_task_is_learnt():
    tasks = arc_tasks.load_all("arc1/design")[:20]
    learnt, held = split(tasks)
    assert (len(learnt), len(held), {*learnt, *held}) == (18, 2, set(tasks))
    assert split(tasks[::-1])[1] == held
    copy = arc_tasks.Augmentation.draw(tasks[0], "a key", symmetry=3).task(tasks[0])
    assert split(tasks[:3], [copy]) == (tasks[1:3], [copy])


def test_accumulation_makes_the_same_updates_wherever_it_is_stopped(shape, tmp_path, unbroken):
    """It is resumed with other numbers of parts, and at last in epochs that end among an update's parts."""

    class StopAt(Callback):
        def __init__(self, batch):
            self.batch = batch

        def on_train_batch_end(self, trainer, module, outputs, batch, batch_idx):
            trainer.should_stop |= batch_idx + 1 == self.batch

    assert len(trained(shape, tmp_path, accumulate_grad_batches=2, callbacks=StopAt(3))[0]) == 1
    assert len(trained(shape, tmp_path, accumulate_grad_batches=3, callbacks=StopAt(7))[0]) > 1
    found = trained(shape, tmp_path, accumulate_grad_batches=2, limit_train_batches=3)
    assert_same_up_to_rounding(found, unbroken, shape)
    with pytest.raises(ValueError, match=r"a batch of 5 can't be shared .* accumulate_grad_batches=6"):
        trained(shape, tmp_path / "other", accumulate_grad_batches=6)


def test_mixed_precision_follows_full_precision(shape, tmp_path, unbroken):
    full, _ = unbroken
    mixed, weights = trained(shape, tmp_path, precision="bf16-mixed")
    assert mixed != full
    assert mixed == pytest.approx(full, rel=0.02)
    assert weights.dtype == torch.float32


def test_each_pass_takes_every_task_once_and_a_long_one_loses_examples(model):
    module = Pretraining(model, TASKS, SETTINGS)
    for epoch in range(3):
        counts = Counter(module.sequence(4 * epoch + place).count(INPUT) for place in range(4))
        assert counts == Counter(len(task.demonstrations) for task in TASKS)
    assert len({module.sequence(number) for number in range(12)}) == 12

    limit = len(encode_examples(TASKS[1].demonstrations[:2]))
    assert len(Pretraining(model, TASKS[1:2], replace(SETTINGS, max_tokens=limit + 5)).sequence(0)) == limit


def test_a_task_that_the_model_cannot_take_is_named(model):
    with pytest.raises(InputError, match="task '0962bcdd': it has a grid of 12"):
        Pretraining(model, [arc_tasks.load("0962bcdd")], SETTINGS)


@pytest.mark.gpu
def test_gpus_pretrain_to_nearly_the_cpus_numbers(shape, tmp_path):
    found, _ = trained(shape, tmp_path / "gpu", accelerator="cuda", devices=min(2, torch.cuda.device_count()))
    assert found == pytest.approx(trained(shape, tmp_path)[0], rel=0.02)


def test_a_rank_is_sent_the_weights_without_shared_memory(model):
    copy = pickle.loads(ForkingPickler.dumps(Pretraining(model, TASKS, SETTINGS)))
    assert not any(parameter.is_shared() for parameter in model.parameters())
    torch.testing.assert_close(copy.model.state_dict(), model.state_dict(), rtol=0, atol=0)


def test_the_memory_on_a_gpu_leaves_out_the_vocabulary_that_loading_cuts(text_model):
    source, model = find_model(folder := text_model()), load(folder)
    layers = [p for name, p in model.named_parameters() if "embed" not in name and "lm_head" not in name]
    assert source.parameters == sum(p.numel() for p in layers)
    assert source.gpu_memory(100) < source.memory(100)
