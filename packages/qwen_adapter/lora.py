"""A fresh LoRA on a network's linear layers."""

from peft import LoraConfig, get_peft_model
from torch import nn
from transformers import Conv1D, PreTrainedModel

from qwen_adapter.linear import speed_up
from qwen_adapter.seeding import seeded

_MAMBAS = ("falcon_h1", "falcon_mamba", "mamba", "mamba2", "nemotron_h")
"""Their kernels read the weights of `out_proj` and `dt_proj` without calling those layers."""


def with_lora(network: PreTrainedModel, *, rank: int, seed: int) -> nn.Module:
    """Wraps the network's own layers."""
    speed_up(network)
    config = LoraConfig(
        r=rank,
        lora_alpha=rank,
        target_modules="all-linear",
        exclude_modules=["out_proj", "dt_proj"] if network.config.model_type in _MAMBAS else None,
        fan_in_fan_out=any(isinstance(module, Conv1D) for module in network.modules()),
    )
    with seeded(seed, "qwen/lora"):
        return get_peft_model(network, config)
