"""CompressARC from latents to loss, in plain PyTorch. This is the definition that the kernels follow.

Liao and Gu, "ARC-AGI Without Pretraining", arXiv 2512.06104.
"""

from collections.abc import Callable, Mapping

import numpy as np
import torch
import torch.nn.functional as F
from jaxtyping import Float
from torch import Tensor

from compressarc.architecture import PUBLISHED, TENSORS, Architecture
from compressarc.canvas import Canvas
from compressarc.latents import decode_latent
from compressarc.layers import apply
from compressarc.layout import Layout
from compressarc.multitensor import Multitensor, Weights
from compressarc.outputs import Heads, Output
from compressarc.parameters import named_views
from compressarc.puzzle import Puzzle
from compressarc.reconstruction import Reconstruction

Watcher = Callable[[str, dict[str, Tensor]], None]
"""Is shown each stage's name and the tensors that it updated, channels last."""


class TorchNetwork:
    """One puzzle's network, for parameters of the device and precision of `like`."""

    def __init__(self, puzzle: Puzzle, like: Tensor, architecture: Architecture = PUBLISHED) -> None:
        self.layout = Layout(puzzle, architecture)
        self.canvas = Canvas.of(puzzle, like)
        self.reconstruction = Reconstruction(puzzle, like)
        self.beyond_grids = {
            axis: like.new_tensor(1000 * (np.arange(puzzle.lengths[axis]) >= longest[:, None]))[..., None]
            for axis, longest in zip("hw", puzzle.extent.max(axis=1).T, strict=True)
        }

    def __call__(
        self,
        theta: Float[Tensor, " parameters"],
        noise: Float[Tensor, " latents"],
        step: int | Tensor,
        watch: Watcher | None = None,
    ) -> Output:
        def seen(stage: str, updated: Multitensor) -> Multitensor:
            if watch:
                watch(stage, {s: self.canvas.channels_last(tensor, s) for s, tensor in updated.items()})
            return updated

        parameters = named_views(self.layout, theta)
        x, kl = self.latents(parameters, noise)
        seen("decode", x)
        for stage in self.layout.stages:
            updated = apply(stage, x, self.weights(parameters, stage.name), self.canvas)
            x = updated if stage.step == "norm" else x | seen(stage.name, updated)
        heads = self.heads(parameters, x)
        return Output(kl, self.reconstruction(heads, theta.new_zeros(()) + step), heads)

    def latents(self, parameters: Mapping[str, Tensor], noise: Tensor) -> tuple[Multitensor, Tensor]:
        latent, decoder = self.weights(parameters, "latent"), self.weights(parameters, "decode")
        x, kl = {}, {}
        for s, piece in zip(TENSORS, noise.split(self.layout.noise_sizes), strict=True):
            x[s], kl[s] = decode_latent(latent[s], decoder[s], piece.view(self.layout.latents[s]))
        return x, torch.stack(list(kl.values()))

    def heads(self, parameters: Mapping[str, Tensor], x: Multitensor) -> Heads:
        def scores(axis: str) -> Tensor:
            features = self.canvas.channels_last(x[f"e{axis}"], f"e{axis}")
            raw = features @ parameters["size_head.weight"] + parameters["size_head.bias"]
            return raw - self.beyond_grids[axis]

        colours = (
            self.canvas.channels_last(x["echw"], "echw") @ parameters["head.weight"]
            + 100 * parameters["head.bias"]
        )
        with_black = F.pad(colours, (0, 0, 0, 0, 0, 0, 1, 0))
        return Heads(with_black, scores("h"), scores("w"))

    def weights(self, parameters: Mapping[str, Tensor], group: str) -> Weights:
        names = self.layout.groups[group]
        return {s: {role: parameters[name] for role, name in roles.items()} for s, roles in names.items()}
