"""What the words of a program mean, from the table of operations."""

import re
from functools import cache

from program_search.primitives import OPERATIONS

Word = tuple[str, str]
"""A stretch of a line, and its meaning or nothing."""

_OTHERS = {
    "input": "The grid that the program was given. It never changes.",
    "grid": "The canvas as it was when this pass began.",
    "end": "Closes the block that began with a colon.",
    "->": "A key or a condition: the name before it stands for each object in turn.",
}
_LOOPS = ("for each ", "let ", "repeat ")


@cache
def _wordings() -> list[tuple[re.Pattern[str], str]]:
    """The longest first. A pattern has a group for each stretch that is the operation's own."""
    found = []
    for each in sorted(OPERATIONS.values(), key=lambda each: -len(each.phrase)):
        parts = [part.strip() for part in re.split(r"\{\w*\}", each.phrase or each.name)]
        pattern = ".+?".join(rf"(?<![\w-])({re.escape(part)})(?![\w-])" for part in parts if part.strip(":"))
        # A word such as `part` is an operation only before a bracket, or alone as a key.
        found.append((pattern + r"(?=\(|\))" * (not each.phrase), " ".join((each.__doc__ or "").split())))
    found += [(rf"(?<![\w-])({word})(?![\w-])", meaning) for word, meaning in _OTHERS.items()]
    return [(re.compile(pattern), meaning) for pattern, meaning in found]


def explained(line: str) -> list[Word]:
    """The whole line, in stretches.

    >>> [(text, bool(meaning)) for text, meaning in explained("paint red where coloured(input)")][:5]
    [('paint', True), (' red ', False), ('where', True), (' ', False), ('coloured', True)]
    """
    spans, free = [], line
    for pattern, meaning in _wordings():
        for match in list(pattern.finditer(free)):
            for start, stop in map(match.span, range(1, pattern.groups + 1)):
                spans.append((start, stop, meaning))
                free = free[:start] + "#" * (stop - start) + free[stop:]
    words, end = [], 0
    for start, stop, meaning in sorted(spans):
        words += [(line[end:start], ""), (line[start : (end := stop)], meaning)]
    return [word for word in [*words, (line[end:], "")] if word[0]]


def stages(lines: list[str]) -> list[int]:
    """The lines after which the canvas is worth a look, from 0. A loop has only its last."""
    found, loop = [], None
    for n, line in enumerate(lines):
        indent = len(line) - len(line.lstrip())
        if loop is None and line.lstrip().startswith(_LOOPS):
            loop = indent
        elif loop in (None, indent):
            found.append(n)
            loop = None
    return found
