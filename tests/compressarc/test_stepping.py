"""Every way to make a step gives the same numbers, and none leaves out what a user has changed."""

from dataclasses import replace

import pytest
import torch
from lightning.pytorch import Callback
from lightning.pytorch.callbacks import GradientAccumulationScheduler

from arc_optim.lightning import quiet_trainer
from compressarc import CompressARC, EvolvingCompressARC, Settings, Training, conditioned
from compressarc.conditioned.training import Conditioned
from compressarc.fused.steps import FusedStepper
from compressarc.stepper import Stepper

SMALL = Settings(layers=1)
CONDITIONED = conditioned.Settings(layers=1)


class Count(Callback):
    def __init__(self):
        self.updates = []

    def on_train_batch_end(self, trainer, module, *_):
        self.updates.append(module.updates)


def fit(module, **options):
    with quiet_trainer(torch.device("cpu"), max_steps=2, **options) as trainer:
        trainer.fit(module)
    return module


@pytest.mark.parametrize(
    ("kind", "settings", "stepper"),
    [
        (Training, replace(SMALL, kl_weight=0.5, warmup_steps=9), FusedStepper),
        (Training, replace(SMALL, optimizer="muon"), FusedStepper),
        (Training, replace(SMALL, subspace=20), Stepper),
        (conditioned.Training, replace(CONDITIONED, copy_gates=False), FusedStepper),
        (conditioned.Training, CONDITIONED, Stepper),
    ],
)
def test_a_stepper_s_steps_are_lightning_s_and_a_callback_sees_each_one(task, kind, settings, stepper):
    blocks, watched, count = kind(task, settings), kind(task, settings), Count()
    assert type(blocks.stepper) is stepper
    blocks.advance(31)
    watched.advance(28, callbacks=[count])
    watched.advance(31)
    assert count.updates == list(range(1, 29))
    torch.testing.assert_close(blocks.state_dict(), watched.state_dict(), rtol=0, atol=0)


def test_a_subclass_s_update_and_torch_s_hooks_see_every_step(task):
    class Counting(Training):
        def update(self):
            seen.append(self.updates)
            super().update()

    seen, gradients, own, plain = [], [], Counting(task, SMALL), Training(task, SMALL)
    own.module.weights.coordinates.register_hook(gradients.append)
    for run in (own, plain):
        run.advance(27)
    assert (seen, len(gradients)) == (list(range(27)), 27)
    assert torch.equal(own.theta, plain.theta)


def test_a_module_s_own_loss_and_hooks_are_used_at_every_step(task):
    class Shrinking(CompressARC):
        def training_step(self, batch):
            return super().training_step(batch) | {"loss": self.weights().sum()}

        def on_after_backward(self):
            seen.append(self.updates)

    class Own(Training):
        module_type = Shrinking

    seen, run = [], Own(task, SMALL)
    start = run.theta
    run.advance(3)
    assert seen == [1, 2, 3]
    torch.testing.assert_close(run.theta, start - 3 * SMALL.learning_rate)


def test_a_block_stops_at_its_time_after_one_step(task):
    run = Training(task, SMALL)
    run.advance(float("inf"), until=0.0)
    assert run.updates == len(run.history) == 1


def test_a_trainer_s_gradient_clipping_takes_effect(task):
    module = fit(CompressARC(task, SMALL), gradient_clip_val=0.5)
    [state] = module.trainer.optimizers[0].state.values()
    assert 0 < state["exp_avg"].norm() <= 0.5


@pytest.mark.filterwarnings("ignore:When using `Trainer.accumulate_grad_batches")
@pytest.mark.parametrize(
    "make",
    [
        lambda task: CompressARC(task, SMALL),
        lambda task: Conditioned(task, CONDITIONED),
        lambda task: EvolvingCompressARC(CompressARC(task, replace(SMALL, optimizer="es", population=2))),
    ],
    ids=["published", "conditioned", "evolving"],
)
def test_accumulating_batches_is_refused(task, make):
    for options in ({"accumulate_grad_batches": 2}, {"callbacks": [GradientAccumulationScheduler({0: 2})]}):
        with pytest.raises(ValueError, match="accumulate_grad_batches must be 1"):
            fit(make(task), **options)


def test_a_module_is_not_trained_by_another_optimiser_than_its_settings_name(task):
    with pytest.raises(ValueError, match="fit EvolvingCompressARC"):
        fit(CompressARC(task, replace(SMALL, optimizer="es")))
    with pytest.raises(ValueError, match="set optimizer to es"):
        EvolvingCompressARC(CompressARC(task, replace(SMALL, optimizer="muon")))
