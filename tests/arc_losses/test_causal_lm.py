"""`for_causal_lm`, by itself and under Hugging Face's Trainer."""

from functools import partial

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


def make_trainer(folder, output, compute_loss, *, batch, steps=2):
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


def test_cross_entropy_trains_as_the_models_own_loss(folder, tmp_path):
    losses = (None, for_causal_lm(nn.CrossEntropyLoss()))
    own, ours = (make_trainer(folder, tmp_path, loss, batch=2) for loss in losses)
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


def test_the_wrong_token_loss_weighs_each_part_by_its_tokens():
    logits = torch.randn(4, 8, 257, generator=torch.Generator().manual_seed(1))
    logits[0, :3].scatter_(1, LABELS[0, 1:4, None], 9.0)
    each = [F.wrong_token_loss(logits[row, :-1], LABELS[row, 1:], progress=0.5) for row in range(3)]
    found = split_loss(for_causal_lm(arc_losses.WrongTokenLoss(), progress=lambda: 0.5), logits, 1)
    assert_close(found, (7 * each[0] + 7 * each[1] + 3 * each[2]) / 17)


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
    with pytest.raises(ValueError, match=r"need labels of shape \(4, 9\), not \(4, 8\)"):
        for_causal_lm(arc_losses.FocalLoss())({"logits": torch.ones(4, 9, 257)}, LABELS)
