from contextlib import nullcontext
from dataclasses import replace

import numpy as np
import pytest
import torch
from lightning.pytorch import Callback, Trainer
from lightning.pytorch.plugins import MixedPrecision

import arc_losses
import qwen_adapter
from arc_optim.lightning import quiet_trainer, quietly
from arc_tasks import Example, Task
from qwen_adapter import LOSSES, Adaptation, Settings
from qwen_adapter.tokens import encode_examples

SETTINGS = Settings(steps=4, batch=2, learning_rate=0.01, rank=4, views=2, least_candidates=2, max_side=3)


def adapted(model, task, settings=SETTINGS, **options):
    (adaptation := Adaptation(model, task, settings, **options)).advance()
    return adaptation


def test_a_tiny_model_learns_a_simple_rule(model):
    """Two colours trade places. The test input is unlike every demonstration."""
    inputs = [
        tuple(map(tuple, grid)) for grid in np.random.RandomState(0).randint(3, size=(7, 3, 3)).tolist()
    ]
    pairs = [Example(grid, tuple(tuple((0, 2, 1)[c] for c in row) for row in grid)) for grid in inputs]
    task, answer = Task("swap", tuple(pairs[:-1]), (pairs[-1].input,)), pairs[-1].output
    settings = replace(SETTINGS, steps=120, batch=1, rank=16, recolour=False)
    assert answer not in qwen_adapter.predict(model, task, settings).attempts[0]
    assert qwen_adapter.solve(task, model, settings).attempts[0][0] == answer


def test_nothing_carries_over_from_one_task_to_the_next(model, task):
    weights, state = (
        {name: value.clone() for name, value in model.state_dict().items()},
        torch.get_rng_state(),
    )
    alone = qwen_adapter.solve(task, model, SETTINGS)
    qwen_adapter.solve(replace(task, demonstrations=task.demonstrations[:1]), model, SETTINGS)
    assert qwen_adapter.solve(task, model, SETTINGS) == alone
    torch.testing.assert_close(model.state_dict(), weights, rtol=0, atol=0)
    assert all(parameter.requires_grad and parameter.grad is None for parameter in model.parameters())
    assert torch.equal(state, torch.get_rng_state())


def test_only_the_demonstrations_are_learnt(model, task):
    other = replace(task, test_inputs=(((9,),),))
    assert torch.equal(adapted(model, task).progress()["lora"], adapted(model, other).progress()["lora"])


def test_merging_keeps_the_logits_and_leaves_the_adaptation_as_it_was(model, task):
    adaptation, tokens = adapted(model, task), encode_examples(task.demonstrations)
    expected = adaptation.model(tokens)
    torch.testing.assert_close(adaptation.adapted()(tokens), expected, rtol=1e-4, atol=1e-5)
    assert torch.equal(adaptation.model(tokens), expected)
    assert not torch.allclose(model(tokens), expected, atol=1e-3)


def test_every_loss_sees_the_same_data_from_the_same_start_and_learns_something_else(
    model, task, monkeypatch
):
    seen, outputs = [], qwen_adapter.GridModel.outputs
    monkeypatch.setattr(qwen_adapter.GridModel, "outputs", lambda m, t: seen.append(t) or outputs(m, t))
    starts, ends = set(), set()
    for loss in LOSSES:
        adaptation = Adaptation(model, task, replace(SETTINGS, loss=loss))
        starts.add(adaptation.progress()["lora"].numpy().tobytes())
        adaptation.advance()
        ends.add(adaptation.progress()["lora"].numpy().tobytes())
    assert (len(starts), len(ends)) == (1, len(LOSSES))
    assert seen == seen[:8] * len(LOSSES)
    assert len(set(seen)) == 8


def test_the_wrong_token_loss_is_told_how_far_adaptation_is_and_sees_a_whole_batch_of_outputs(model, task):
    calls, loss = [], arc_losses.WrongTokenLoss()
    loss.register_forward_pre_hook(lambda _, a, k: calls.append((len(a[1]), k["progress"])), with_kwargs=True)
    adapted(model, task, replace(SETTINGS, steps=5, symmetries=False), loss=loss)
    assert calls == [(2 * (7 + 5), progress) for progress in (0, 0.25, 0.5, 0.75, 1)]


def test_a_resumed_adaptation_equals_an_unbroken_one(model, task):
    class Stop(Callback):
        def on_train_batch_end(self, trainer, *_):
            trainer.should_stop = True

    (first := Adaptation(model, task, SETTINGS)).advance(callbacks=[Stop()])
    assert len(first.losses) == 1
    (second := Adaptation(model, task, SETTINGS)).restore(first.progress())
    second.advance()
    torch.testing.assert_close(second.progress(), adapted(model, task).progress(), rtol=0, atol=0)


def test_recomputing_layers_changes_no_number(text_model, task, monkeypatch):
    model = qwen_adapter.load(text_model("gpt2"))
    expected = adapted(model, task)
    monkeypatch.setattr("qwen_adapter.model.RECOMPUTE_BYTES", 0)
    adaptation, passes = Adaptation(model, task, SETTINGS), []
    adaptation.model.network.transformer.h[0].ln_1.register_forward_hook(lambda *_: passes.append(1))
    adaptation.advance()
    assert len(passes) == 2 * SETTINGS.steps * SETTINGS.batch
    torch.testing.assert_close(adaptation.progress(), expected.progress(), rtol=0, atol=0)
    assert qwen_adapter.predict(adaptation.adapted(), task, SETTINGS) == qwen_adapter.predict(
        expected.adapted(), task, SETTINGS
    )


@pytest.mark.filterwarnings("ignore::lightning.pytorch.utilities.warnings.PossibleUserWarning")
def test_a_plain_trainer_makes_the_same_updates(model, task):
    adaptation = Adaptation(model, task, SETTINGS)
    Trainer(
        accelerator="cpu",
        gradient_clip_val=1.0,
        logger=False,
        enable_checkpointing=False,
        enable_model_summary=False,
        max_epochs=3,
    ).fit(adaptation)
    assert adaptation.losses == adapted(model, task).losses


def test_accumulation_is_refused_for_the_setting_that_does_its_work(model, task):
    with (
        quiet_trainer(torch.device("cpu"), accumulate_grad_batches=2) as trainer,
        pytest.raises(ValueError, match=r"accumulate_grad_batches must be 1, got 2; .* `batch`"),
    ):
        trainer.fit(Adaptation(model, task, SETTINGS))


def test_a_layer_that_the_model_never_calls_does_not_stop_a_run_from_being_saved(model, task):
    model.network.model.unused = torch.nn.Linear(2, 2)
    state = adapted(model, task).progress()
    assert state["exp_avg"].shape == state["lora"].shape


@pytest.mark.gpu
def test_a_gpu_adapts_in_mixed_precision_to_nearly_the_cpus_numbers(model, task):
    (adaptation := Adaptation(model, task, SETTINGS)).advance(device="cuda")
    assert adaptation.losses == pytest.approx(adapted(model, task).losses, rel=0.05)
    assert qwen_adapter.predict(adaptation.adapted().to("cuda"), task, SETTINGS).attempts


def test_float16_s_loss_scale_and_skipped_steps_are_resumed(model, task, monkeypatch):
    def in_float16(device, precision, **options):
        scaler = torch.amp.GradScaler("cpu", init_scale=2.0**22, growth_interval=3)
        trainer = Trainer(
            plugins=[MixedPrecision("16-mixed", "cpu", scaler)],
            accelerator="cpu",
            logger=False,
            enable_checkpointing=False,
            enable_model_summary=False,
            **options,
        )
        return nullcontext(trainer)

    class StopAt(Callback):
        def on_train_batch_end(self, trainer, module, *_):
            trainer.should_stop |= len(module.losses) == 9

    monkeypatch.setattr("qwen_adapter.adaptation.quiet_trainer", in_float16)
    settings = replace(SETTINGS, steps=12)
    first, second = Adaptation(model, task, settings), Adaptation(model, task, settings)
    with quietly():
        expected = adapted(model, task, settings).progress()
        first.advance(callbacks=[StopAt()])
        second.restore(state := first.progress())
        second.advance()
    assert 0 < state["loss_scale"][-1] < 9
    torch.testing.assert_close(second.progress(), expected, rtol=0, atol=0)
