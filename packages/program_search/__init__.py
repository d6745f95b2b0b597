"""Finds the shortest readable program that explains an ARC task. It trains nothing."""

from program_search.language import Primitive, primitive
from program_search.parsing import ProgramError, parse
from program_search.primitives import OPERATIONS, PRIMITIVES
from program_search.programs import Program
from program_search.regions import Objects
from program_search.results import Hint, Result
from program_search.searching import Search, search
from program_search.settings import NUMERICS, Settings
from program_search.values import NONE, Colour, Count, Mask, Numbers, Original, Plane, Size

__all__ = [
    "NONE",
    "NUMERICS",
    "OPERATIONS",
    "PRIMITIVES",
    "Colour",
    "Count",
    "Hint",
    "Mask",
    "Numbers",
    "Objects",
    "Original",
    "Plane",
    "Primitive",
    "Program",
    "ProgramError",
    "Result",
    "Search",
    "Settings",
    "Size",
    "parse",
    "primitive",
    "search",
]
