"""A causal language model whose vocabulary is the grid tokens."""

import copy
from typing import Any

import torch
from jaxtyping import Float, Int64
from torch import Tensor, nn
from transformers import Cache, PreTrainedModel
from transformers.modeling_layers import GradientCheckpointingLayer

from arc_tasks import Augmentation, Grid, InputError, Task
from arc_tasks.augmentation import TRANSPOSE
from qwen_adapter.cost import RECOMPUTE_BYTES, activation_bytes
from qwen_adapter.tokens import Tokens, aligned_positions, encode_grid, encode_prompt, output_places


class GridModel(nn.Module):
    """`load` or `create` makes one. Dropout is always off, since it would draw on a global generator."""

    def __init__(self, network: PreTrainedModel) -> None:
        super().__init__()
        self.training = False
        self.network: Any = network.eval()
        self.stride: int | None = network.config.grid_tokens["stride"]
        """Of its aligned positions. None if they are consecutive, as in a model that learnt on text."""
        self.context: int | None = getattr(network.config.get_text_config(), "max_position_embeddings", None)

    def train(self, mode: bool = True) -> "GridModel":
        return self

    def forward(
        self, tokens: Tokens, *, cache: Cache | None = None, start: int = 0
    ) -> Float[Tensor, "places vocabulary"]:
        """The logits that follow each token from `start` on. The cache holds the tokens before that."""
        device = self.network.device
        options: dict[str, Any] = {"cache": cache} if cache is not None else {}
        if self.stride:
            positions = list(aligned_positions(tokens, self.stride))[start:]
            options["position_ids"] = torch.tensor([positions], device=device)
            # Without a mask, transformers takes each jump in the positions for the start of another sequence.
            options["attention_mask"] = torch.ones(1, len(tokens), dtype=torch.long, device=device)
        ids = torch.tensor([tokens[start:]], device=device)
        return self.network(input_ids=ids, use_cache=cache is not None, **options).logits[0]

    def outputs(self, tokens: Tokens) -> tuple[Float[Tensor, "places vocabulary"], Int64[Tensor, " places"]]:
        """Logits and targets for the output grids alone."""
        places = list(output_places(tokens))
        logits = self(tokens)[[place - 1 for place in places]]
        return logits, torch.tensor([tokens[place] for place in places], device=logits.device)

    def fits(self, tokens: Tokens) -> bool:
        return not self.context or self._span(tokens) <= self.context

    def check(self, task: Task) -> None:
        """Refuses a task unless it fits, however it is turned, with an answer as long as its longest grid."""
        if self.stride and (side := task.longest_side) >= self.stride:
            raise InputError(f"it has a grid of {side} cells a side, and the model takes {self.stride - 1}")
        need = 0
        for turned in (task, Augmentation(symmetry=TRANSPOSE).task(task)):
            prompt = encode_prompt(turned.demonstrations, max(turned.test_inputs, key=_length))
            need = max(need, self._span(prompt + encode_grid(max(turned.grids, key=_length))))
        if self.context and need > self.context:
            raise InputError(
                f"it needs a context of {need:,} positions, and the model has {self.context:,}; "
                "use a model with a longer one, or fewer demonstrations"
            )

    def copy(self, *, frozen: bool = False) -> "GridModel":
        """A frozen copy shares the weights' memory, yet can be wrapped and moved by itself."""
        # A recurrent layer may keep its last state, which can't be copied while it is part of a graph.
        kept = (value for module in self.modules() for value in vars(module).values())
        ready = {id(state): state.detach() for state in kept if isinstance(state, Tensor) and state.grad_fn}
        if frozen:
            ready |= {id(p): nn.Parameter(p.detach(), requires_grad=False) for p in self.parameters()}
        return copy.deepcopy(self, ready)

    def plan_for(self, tokens: int) -> None:
        """If a step on so many tokens would take much memory, has it recompute each layer: same numbers."""
        config = self.network.config.get_text_config()
        need = activation_bytes(tokens, layers=config.num_hidden_layers, width=config.hidden_size)
        if need > RECOMPUTE_BYTES and self.network.supports_gradient_checkpointing:
            self.network.activation_checkpointing_enable()
            for module in self.modules():
                if isinstance(module, GradientCheckpointingLayer):
                    module.training = True  # of the layer alone: its dropouts stay off

    def _span(self, tokens: Tokens) -> int:
        return max(aligned_positions(tokens, self.stride)) + 1 if self.stride else len(tokens)


def _length(grid: Grid) -> int:
    return len(encode_grid(grid))
