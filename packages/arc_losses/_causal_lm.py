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
    loss: Callable[..., Tensor], *, progress: Callable[[], float] | None = None
) -> Callable[..., Tensor]:
    """Has each position predict the next label, and divides the summed loss by the update's token count.

    ``loss`` is a module or a function that is called as ``cross_entropy`` is. A scheduled loss also needs
    ``progress``, which is called at every batch and returns the share of training that is done.

    >>> compute_loss = for_causal_lm(nn.CrossEntropyLoss())
    >>> compute_loss({"logits": torch.zeros(1, 3, 2)}, torch.tensor([[0, 1, -100]]))  # log 2
    tensor(0.6931)
    """
    arguments = inspect.signature(loss.forward if isinstance(loss, nn.Module) else loss).parameters
    schedule = arguments.get("progress")
    if progress is None and schedule is not None and schedule.default is schedule.empty:
        raise ValueError(
            "this loss follows a schedule, so pass progress=lambda: "
            "trainer.state.global_step / max(1, trainer.state.max_steps)"
        )
    if progress is not None and not callable(progress):
        raise TypeError(f"progress must be a function that returns the share done, not {progress!r}")

    def summed(logits: Float[Tensor, "tokens classes"], target: Integer[Tensor, " tokens"]) -> Tensor:
        options = {"progress": progress()} if progress and schedule else {}
        if isinstance(loss, nn.Module):
            loss.to(logits.device)  # the Trainer moves only the model
        if "reduction" in arguments:
            return loss(logits, target, reduction="sum", **options)
        if hasattr(loss, "reduction"):
            summing: Any = copy.copy(loss)
            summing.reduction = "sum"
            return summing(logits, target, **options)
        return loss(logits, target, **options) * len(target)

    def compute_loss(
        outputs: Any, labels: Tensor | None, num_items_in_batch: Tensor | int | None = None
    ) -> Tensor:
        if labels is None:
            raise ValueError('the batch has no "labels"; for a causal model they are a copy of "input_ids"')
        logits = outputs["logits"] if isinstance(outputs, Mapping) else outputs[0]
        if logits.shape[:-1] != labels.shape:
            raise ValueError(
                f"logits of shape {tuple(logits.shape)} need labels of shape {tuple(logits.shape[:-1])}, "
                f"not {tuple(labels.shape)}"
            )
        following = nn.functional.pad(labels[..., 1:].to(logits.device), (0, 1), value=_IGNORED)
        counted = following != _IGNORED
        logits = logits[counted].to(at_least_float32(logits.dtype))
        total = summed(logits, following[counted]) if len(logits) else logits.sum()
        count = len(logits) if num_items_in_batch is None else num_items_in_batch
        tokens = torch.as_tensor(count, device=total.device)
        return total / tokens.where(tokens > 0, 1)

    return compute_loss
