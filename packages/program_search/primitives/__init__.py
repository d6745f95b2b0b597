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
    layouts,
    lines,
    measures,
    movement,
    objects,
    paths,
    patterns,
    placing,
    relations,
    selection,
    shaping,
    sizes,
    steps,
    summaries,
    traits,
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
ON_OBJECTS = tuple(_declared(traits, relations, placing, shaping, paths, layouts))
"""Those that the search over objects tries likewise."""
OPERATIONS = {
    each.name: each
    for each in (*_declared(steps, conditions, views, each_object, fitted, sizes), *_SEARCHED, *ON_OBJECTS)
}
