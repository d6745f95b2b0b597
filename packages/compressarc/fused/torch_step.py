"""A step with no kernel, run by PyTorch between the kernels and on their buffers."""

import math
from collections.abc import Mapping

import torch
from torch import Tensor

from compressarc.architecture import Stage
from compressarc.canvas import Canvas
from compressarc.fused.library import Pass
from compressarc.fused.plan import Plan
from compressarc.layers import apply_channels_last


class TorchStep:
    """Is run as a `Kernel` is. Autograd's graph takes the place of the tape.

    A small task's time goes on the number of PyTorch calls, so the views of its inputs are made once, here.
    """

    def __init__(
        self,
        stage: Stage,
        plan: Plan,
        canvas: Canvas,
        x: Mapping[str, Tensor],
        out: Mapping[str, Tensor],
        g: Mapping[str, Tensor],
    ) -> None:
        self.name, self.step, self.out = stage.name, stage.step, out
        self._stage, self._canvas, self._plan, layout = stage, canvas, plan, plan.layout
        self._buffers = {s: x[s] for s in (stage.weights if stage.step == "read_planes" else x)}
        self._x = {
            s: _rows(buffer, s).detach().requires_grad_(bool(g)) for s, buffer in self._buffers.items()
        }
        self._g = dict(g)

        # A stage's parameters lie together in the vector, and are copied from it for each pass.
        group = layout.groups[stage.name]
        shapes = {name: shape for name, shape in layout.shapes.items() if name.startswith(f"{stage.name}.")}
        sizes = [math.prod(shape) for shape in shapes.values()]
        start = min((layout.starts[name] for name in shapes), default=0)
        self._place, self._parameters = slice(start, start + sum(sizes)), x["echw"].new_empty(sum(sizes))
        pieces = zip(shapes, self._parameters.split(sizes or 1), strict=False)
        self._leaves = {n: piece.view(shapes[n]).detach().requires_grad_(bool(g)) for n, piece in pieces}
        self._weights = {
            s: {role: self._leaves[n] for role, n in roles.items()} for s, roles in group.items()
        }

    def run(self, direction: str, shared: Pass) -> None:
        (self._forward if direction == "forward" else self._backward)(shared)

    def _forward(self, shared: Pass) -> None:
        self._parameters.copy_(shared.vector.detach()[self._place])
        for s in (s for s in self._x if "d" in s):
            self._plan.reorder(s, self._buffers[s], self._x[s])
        with torch.set_grad_enabled(bool(shared.training)):
            updated = apply_channels_last(self._stage, self._x, self._weights, self._canvas)
        with torch.no_grad():
            self._overwrite(self.out, {s: updated.get(s, self._x[s]) for s in self.out})
        self._updated = updated if shared.training else {}

    def _backward(self, shared: Pass) -> None:
        updated, self._updated = self._updated, {}
        live = [s for s in updated if updated[s].requires_grad]
        inputs, upstream = [*self._x.values(), *self._leaves.values()], [self._gradient(s) for s in live]
        found = torch.autograd.grad([updated[s] for s in live], inputs, upstream, allow_unused=True)
        dx, d_leaves = dict(zip(self._x, found, strict=False)), found[len(self._x) :]
        if d_leaves:
            pairs = zip(d_leaves, self._leaves.values(), strict=True)
            flat = [leaf.new_zeros(leaf.numel()) if d is None else d.flatten() for d, leaf in pairs]
            shared.d_vector[self._place] += torch.cat(flat)
        # A tensor that the step left alone also keeps the gradient that it had.
        totals = {s: d if s in updated else d + self._gradient(s) for s, d in dx.items() if d is not None}
        totals |= {s: torch.zeros_like(self._x[s]) for s in updated if s not in totals}
        self._overwrite(self._g, totals)

    def _gradient(self, s: str) -> Tensor:
        rows = _rows(self._g[s], s)
        if "d" in s:
            self._plan.reorder(s, self._g[s], rows)
        return rows

    def _overwrite(self, buffers: Mapping[str, Tensor], values: Mapping[str, Tensor]) -> None:
        """A value may be a view of one of the buffers, and is then copied before any is written."""
        written = {buffers[s].untyped_storage().data_ptr() for s in values}
        values = {s: v.clone() if v.untyped_storage().data_ptr() in written else v for s, v in values.items()}
        for s, value in values.items():
            if "d" in s:
                self._plan.reorder(s, buffers[s], value.float().contiguous(), back=True)
            else:
                buffers[s].view(value.shape).copy_(value)


def _rows(buffer: Tensor, tensor: str) -> Tensor:
    """The buffer with a row for each position; or, if its rows are in another order, room for them."""
    channels = buffer.shape[-1]
    return (
        buffer.new_empty(buffer.numel() // channels, channels) if "d" in tensor else buffer.view(-1, channels)
    )
