"""Which tokens may come next, so that every finished answer is a rectangular grid."""

import math
from dataclasses import dataclass

from qwen_adapter.tokens import COLOURS, END, NEWLINE, Tokens


@dataclass(frozen=True)
class Grammar:
    max_side: int
    max_tokens: int | float = math.inf
    """What the model's context has left."""

    def allowed(self, answer: Tokens) -> Tokens:
        """Nothing follows a finished answer, and every other beginning that it allows can be finished.

        >>> Grammar(max_side=2).allowed((7, 7, NEWLINE, 7, 7))
        (10,)
        """
        if answer[-1:] == (END,):
            return ()
        if NEWLINE not in answer:
            can_widen = len(answer) < self.max_side and len(answer) + 3 <= self.max_tokens
            return (*(COLOURS if can_widen else ()), *((NEWLINE,) if answer else ()))
        row = answer.index(NEWLINE) + 1
        rows, column = divmod(len(answer), row)
        if column:
            return (NEWLINE,) if column == row - 1 else (*COLOURS,)
        can_lengthen = rows < self.max_side and len(answer) + row + 1 <= self.max_tokens
        return (*(COLOURS if can_lengthen else ()), END)
