"""A loss as the ``compute_loss_func`` of Hugging Face's Trainer. Nothing here imports transformers."""

import copy
import inspect
from collections.abc import Callable, Mapping
from typing import Any

import torch
from jaxtyping import Float, Integer
from torch import Tensor, nn

from arc_losses.functional._positions import at_least_float32

_IGNORED = -100


def for_causal_lm(
    loss: Callable[..., Tensor],
    *,
    progress: Callable[[], float] | None = None,
    router_aux_loss_coef: float | None = None,
) -> Callable[..., Tensor]:
    """Has each position predict the next label, and divides the summed loss by the update's token count.

    ``loss`` is a module or a function that is called as ``cross_entropy`` is. A scheduled loss also needs
    ``progress``, which is called at every batch and returns the share of training that is done. A mixture of
    experts needs its config's ``router_aux_loss_coef``, since the Trainer shows this function no model.

    >>> compute_loss = for_causal_lm(nn.CrossEntropyLoss())
    >>> compute_loss({"logits": torch.zeros(1, 3, 2)}, torch.tensor([[0, 1, -100]]))  # log 2
    tensor(0.6931)
    """
    if not callable(loss) or isinstance(loss, type):
        raise ValueError(f"loss must be a module or a function, such as FocalLoss(), not {loss!r}")
    arguments = inspect.signature(loss.forward if isinstance(loss, nn.Module) else loss).parameters
    schedule = arguments.get("progress")
    if progress is None and schedule is not None and schedule.default is schedule.empty:
        raise ValueError(
            "this loss follows a schedule, so pass progress=lambda: "
            "trainer.state.global_step / max(1, trainer.state.max_steps)"
        )
    if progress is not None and not callable(progress):
        raise ValueError(f"progress must be a function that returns the share done, not {progress!r}")
    adds_up = "reduction" in arguments or hasattr(loss, "reduction")

    def summed(logits: Float[Tensor, "tokens classes"], target: Integer[Tensor, " tokens"]) -> Tensor:
        options = {"progress": progress()} if progress and schedule else {}
        if isinstance(loss, nn.Module):
            loss.to(logits.device)  # the Trainer moves only the model
        if not adds_up:
            return loss(logits, target, **options) * len(target)
        if "reduction" in arguments:
            return loss(logits, target, reduction="sum", **options)
        summing: Any = copy.copy(loss)
        summing.reduction = "sum"
        return summing(logits, target, **options)

    def compute_loss(
        outputs: Any, labels: Tensor | None, num_items_in_batch: Tensor | int | None = None
    ) -> Tensor:
        if labels is None:
            raise ValueError('the batch has no "labels"; for a causal model they are a copy of "input_ids"')
        logits, target = _labelled(outputs["logits"] if isinstance(outputs, Mapping) else outputs[0], labels)
        # Under DataParallel the count comes once for each GPU, and the Trainer makes up for their sum.
        counts = torch.as_tensor(len(target) if num_items_in_batch is None else num_items_in_batch)
        if not adds_up and logits.requires_grad and len(target) and num_items_in_batch is not None:
            _check_whole(labels, counts)
        total = summed(logits, target) if len(target) else logits.sum()
        tokens = counts.sum().to(total.device)
        return total / tokens.where(tokens > 0, 1) + _balancing(outputs, router_aux_loss_coef)

    return compute_loss


def _labelled(logits: Tensor, labels: Tensor) -> tuple[Float[Tensor, "tokens classes"], Tensor]:
    """The logits that predict a label, and those labels. Prompt tuning puts places before the first."""
    same_rows = logits.ndim == labels.ndim + 1 and logits.shape[:-2] == labels.shape[:-1]
    if not same_rows or (virtual := logits.shape[-2] - labels.shape[-1]) < 0:
        raise ValueError(
            f"logits of shape {tuple(logits.shape)} need labels of shape {tuple(logits.shape[:-1])}, "
            f"not {tuple(labels.shape)}"
        )
    following = nn.functional.pad(labels.to(logits.device), (virtual, 1), value=_IGNORED)[..., 1:]
    counted = following != _IGNORED
    return logits[counted].to(at_least_float32(logits.dtype)), following[counted]


def _check_whole(labels: Tensor, counts: Tensor) -> None:
    """The Trainer counts each row's first label for some models, and may divide its count among GPUs."""
    own = [int((part != _IGNORED).sum()) for part in (labels, labels[..., 1:])]
    if float(counts.max()) not in (*own, *(count // counts.numel() for count in own)):
        raise ValueError(
            "a loss with no `reduction`, such as the wrong-token loss, averages over a whole update and "
            "can't be added up from parts: use gradient_accumulation_steps=1, in one process"
        )


def _balancing(outputs: Any, coefficient: float | None) -> Tensor | float:
    """What a mixture of experts adds to its own loss."""
    if not isinstance(outputs, Mapping) or (balance := outputs.get("aux_loss")) is None:
        return 0.0
    if coefficient is None:
        raise ValueError(
            "the model has a balancing loss, so pass router_aux_loss_coef=model.config.router_aux_loss_coef"
        )
    return coefficient * torch.as_tensor(balance).float().mean()
