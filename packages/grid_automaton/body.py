"""The automaton that every arm shares, after Mordvintsev et al., "Growing Neural Cellular Automata"."""

import torch
from jaxtyping import Float, Int64
from torch import Tensor, nn
from torch.nn.functional import conv2d, embedding, linear, rms_norm

from arc_optim.seeds import generator
from grid_automaton.grids import COLOURS, PADDING

CHANNELS = 24
HIDDEN = 48
UPDATES = 6
NOISE = 0.15
# Adam moves every parameter about as fast, so this makes a rule that tells directions apart slower to learn
# than one that doesn't. A few demonstrations rarely show a symmetric rule in every direction.
DIRECTED_SCALE = 0.1

_SQUARED_DISTANCE = ((2, 1, 2), (1, 0, 1), (2, 1, 2))


class Body(nn.Module):
    """Each cell holds a vector, and one small network updates it from its 3×3 neighbourhood, repeatedly."""

    def __init__(self, seed: int) -> None:
        super().__init__()
        random = generator(seed, "automaton/body")
        self.colours = nn.Parameter(torch.randn(COLOURS, CHANNELS, generator=random))
        # One weight for the cell itself, one for its four sides and one for its four corners.
        self.symmetric = nn.Parameter(
            torch.randn(HIDDEN, CHANNELS, 3, generator=random) / (9 * CHANNELS) ** 0.5
        )
        self.directed = nn.Parameter(torch.zeros(HIDDEN, CHANNELS, 3, 3))
        self.bias = nn.Parameter(torch.zeros(HIDDEN))
        self.update = nn.Parameter(0.1 * torch.randn(CHANNELS, HIDDEN, generator=random) / HIDDEN**0.5)

    def forward(
        self, grids: Int64[Tensor, "grids height width"], noise: torch.Generator | None = None
    ) -> Float[Tensor, "grids height width channels"]:
        """The final state. With a generator, every update is disturbed by uniform noise, as in training."""
        kernel = self.symmetric[..., torch.tensor(_SQUARED_DISTANCE)] + DIRECTED_SCALE * self.directed
        kernel = kernel.contiguous(memory_format=torch.channels_last)
        # Padding stays zero, as the convolution's own border is, so no grid feels the size of another.
        inside = (grids != PADDING).unsqueeze(-1).to(kernel.dtype)
        state = embedding(grids.clamp(min=0), self.colours) * inside
        for _ in range(UPDATES):
            seen = conv2d(state.permute(0, 3, 1, 2), kernel, self.bias, padding=1).permute(0, 2, 3, 1)
            change = linear(seen.relu(), self.update)
            if noise is not None:
                reach = NOISE * 3**0.5
                change = change + torch.empty_like(change).uniform_(-reach, reach, generator=noise)
            state = state.addcmul(change, inside)
        return rms_norm(state, (CHANNELS,), eps=1e-6)
