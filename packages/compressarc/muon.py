"""Adam on one flat vector, in which the layers' matrices take Muon's update instead.

Jordan et al., "Muon: an optimizer for hidden layers in neural networks", 2024.
"""

import math
from collections import defaultdict
from collections.abc import Callable, Iterable
from typing import Any

import torch
from jaxtyping import Float
from torch import Tensor

from compressarc.builds import vector_path
from compressarc.fused.library import load
from compressarc.layout import Layout

QUINTIC, ITERATIONS = (3.4445, -4.775, 2.0315), 3
SIZE = 0.5
"""The root mean square of a matrix's update, as a share of the learning rate. It is about Adam's."""


def orthogonalised(matrices: Float[Tensor, "n rows columns"]) -> Float[Tensor, "n rows columns"]:
    """Newton-Schulz steps bring each singular value that isn't tiny near 1, and keep the directions."""
    a, b, c = QUINTIC
    x = matrices / (torch.linalg.matrix_norm(matrices, keepdim=True) + 1e-12)
    for _ in range(ITERATIONS):
        gram = x @ x.mT
        x = torch.baddbmm(x, torch.baddbmm(gram, gram, gram, beta=b, alpha=c), x, beta=a)
    return x


def stacks(layout: Layout) -> list[Tensor]:
    """Where the matrices that Muon updates lie in the vector, by shape. None is taller than wide."""
    by_shape = defaultdict(list)
    for name, shape in layout.shapes.items():
        if name.startswith("layer") and len(shape) > 1 and min(shape[-2:]) > 2:
            places = layout.starts[name] + torch.arange(math.prod(shape)).view(-1, *shape[-2:])
            wide = places if shape[-2] <= shape[-1] else places.mT
            by_shape[wide.shape[1:]].append(wide)
    return [torch.cat(each) for each in by_shape.values()]


class Muon(torch.optim.Adam):
    """A matrix's momentum is Adam's first moment, so the state is Adam's."""

    def __init__(
        self, parameters: Iterable[Tensor], layout: Layout, *, kernel: bool = False, **options: Any
    ) -> None:
        """With `kernel`, C++ orthogonalises the matrices of a float32 vector on a CPU."""
        super().__init__(parameters, **options)
        self._library = load(vector_path()) if kernel else None
        found = stacks(layout)
        self._shapes = [stack.shape for stack in found]
        self._places = torch.cat([torch.arange(0), *(stack.flatten() for stack in found)])

    def step(self, closure: Callable[[], Any] | None = None) -> Any:
        [theta] = self.param_groups[0]["params"]
        places = self._places = self._places.to(theta.device)
        matrices = theta.detach().index_select(0, places)
        loss = super().step(closure)
        momentum, sizes = (
            self.state[theta]["exp_avg"].index_select(0, places),
            [s.numel() for s in self._shapes],
        )
        for stack, moment, shape in zip(
            matrices.split(sizes), momentum.split(sizes), self._shapes, strict=True
        ):
            rate = self.param_groups[0]["lr"] * SIZE * shape[-1] ** 0.5
            if not self._by_kernel(stack, moment, shape, rate):
                stack.view(shape).sub_(orthogonalised(moment.view(shape)), alpha=rate)
        theta.detach().index_copy_(0, places, matrices)
        return loss

    def _by_kernel(self, stack: Tensor, moment: Tensor, shape: torch.Size, rate: float) -> bool:
        """Whether the kernel has made the update. It refuses large matrices, which a user's step may have."""
        if not (self._library and stack.is_cpu and stack.dtype == torch.float32):
            return False
        return not self._library.muon_update(stack.data_ptr(), moment.data_ptr(), *shape, rate)
