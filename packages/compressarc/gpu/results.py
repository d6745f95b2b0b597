"""What a pass gives, in one flat buffer: the 18 KLs, the reconstruction, and then the three heads."""

import numpy as np
import triton.language as tl
from torch import Tensor

from compressarc.gpu.launching import Chain, Kernel, Pointer
from compressarc.gpu.plan import Plan
from compressarc.gpu.tiles import field, read
from compressarc.outputs import output_places

_COSTS = tl.constexpr(256)


@Kernel
def sum_costs(spans: Pointer, costs: Pointer, values: Pointer) -> None:
    count, total = field(spans, 1), tl.full((_COSTS,), 0, tl.float64)
    for done in range(0, count, _COSTS):
        number = done + tl.arange(0, _COSTS)
        total += read(costs, field(spans, 0) + number, number < count).to(tl.float64)
    tl.store(values + tl.program_id(0), tl.sum(total).to(tl.float32))


class Results:
    def __init__(self, plan: Plan) -> None:
        self._plan, self.places = plan, [places.numpy() for places in output_places(plan.puzzle)]
        self.sizes = [places.size for places in self.places]
        self.values = plan.zeros(sum(self.sizes))
        self.upstream = plan.zeros(sum(self.sizes))
        """The gradient of each value, as a backward pass is given it."""
        self.d_heads = plan.zeros(sum(self.sizes))
        """What the reconstruction adds to that."""
        self.grids = np.argwhere(plan.puzzle.cells[:, :, 0, 0] >= 0)
        """The example and side of each known one."""
        self.costs = plan.zeros(len(plan.all_tiles) + len(self.grids))
        """Each tile's KL, and then each known grid's cost."""

    def totals(self) -> Chain:
        tiles = self._plan.all_tiles
        spans = [(span.start, len(span)) for span in tiles.spans.values()] + [(len(tiles), len(self.grids))]
        return Chain([sum_costs(len(spans), self._plan.table(spans), self.costs, self.values)])

    def split(self, flat: Tensor) -> list[Tensor]:
        return [piece.view(at.shape) for piece, at in zip(flat.split(self.sizes), self.places, strict=True)]
