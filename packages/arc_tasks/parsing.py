"""Bytes into JSON values, or an error that names the line."""

import json
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from arc_tasks.errors import InputError, describe, shorten

_SPACE = re.compile(r"[ \t\n\r]*")


def parse_json(content: bytes) -> Any:
    with _explained():
        return json.loads(content, object_pairs_hook=_without_duplicates)


def parse_values(content: bytes) -> list[tuple[int, Any]]:
    r"""Each value of JSON Lines with the number of its line. Plain JSON is one such value.

    >>> parse_values(b'{"a": 1}\n\n[2,\n3]\n')
    [(1, {'a': 1}), (3, [2, 3])]
    """
    with _explained():
        text = content.decode(json.detect_encoding(content), "surrogatepass")  # as `json.loads` does
        decoder = json.JSONDecoder(object_pairs_hook=_without_duplicates)
        values: list[tuple[int, Any]] = []
        line, start, following = 1, 0, _after_space(text, 0)
        while following < len(text) or not values:
            line, start = line + text.count("\n", start, following), following
            value, end = decoder.raw_decode(text, start)
            values.append((line, value))
            following = _after_space(text, end)
            if following < len(text) and not set(text[end:following]) & {"\n", "\r"}:
                raise json.JSONDecodeError("Extra data", text, following)
        return values


def _after_space(text: str, start: int) -> int:
    space = _SPACE.match(text, start)
    return space.end() if space else start


@contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except json.JSONDecodeError as error:
        if not error.doc.strip():
            raise InputError("the file is empty") from None
        rest = error.doc[error.pos : error.pos + 40]
        place = f"line {error.lineno} column {error.colno}"
        found = repr(shorten(rest, 16)) if rest else "the end of the file"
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
