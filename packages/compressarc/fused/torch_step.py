"""A step with no kernel, run by PyTorch between the kernels and on their buffers."""

import math
from collections.abc import Iterator, Mapping

import torch
from torch import Tensor

from compressarc.architecture import Stage
from compressarc.canvas import Canvas
from compressarc.fused.library import Pass
from compressarc.fused.plan import Plan
from compressarc.layers import apply_channels_last


class Rows(Mapping[str, Tensor]):
    """Buffers with a row for each position. One with directions is reordered, and only if it is `read`."""

    def __init__(self, plan: Plan, buffers: Mapping[str, Tensor], *, needs_gradient: bool = False) -> None:
        self._plan, self._buffers, self._needs_gradient = plan, dict(buffers), needs_gradient
        self._rows: dict[str, Tensor] = {}
        self.read: dict[str, Tensor] = {}
        """Clear it when the buffers have changed."""

    def __getitem__(self, s: str) -> Tensor:
        if s not in self.read:
            buffer = self._buffers[s]
            if s not in self._rows:
                shape = (buffer.numel() // buffer.shape[-1], buffer.shape[-1])
                with torch.inference_mode(False):
                    rows = buffer.new_empty(shape) if "d" in s else buffer.view(shape)
                    self._rows[s] = rows.detach().requires_grad_(self._needs_gradient)
            if "d" in s:
                self._plan.reorder(s, buffer, self._rows[s])
            self.read[s] = self._rows[s]
        return self.read[s]

    def __iter__(self) -> Iterator[str]:
        return iter(self._buffers)

    def __len__(self) -> int:
        return len(self._buffers)

    def overwrite(self, values: Mapping[str, Tensor]) -> None:
        """A value may be a view of one of the buffers, and is then copied before any is written."""
        written = {self._buffers[s].untyped_storage().data_ptr() for s in values}
        values = {s: v.clone() if v.untyped_storage().data_ptr() in written else v for s, v in values.items()}
        for s, value in values.items():
            if "d" in s:
                self._plan.reorder(s, self._buffers[s], value.float().contiguous(), back=True)
            else:
                self[s].copy_(value)


class TorchStep:
    """Is run as a `Kernel` is. Autograd's graph takes the place of the tape.

    A small task's time goes on the number of PyTorch calls, so every view is made once, and kept.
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
        self._stage, self._canvas, layout = stage, canvas, plan.layout
        self._x, self._out, self._g = Rows(plan, x, needs_gradient=bool(g)), Rows(plan, out), Rows(plan, g)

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
        self._x.read.clear()
        with torch.set_grad_enabled(bool(shared.training)):
            updated = apply_channels_last(self._stage, self._x, self._weights, self._canvas)
        with torch.no_grad():
            self._out.overwrite({s: updated[s] if s in updated else self._x[s] for s in self.out})
        self._updated = updated if shared.training else {}

    def _backward(self, shared: Pass) -> None:
        updated, self._updated = self._updated, {}
        x, g = self._x.read, self._g
        g.read.clear()
        live = [s for s in updated if updated[s].requires_grad]
        inputs, upstream = [*x.values(), *self._leaves.values()], [g[s] for s in live]
        outputs = [updated[s] for s in live]
        found = torch.autograd.grad(outputs, inputs, upstream, allow_unused=True) if live else ()
        dx, d_leaves = dict(zip(x, found, strict=False)), found[len(x) :]
        if d_leaves:
            pairs = zip(d_leaves, self._leaves.values(), strict=True)
            flat = [leaf.new_zeros(leaf.numel()) if d is None else d.flatten() for d, leaf in pairs]
            shared.d_vector[self._place] += torch.cat(flat)
        # A tensor that the step left alone also keeps the gradient that it had.
        totals = {s: d if s in updated else d + g[s] for s, d in dx.items() if d is not None}
        totals |= {s: torch.zeros_like(g[s]) for s in updated if s not in totals}
        g.overwrite(totals)
