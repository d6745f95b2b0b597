"""The table of operations: all that these modules declare. Adding one needs only its declaration."""

from types import ModuleType

from program_search.language import Primitive
from program_search.primitives import (
    cells,
    colouring,
    conditions,
    copies,
    cutting,
    drawing,
    each_object,
    fitted,
    growing,
    lines,
    measures,
    movement,
    objects,
    patterns,
    selection,
    sizes,
    steps,
    summaries,
    views,
)


def _declared(*modules: ModuleType) -> list[Primitive]:
    found = (each for module in modules for each in vars(module).values() if isinstance(each, Primitive))
    return list(dict.fromkeys(found))


_SEARCHED = _declared(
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
PRIMITIVES = tuple(each for each in _SEARCHED if each.is_listed)
"""Those that every search tries with every choice of arguments."""
OPERATIONS = {
    each.name: each for each in _declared(steps, conditions, views, each_object, fitted, sizes) + _SEARCHED
}
