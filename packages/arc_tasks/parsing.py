"""Bytes into JSON values, or an error that names the line."""

import json
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import accumulate, pairwise
from typing import Any

from arc_tasks.errors import InputError, describe, shorten

# Inside one value, no line that ends a value is followed by a line that starts one.
_NEXT_VALUE = re.compile(r"(?:\A|(?<=[^\s,:\[{])[ \t]*[\r\n])\s*(?=[^\s,:\]}])")


def parse_json(content: bytes | str, first_line: int = 1) -> Any:
    with _explained(first_line):
        return json.loads(content, object_pairs_hook=_without_duplicates)


def parse_lines(content: bytes) -> list[tuple[int, Any]]:
    r"""Each value of JSON Lines with the number of its line. Plain JSON is one such value.

    >>> parse_lines(b'{"a": 1}\n\n[2,\n3]\n')
    [(1, {'a': 1}), (3, [2, 3])]
    """
    with _explained(1):
        try:
            return [(1, json.loads(content, object_pairs_hook=_without_duplicates))]
        except json.JSONDecodeError as error:
            if error.msg != "Extra data":
                raise
            text = error.doc
    first, *parts = (
        text[a:b] for a, b in pairwise([0, *(m.end() for m in _NEXT_VALUE.finditer(text)), None])
    )
    lines = accumulate((part.count("\n") for part in parts), initial=1 + first.count("\n"))
    return [(line, parse_json(part, line)) for line, part in zip(lines, parts, strict=False)]


@contextmanager
def _explained(first_line: int) -> Iterator[None]:
    try:
        yield
    except json.JSONDecodeError as error:
        if not error.doc.strip():
            raise InputError("the file is empty") from None
        rest = error.doc[error.pos : error.pos + 40]
        place = f"line {first_line + error.lineno - 1} column {error.colno}"
        found = repr(shorten(rest, 16)) if rest else "the end"
        raise InputError(f"{place}: not valid JSON at {found} ({error.msg})") from None
    except UnicodeDecodeError as error:
        raise InputError(f"byte {error.start} is not {error.encoding} text; save it as UTF-8 JSON") from None
    except RecursionError:
        raise InputError("the JSON is nested too deeply") from None
    except InputError:
        raise
    except ValueError:
        raise InputError("the JSON holds a number with thousands of digits") from None


def _without_duplicates(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    result = dict(pairs)
    if len(result) < len(pairs):
        [(key, _)] = Counter(key for key, _ in pairs).most_common(1)
        raise InputError(f"duplicate key {describe(key)}: one object has it more than once")
    return result
