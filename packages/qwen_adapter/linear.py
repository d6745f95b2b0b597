"""Frozen linear layers that multiply with oneDNN. torch uses MKL, which is half as fast on AMD's AVX-512."""

from typing import Any

import torch
from torch import Tensor, nn

_CPU: dict[str, Any] = getattr(torch.cpu, "get_capabilities", dict)()  # older releases of torch don't say
PAYS = torch.backends.mkldnn.is_available() and "AMD" in _CPU.get("cpu_name", "") and _CPU.get("avx512_f")

LEAST_WEIGHTS = 2**18
"""A smaller layer loses more on each call than it gains."""


def speed_up(network: nn.Module) -> None:
    """Changes the large linear layers in place. Their numbers stay the same, up to rounding."""
    if not PAYS:
        return
    for layer in network.modules():
        if type(layer) is nn.Linear and layer.weight.numel() >= LEAST_WEIGHTS:
            layer.__class__ = _Linear


class _Linear(nn.Linear):
    def forward(self, input: Tensor) -> Tensor:
        is_plain = input.is_cpu and input.dtype == torch.float32 and not torch.is_autocast_enabled("cpu")
        if not is_plain or self.weight.requires_grad:
            return super().forward(input)
        product = _Product.apply(input, self.weight)
        return product if self.bias is None else product + self.bias


class _Product(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, input: Tensor, weight: Tensor) -> Tensor:
        context.weight = weight
        return torch.ops.mkldnn._linear_pointwise(input, weight, None, "none", [], "")

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, None]:
        return _Product.apply(gradient, context.weight.t()), None
