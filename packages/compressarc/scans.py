"""The two steps that move values across the canvas, each slice of a tensor in its own direction."""

from collections.abc import Callable
from typing import Any

import torch
import torch.nn.functional as F
from jaxtyping import Float, Int
from torch import Tensor

from compressarc.canvas import Canvas, Lines
from compressarc.multitensor import Multitensor, Weights, add_projected, norm, project

Cells = Float[Tensor, "4 e c d cell"]


def cummax(x: Multitensor, weights: Weights, canvas: Canvas) -> Multitensor:
    """Casts rays: the running maximum along each line, scaled to the line's range."""

    def scan(y: Cells) -> Cells:
        run, low, high = _extremes(y[:, :, :, 0::2], canvas.straight)
        low, high = low - 1e-3, high + 1e-3
        straight = _gather((2 * (run - low) / (high - low) - 1).flatten(-2), canvas.straight.slots)

        run, low, high = _extremes(y[:, :, :, 1::2], canvas.diagonal)
        diagonal = _gather((2 * (run - low) / (high - low + 1e-5) - 1).flatten(-2), canvas.diagonal.slots)
        return torch.stack([straight, diagonal * canvas.mask.flatten(-2)], dim=4).flatten(3, 4)

    return _travel(scan, x, weights, canvas)


def shift(x: Multitensor, weights: Weights, canvas: Canvas) -> Multitensor:
    """Moves every value by one cell."""

    def step(y: Cells) -> Cells:
        return _gather(F.pad(y, (0, 1)), canvas.predecessors)

    return _travel(step, x, weights, canvas)


def _travel(
    move: Callable[[Tensor], Tensor], x: Multitensor, weights: Weights, canvas: Canvas
) -> Multitensor:
    """Even channels travel with their slice and odd ones against it, and they come out in that order."""
    updated = {}
    for s, w in weights.items():
        reordered = torch.cat([w["in"][:, 0::2], w["in"][:, 1::2]], dim=1)
        y = canvas.unfold(project(x[s], reordered), s) * canvas.mask
        updated[s] = add_projected(x[s], norm(move(y.flatten(-2)).flatten(1)), w["out"])
    return updated


def _extremes(y: Cells, lines: Lines) -> tuple[Tensor, Tensor, Tensor]:
    """The running maximum, the minimum and the maximum of each line, as each of its cells sees them."""
    penalty = lines.penalty
    y = _gather(F.pad(y, (0, 1)), lines.cells).unflatten(-1, penalty.shape[-2:])
    run = RepeatableCummax.apply(y - penalty) if y.is_cuda else (y - penalty).cummax(-1).values
    low = (y + penalty).min(-1, keepdim=True).values
    return run + penalty, low - penalty, run[..., -1:] + penalty


class RepeatableCummax(torch.autograd.Function):
    """On a GPU, torch adds up the gradients of a maximum in another order each time."""

    @staticmethod
    def forward(ctx: Any, y: Tensor) -> Tensor:
        run, sources = y.cummax(-1)
        ctx.save_for_backward(sources)
        return run

    @staticmethod
    def backward(ctx: Any, d_run: Tensor) -> Tensor:
        [sources] = ctx.saved_tensors
        places = torch.arange(sources.shape[-1], device=sources.device)
        return torch.where(sources[..., None, :] == places[:, None], d_run[..., None, :], 0).sum(-1)


def _gather(y: Float[Tensor, "4 e c d _"], index: Int[Tensor, "4 1 1 d n"]) -> Float[Tensor, "4 e c d n"]:
    return y.gather(-1, index.expand(*y.shape[:-1], -1))
