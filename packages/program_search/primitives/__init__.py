"""The primitives that every search enumerates."""

from program_search.language import Primitive
from program_search.primitives import (
    cells,
    colouring,
    copies,
    cutting,
    drawing,
    growing,
    lines,
    measures,
    movement,
    objects,
    patterns,
    selection,
    summaries,
)

_MODULES = (
    selection,
    objects,
    measures,
    colouring,
    cells,
    cutting,
    growing,
    summaries,
    lines,
    drawing,
    patterns,
    movement,
    copies,
)
PRIMITIVES = tuple(
    dict.fromkeys(
        each for module in _MODULES for each in vars(module).values() if isinstance(each, Primitive)
    )
)
