"""Refuses an argument of the wrong class, such as a name in place of what it names."""

from arc_tasks import InputError


def expect(**given: tuple[object, type]) -> None:
    for name, (value, kind) in given.items():
        if not isinstance(value, kind):
            raise InputError(f"{name} must be a {kind.__name__}, not a {type(value).__name__}")
