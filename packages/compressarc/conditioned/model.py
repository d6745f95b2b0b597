"""The conditioned network's last step: it may copy the input or a hint, and its output has a fixed place."""

import torch
import torch.nn.functional as F
from jaxtyping import Float
from torch import Tensor

from compressarc.conditioned.puzzle import GATE_SCALE, ConditionedPuzzle
from compressarc.conditioned.settings import Settings
from compressarc.graphs import Step
from compressarc.model import Model
from compressarc.network import Watcher
from compressarc.outputs import Heads, Output

_FIRST_GATE = 3
"""What the input's own colour adds to its logit at the start, where the grids keep their size."""


class ConditionedModel(Model):
    """With no size for the output, or with `copy_gates` off, it is CompressARC's model on other planes."""

    settings_type = Settings
    puzzle: ConditionedPuzzle

    def __call__(
        self,
        theta: Float[Tensor, " parameters"],
        noise: Float[Tensor, " latents"],
        step: int | Tensor,
        *,
        watch: Watcher | None = None,
    ) -> Output:
        output, puzzle = super().__call__(theta, noise, step, watch=watch), self.puzzle
        if not puzzle.gates or self.backend_for(theta) == "triton":  # whose kernels apply the gates
            return output
        copied = torch.from_numpy(puzzle.copies).to(theta) @ (GATE_SCALE * theta[-puzzle.gates :])
        logits, shown = output.heads.logits + copied[..., None], puzzle.demonstrations
        wanted = torch.from_numpy(puzzle.cells[:shown, 1]).to(theta.device)
        reduction = "none" if theta.is_cuda else "sum"  # there, its own sum is in another order each time
        cost = F.cross_entropy(logits[:shown, ..., 1], wanted, ignore_index=-1, reduction=reduction).sum()
        rows, columns = (torch.from_numpy(scores).to(theta) for scores in puzzle.top_left)
        return self._weighed(Output(output.kl, cost, Heads(logits, rows, columns)))

    def for_training(self, theta: Tensor) -> Step:
        """The graph would leave out the gates."""
        return self if self.puzzle.gates else super().for_training(theta)

    def initial_parameters(self, *, seed: int, decoder_seed: int | None = None) -> Tensor:
        theta = super().initial_parameters(seed=seed, decoder_seed=decoder_seed)
        if self.puzzle.gates and self.puzzle.keeps_size:
            theta[-self.puzzle.gates] = _FIRST_GATE / GATE_SCALE
        return theta
