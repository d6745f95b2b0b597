"""A user's file, which stored runs name by its content."""

from dataclasses import dataclass

from arclab import Method
from arclab.methods import CompressARCMethod
from compressarc import layer_step
from program_search import Plane, primitive


@layer_step(lambda tensor, channels: None)
def step(x, weights, canvas):
    return {}


@primitive()
def same(plane: Plane) -> Plane:
    """The plane itself."""
    return plane


@dataclass(frozen=True, kw_only=True)
class Own(Method):
    rate: float = 1.0


class Deep(CompressARCMethod):
    pass
