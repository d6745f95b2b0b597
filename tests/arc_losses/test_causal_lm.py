"""`for_causal_lm`, by itself and under Hugging Face's Trainer."""

from functools import partial

import peft
import pytest
import torch
from torch import nn
from torch.testing import assert_close
from transformers import AutoModelForCausalLM, Trainer, TrainingArguments

import arc_losses
from arc_losses import for_causal_lm
from arc_losses import functional as F

TOKENS = torch.randint(257, (4, 8), generator=torch.Generator().manual_seed(0))
# The rows have 7, 7, 3 and no labels, so a mean of their means would be wrong.
LABELS = TOKENS.where(torch.arange(8) >= torch.tensor([[0], [1], [5], [8]]), -100)
RATE = 0.5


@pytest.fixture(scope="module")
def folder(text_model):
    return text_model()


def make_trainer(folder, output, compute_loss, *, batch, steps=2, prompt=False):
    arguments = TrainingArguments(
        output,
        per_device_train_batch_size=batch,
        gradient_accumulation_steps=len(TOKENS) // batch,
        max_steps=steps,
        optim="sgd",
        learning_rate=RATE,
        lr_scheduler_type="constant",
        max_grad_norm=0,
        use_cpu=True,
        save_strategy="no",
        report_to="none",
        disable_tqdm=True,
    )
    rows = [{"input_ids": ids, "labels": labels} for ids, labels in zip(TOKENS, LABELS, strict=True)]
    model = AutoModelForCausalLM.from_pretrained(folder)
    if prompt:
        start = {
            "prompt_tuning_init": "TEXT",
            "prompt_tuning_init_text": "abc",
            "tokenizer_name_or_path": folder,
        }
        config = peft.PromptTuningConfig(task_type="CAUSAL_LM", num_virtual_tokens=3, **start)
        model = peft.get_peft_model(model, config)
    return Trainer(model, arguments, train_dataset=rows, eval_dataset=rows, compute_loss_func=compute_loss)


def by_hand(folder, *losses):
    """A step of gradient descent on the whole batch for each loss."""
    model = AutoModelForCausalLM.from_pretrained(folder)
    optimiser = torch.optim.SGD(model.parameters(), RATE)
    for loss in losses:
        optimiser.zero_grad()
        loss(model(TOKENS).logits[:, :-1].transpose(1, 2), LABELS[:, 1:]).backward()
        optimiser.step()
    return model.state_dict()


EXPERTS = {"num_experts": 4, "num_experts_per_tok": 2, "moe_intermediate_size": 8}
EXPERTS |= {"output_router_logits": True, "router_aux_loss_coef": 0.5}


@pytest.mark.parametrize("kind", ["plain", "experts", "prompt tuning"])
def test_cross_entropy_trains_as_the_models_own_loss(folder, text_model, tmp_path, kind):
    folder = text_model("qwen3_moe", **EXPERTS) if kind == "experts" else folder
    losses = (None, for_causal_lm(nn.CrossEntropyLoss(), router_aux_loss_coef=0.5))
    own, ours = (
        make_trainer(folder, tmp_path, loss, batch=2, prompt=kind == "prompt tuning") for loss in losses
    )
    assert ours.train().training_loss == pytest.approx(own.train().training_loss)
    assert_close(ours.model.state_dict(), own.model.state_dict())
    assert ours.evaluate()["eval_loss"] == pytest.approx(own.evaluate()["eval_loss"])


@pytest.mark.parametrize("batch", [1, 4])
@pytest.mark.parametrize(
    "loss",
    [
        arc_losses.FocalLoss(),
        partial(F.dual_focal_loss, gamma=1.0),
        arc_losses.CircularReplicaLoss(replicas=1),
    ],
    ids=["focal", "function", "circular"],
)
def test_accumulated_updates_are_those_of_the_whole_batch(folder, tmp_path, loss, batch):
    (trainer := make_trainer(folder, tmp_path, for_causal_lm(loss), batch=batch)).train()
    assert_close(trainer.model.state_dict(), by_hand(folder, loss, loss))


def test_a_scheduled_loss_follows_the_trainers_progress(folder, tmp_path):
    loss, seen = arc_losses.WrongTokenLoss(), []

    def progress():
        seen.append(trainer.state.global_step / max(1, trainer.state.max_steps))
        return seen[-1]

    (trainer := make_trainer(folder, tmp_path, for_causal_lm(loss, progress=progress), batch=4)).train()
    assert seen == [0, 0.5]
    assert_close(trainer.model.state_dict(), by_hand(folder, *(partial(loss, progress=p) for p in seen)))


def split_loss(compute_loss, logits, rows):
    parts = zip(logits.split(rows), LABELS.split(rows), strict=True)
    return sum(compute_loss((part,), labels, num_items_in_batch=17) for part, labels in parts)


def test_class_weights_give_one_loss_however_the_batch_is_split():
    logits, weight = torch.randn(4, 8, 257, generator=torch.Generator().manual_seed(1)), torch.arange(257.0)
    module = arc_losses.FocalLoss(weight=weight)
    expected = (
        F.focal_loss(logits[:, :-1].transpose(1, 2), LABELS[:, 1:], weight=weight, reduction="sum") / 17
    )
    for rows in (1, 2, 4):
        assert_close(split_loss(for_causal_lm(module), logits, rows), expected)
    assert module.reduction == "mean"


@pytest.mark.parametrize("rows", [1, 2])
def test_the_wrong_token_loss_refuses_a_part_of_an_update_but_is_evaluated_on_one(rows):
    compute_loss = for_causal_lm(arc_losses.WrongTokenLoss(), progress=lambda: 0.5)
    logits = torch.randn(4, 8, 257, generator=torch.Generator().manual_seed(1))
    assert split_loss(compute_loss, logits, rows) > 0
    with pytest.raises(ValueError, match="gradient_accumulation_steps=1"):
        split_loss(compute_loss, logits.requires_grad_(), rows)


@pytest.mark.parametrize("average", [True, False])
@pytest.mark.parametrize("loss", [F.focal_loss, partial(F.wrong_token_loss, progress=0.5)])
def test_data_parallel_gives_the_loss_of_one_device(folder, tmp_path, monkeypatch, loss, average):
    """The Trainer counts and scales as on two GPUs. Its model sees the whole batch, as if gathered."""
    trainer = make_trainer(folder, tmp_path, for_causal_lm(loss), batch=4)
    trainer.args.average_tokens_across_devices = average
    labels = LABELS.clone()
    labels[3, -1] = 0  # an even count, which the Trainer halves without rounding

    def first_loss():
        batch = {"input_ids": TOKENS, "labels": labels}
        _, count = trainer.get_batch_samples(iter([batch]), 1, torch.device("cpu"))
        return trainer.training_step(trainer.model, batch, count), count.shape

    expected, _ = first_loss()
    monkeypatch.setattr(TrainingArguments, "n_gpu", 2)
    found, shape = first_loss()
    assert shape == (2, 1)
    assert_close(found, expected)


def test_an_update_without_labels_is_zero():
    logits = torch.ones(1, 8, 257, dtype=torch.bfloat16, requires_grad=True)
    value = for_causal_lm(nn.CrossEntropyLoss())({"logits": logits}, LABELS[3:], torch.tensor(0))
    assert (value.item(), value.dtype) == (0, torch.float32)
    assert not torch.autograd.grad(value, logits)[0].any()


def test_mistakes_are_named():
    with pytest.raises(ValueError, match="pass progress="):
        for_causal_lm(arc_losses.WrongTokenLoss())
    with pytest.raises(ValueError, match='no "labels"'):
        for_causal_lm(arc_losses.FocalLoss())({"logits": torch.ones(4, 8, 257)}, None)
    with pytest.raises(ValueError, match=r"need labels of shape \(4, 7\), not \(4, 8\)"):
        for_causal_lm(arc_losses.FocalLoss())({"logits": torch.ones(4, 7, 257)}, LABELS)
    with pytest.raises(ValueError, match="pass router_aux_loss_coef="):
        for_causal_lm(arc_losses.FocalLoss())({"logits": torch.ones(4, 8, 257), "aux_loss": 1.0}, LABELS)
