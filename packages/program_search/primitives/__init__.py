"""The primitives that every search enumerates."""

from program_search.language import primitives_in
from program_search.primitives import (
    cells,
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
PRIMITIVES = tuple(primitives_in(value for module in _MODULES for value in vars(module).values()))
