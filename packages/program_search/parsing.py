"""Reads a program's text. Lark finds words and brackets, and the table of operations reads those."""

import difflib
import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cache
from itertools import pairwise
from typing import Any, NoReturn

from arc_tasks.errors import InputError, counted, shorten
from program_search import limits
from program_search.expressions import (
    COLOUR_CONSTANTS,
    EACH,
    GRID,
    INPUT,
    Block,
    Constant,
    Expression,
    Hole,
    Variable,
    block,
    call,
    choice,
    function,
    number,
)
from program_search.language import CELLWISE, Primitive, Slot
from program_search.literals import LITERALS, price_of
from program_search.programs import FORMAT, HEADER, Program
from program_search.user_files import operations_with
from program_search.values import COLOURS

_GRAMMAR = r"""
line: (_item | COMMA)*
items: _item+
_item: WORD | DATA | SIGN | call | group
call: CALL (items ("," items)*)? ")"
group: OPEN items ")"
CALL.2: /[^\W\d]\w*\(/
WORD: /[^\W\d]\w*(-[^\W\d]\w*)*/
DATA: /-?[0-9]+(\/[0-9]+)?|\[[^\]]*\]|\{[^}]*\}|"([^"\\]|\\.)*"/
SIGN: "?" | ":" | "->"
COMMA: ","
OPEN: "("
%ignore /\s+|#.*/
"""
_STEP = Slot("a line", ("Step",))

Items = Sequence[Any]
"""Lark's tokens and trees."""
Scope = Mapping[str, Variable]


class ProgramError(InputError):
    """A mistake in a program's text. `line` and `column` count from 1."""

    line = column = 0


def parse(text: str, primitives: Sequence[str] = ()) -> Program:
    """`primitives` are the paths of Python files with further operations. The text itself runs no code.

    >>> parse("paint red where input is blue")(((1, 0),))
    ((2, 0),)
    >>> parse("draw trun(input, half)")
    Traceback (most recent call last):
    program_search.parsing.ProgramError: line 1, column 6: there is no operation 'trun'; the nearest is 'turn'
    """
    if not isinstance(text, str) or len(text) > limits.TEXT_LENGTH:
        raise InputError(f"a program must be a text of at most {limits.TEXT_LENGTH:,} characters")
    return _Reader(text, operations_with(primitives)).program()


@cache
def _lark() -> Any:
    from lark import Lark  # a search has no need of it

    return Lark(_GRAMMAR, start="line", parser="lalr")


class _Reader:
    def __init__(self, text: str, operations: Mapping[str, Primitive]) -> None:
        self.functions = {name: each for name, each in operations.items() if not each.phrase}
        phrases = (
            (each, re.findall(r"\{\w*\}|[\w-]+|[,:]", each.phrase))
            for each in operations.values()
            if each.phrase
        )
        self.phrases = sorted(phrases, key=lambda each: (each[0].tightness, -len(each[1])))
        self.keywords = {word for _, words in self.phrases for word in words if word[0].isalpha()} | {"end"}
        after_a_slot = (
            word for _, words in self.phrases for before, word in pairwise(words) if before[0] == "{"
        )
        self.reserved = {*after_a_slot, "not", "end", *COLOURS, INPUT.name, GRID.name}
        self.line, self.depth = 0, 0
        self.lines = self._lines(text)

    def program(self) -> Program:
        steps = self._block({each.name: each for each in (INPUT, GRID)}, opener=None)
        if not steps.arguments:
            self.fail(1, "the program has no steps")
        return Program(steps)

    def fail(self, place: Any, cause: str, word: str = "", known: Collection[str] = ()) -> NoReturn:
        while hasattr(place, "children"):
            place = place.children[0]
        column = place if isinstance(place, int) else place.column
        nearest = difflib.get_close_matches(word[:50].lower(), sorted(known), n=1, cutoff=0)
        hint = "".join(f"; the nearest is {each!r}" for each in nearest)
        error = ProgramError(f"line {self.line}, column {column}: {cause}{hint}")
        error.line, error.column = self.line, column
        raise error from None

    def _lines(self, text: str) -> Iterator[Items]:
        from lark import UnexpectedCharacters, UnexpectedToken

        is_first = True
        for self.line, line in enumerate(re.split(r"\r\n?|\n", text), 1):
            try:
                items = self._items(_lark().parse(line))
            except UnexpectedCharacters as error:
                self.fail(
                    error.column,
                    f"{error.char!r} "
                    + ("isn't closed" if error.char in '[{"' else "is no part of the language"),
                )
            except UnexpectedToken as error:
                if error.token.type == "$END":
                    self.fail(len(line.rstrip()) + 1, "a ')' is missing")
                self.fail(error.column, f"{shorten(str(error.token))!r} is out of place")
            if is_first and items[:2] == HEADER.split():
                if items[2:] != [str(FORMAT)]:
                    self.fail(
                        items[-1], f"this release reads `{HEADER} {FORMAT}`; is the program of a later one?"
                    )
            elif items:
                yield items
            is_first &= not items

    def _items(self, tree: Any) -> list[Any]:
        """A keyword before a bracket, as in `not(...)`, is no call."""
        items = []
        for item in tree.children:
            if (
                getattr(item, "data", "") == "call"
                and len(item.children) == 2
                and (word := item.children[0][:-1]) in self.keywords - self.functions.keys()
            ):
                items.append(item.children[0].update("WORD", word))
                item.data = "group"
            items.append(item)
        if len(items) > limits.LINE_ITEMS:
            self.fail(items[limits.LINE_ITEMS], f"there are more than {limits.LINE_ITEMS} words side by side")
        return items

    def _block(self, scope: Scope, opener: Any) -> Block:
        steps: list[Expression] = []
        line = self.line
        for items in self.lines:
            if items == ["end"]:
                return block(*steps) if opener else self.fail(items[0], "this `end` closes nothing")
            steps.append(self.expression(items, _STEP, scope))
        if opener:
            self.line = line
            self.fail(opener, "this block has no `end`")
        return block(*steps)

    def expression(self, items: Items, slot: Slot, scope: Scope) -> Expression:
        self.depth += 1
        if self.depth > limits.DEPTH:
            self.fail(items[0], f"more than {limits.DEPTH} calls and blocks are inside each other")
        found = self._phrase(items, slot, scope) if len(items) > 1 else self._item(items[0], slot, scope)
        if not slot.takes(found.kind):
            self.fail(items[0], f"{slot.name} must be {slot}, and `{shorten(str(found))}` is {found.kind}")
        self.depth -= 1
        return found

    def _phrase(self, items: Items, slot: Slot, scope: Scope) -> Expression:
        is_step = slot.takes("Step")
        known = [(each, words) for each, words in self.phrases if each.is_step == is_step]
        for operation, words in known:
            if (filled := _match(words, items)) is not None:
                name = (
                    filled.pop([w for w in words if w[0] == "{"].index("{name}"))[0]
                    if "{name}" in words
                    else None
                )
                if operation.phrase.endswith(":") and slot is not _STEP:
                    self.fail(items[0], "a block must start its own line")
                lines: list[Any] = [items] if operation.phrase.endswith(":") else []
                return call(
                    operation,
                    *(
                        self._argument(operation, n, each, name, scope)
                        for n, each in enumerate(filled + lines)
                    ),
                )
        words_known = {*self.keywords, *scope, *COLOURS}
        for word in (
            item for item in items if getattr(item, "type", "") == "WORD" and item not in words_known
        ):
            if not any(
                words[: items.index(word)] == items[: items.index(word)]
                and words[items.index(word) :][:1] == ["{name}"]
                for _, words in known
            ):
                self.fail(
                    word,
                    f"{shorten(str(word))!r} is no word of the language",
                    word,
                    words_known | self.functions.keys(),
                )
        text = " ".join(item if isinstance(item, str) else "..." for item in items)
        usages = [each.phrase.format(*["..."] * len(each.slots), name="NAME") for each, _ in known]
        return self.fail(items[0], f"this is no {'step' if is_step else 'expression'}", text, usages)

    def _argument(
        self, operation: Primitive, place: int, items: Items, name: Any, scope: Scope
    ) -> Expression:
        slot = operation.slots[place]
        if slot.binds and not operation.phrase:
            if items == ["?"]:
                name, items = items[0].update("WORD", "each"), items
            elif len(items) == 1 and getattr(items[0], "value", None) in self.functions:
                name = items[0].update("WORD", EACH.name)
                items = self._items(_lark().parse(f"{' ' * (name.column - 1)}{items[0]}({name})"))
            elif len(items) < 3 or items[1] != "->":
                self.fail(
                    items[0],
                    f"{slot.name} must be a function, such as `piece -> count_of(piece, red)`",
                )
            else:
                name, items = items[0], items[2:]
        if slot.binds:
            if getattr(name, "type", "") != "WORD" or name in self.reserved:
                self.fail(name, "a variable needs a name that the language doesn't use")
            scope = {**scope, str(name): Variable(slot.binds, 0, str(name))}
        if not slot.takes("Step"):
            body = self.expression(
                items, Slot(f"`{slot.name}` of {operation.name}", slot.kinds, slot.choices), scope
            )
        elif operation.phrase.endswith(":"):
            body = self._block(scope, opener=items[0])
        else:
            body = block(self.expression(items, Slot(slot.name, slot.kinds), scope))
        return function(scope[name], body) if slot.binds else body

    def _item(self, item: Any, slot: Slot, scope: Scope) -> Expression:
        if item == "?":  # a single value if it may be one, since that fits in most places
            return Hole(min(slot.kinds, key=CELLWISE.__contains__).replace("Original", "Plane"), 0)
        if isinstance(item, str):
            return self._word(item, slot, scope)
        opening, *arguments = item.children
        if item.data == "group":
            return self.expression(
                self._items(arguments[0]), Slot(slot.name, slot.kinds, slot.choices), scope
            )
        if not (operation := self.functions.get(name := opening[:-1])):
            self.fail(opening, f"there is no operation {shorten(name)!r}", name, self.functions)
        if len(arguments) != len(operation.slots):
            self.fail(opening, f"{name} takes {counted(len(operation.slots), 'argument')}: {operation.usage}")
        return call(
            operation,
            *(
                self._argument(operation, n, self._items(each), None, scope)
                for n, each in enumerate(arguments)
            ),
        )

    def _word(self, word: Any, slot: Slot, scope: Scope) -> Expression:
        if slot.takes("Step"):
            return self._phrase([word], slot, scope)
        if choices := {LITERALS["Choice"].write(each): each for each in slot.choices}:
            if word not in choices:
                self.fail(word, f"{slot.name} must be {slot}, not {shorten(str(word))!r}", word, choices)
            return choice(choices[word], slot.choices)
        if word in scope:
            return scope[word]
        for kind in sorted(
            LITERALS.keys() - {"Choice"}, key=lambda kind: (not slot.takes(kind), list(LITERALS).index(kind))
        ):
            with suppress(ValueError):
                value = LITERALS[kind].read(str(word))
                return (
                    number(value)
                    if kind == "Count"
                    else COLOUR_CONSTANTS[value]
                    if kind == "Colour"
                    else Constant(kind, price_of(kind, value), value)
                )
        if word.type == "WORD":
            self.fail(
                word,
                f"{shorten(str(word))!r} is no word of the language",
                word,
                {*scope, *COLOURS, *self.functions},
            )
        examples = " or ".join(each.example for kind, each in LITERALS.items() if slot.takes(kind))
        return self.fail(word, f"{slot.name} must be {slot}" + f", such as {examples}" * bool(examples))


def _match(words: Sequence[str], items: Items) -> list[Items] | None:
    """The items that stand for each `{}`. Each takes as few as it can, and a name takes one."""
    if not words or not items:
        return None if words or items else []
    if words[0][0] != "{":
        return _match(words[1:], items[1:]) if items[0] == words[0] else None
    for end in [1] if words[0] == "{name}" else range(1, len(items)) if words[1:] else [len(items)]:
        if (not words[1:] or items[end:][:1] == [words[1]]) and (
            rest := _match(words[1:], items[end:])
        ) is not None:
            return [items[:end], *rest]
    return None
