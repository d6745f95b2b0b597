"""A small Qwen3 to pretrain, whose first layers start by looking at a cell's neighbours."""

from typing import Any

import torch
from transformers import AutoModelForCausalLM, Qwen3Config

from qwen_adapter.arguments import expect
from qwen_adapter.model import GridModel
from qwen_adapter.seeding import seeded
from qwen_adapter.settings import Shape
from qwen_adapter.source import FORMAT
from qwen_adapter.tokens import VOCABULARY

_NEIGHBOURS = (
    *((1, 0, 0), (1, 0, -1), (0, -1, 0), (0, 0, -2), (1, 0, 1), (1, 1, 0)),
    *((1, -1, 0), (1, 1, 1), (1, 1, -1), (1, -1, 1), (1, -1, -1), (1, 0, 0)),
)
"""From the cell to be predicted: grids back, rows down and columns to the right. One for each head."""

_GAIN = 3.5
"""Of the normalised queries and keys. It puts about nine tenths of a head's attention on its one cell."""
_CONSTANT, _AMPLITUDE = 2.0, 3.0


def create(shape: Shape, *, seed: int = 0) -> GridModel:
    """An untrained model with aligned positions. Only its initial weights differ from any other Qwen3's."""
    expect(shape=(shape, Shape))
    config = Qwen3Config(
        vocab_size=VOCABULARY,
        hidden_size=shape.hidden,
        intermediate_size=shape.intermediate,
        num_hidden_layers=shape.layers,
        num_attention_heads=shape.heads,
        num_key_value_heads=shape.key_value_heads,
        head_dim=shape.head_size,
        max_position_embeddings=64 * shape.stride**2,  # the 32 examples that a task may have
        rope_parameters={"rope_type": "default", "rope_theta": float(shape.stride**2)},
        tie_word_embeddings=False,
    )
    config.grid_tokens = {"format": FORMAT, "stride": shape.stride}
    with seeded(seed, "qwen/weights"):
        network = AutoModelForCausalLM.from_config(config, dtype=torch.float32)
    _aim_at_neighbours(network.model, shape)
    return GridModel(network)


@torch.no_grad()
def _aim_at_neighbours(body: Any, shape: Shape) -> None:
    """Rotary attention from a constant query to a constant key peaks at a distance set by their phases.

    Qwen3 has no biases, so a sixth of each embedding holds the constant.
    """
    constants = max(1, shape.hidden // 6)
    embeddings = body.embed_tokens.weight
    embeddings /= embeddings.std()
    embeddings[:, :constants] = _CONSTANT

    def aim(projection: Any, distances: list[int]) -> None:
        angles = -torch.tensor(distances)[:, None] * body.rotary_emb.inv_freq
        phases = torch.cat([angles.cos(), angles.sin()], dim=1).flatten()
        projection.weight[:, :constants] += _AMPLITUDE / (constants * _CONSTANT) * phases[:, None]

    # A token predicts the cell after its own, hence the 1.
    distances = [
        (grids * shape.stride - rows) * shape.stride - columns - 1 for grids, rows, columns in _NEIGHBOURS
    ]
    aimed = min(len(distances) // shape.heads, (shape.layers + 1) // 2)
    for index, layer in enumerate(body.layers[:aimed]):
        attention = layer.self_attn
        aim(attention.q_proj, distances[index * shape.heads :][: shape.heads])
        aim(attention.k_proj, [0] * shape.key_value_heads)
        attention.q_norm.weight.fill_(_GAIN)
        attention.k_norm.weight.fill_(_GAIN)
