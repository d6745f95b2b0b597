"""What a model makes of the demonstrations, decoded as the test inputs are."""

import torch
from torch import Tensor

from arc_tasks import Answer
from compressarc.decoding import decode, unpack
from compressarc.model import Model


@torch.no_grad()
def demonstration_outputs(model: Model, theta: Tensor, step: int, *, silenced: bool) -> Answer:
    """If `silenced`, an example's own latents are zero, since they could be holding its output."""
    theta, layout = theta.clone(), model.layout
    for s in (s for s in layout.latents if silenced and "e" in s):
        for role in ("mean", "offset"):
            theta.narrow(0, layout.starts[f"latent.{s}.{role}"], 4 * layout.positions(s)).zero_()
    noise = model.noise(theta, seed=model.settings.seed, step=step, purpose="check")
    shown = slice(model.puzzle.demonstrations)
    heads = (
        head[None, shown, ..., 1].nan_to_num().cpu().double().numpy()
        for head in model(theta, noise, step).heads
    )
    [guess] = decode(model.puzzle, *heads, examples=shown)
    return unpack(guess.packed)
