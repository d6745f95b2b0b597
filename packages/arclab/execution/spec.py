"""All that decides a run, and its key in the store."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from arc_tasks import InputError, Task, code
from arclab.execution.method import Cost, Method
from arclab.execution.store import key_of


@dataclass(frozen=True, init=False)
class RunSpec:
    """A task and a method. A package's `Settings` stand for the method that extends them."""

    task: Task
    settings: Any
    device: str
    """Its kind, cpu or cuda. The lab chooses it."""

    def __init__(self, task: Task, settings: object, *, device: str = "cpu", **changes: Any) -> None:
        if isinstance(settings, Method):
            method = replace(settings, **changes) if changes else settings
        elif extending := [cls for cls in type.__subclasses__(type(settings)) if issubclass(cls, Method)]:
            method = extending[0](**vars(settings) | changes)
        else:
            raise InputError(f"settings must be a Method or a solver's Settings, not {settings!r}")
        vars(self).update(task=task, settings=method, device=device)

    @cached_property
    def key(self) -> str:
        """Names the run's folder. The task's id is no part of it, and a user's class counts by its file."""
        files = [code.digest_of_class(cls) for cls in users_classes(self.settings)]
        return key_of(
            {"method": self.description, "code": files, "task": self.task.digest, "device": self.device}
        )

    @cached_property
    def description(self) -> str:
        """It travels to the worker, which checks that its own version and files give the same."""
        return describe(self.settings)

    @cached_property
    def cost(self) -> Cost:
        return self.settings.cost(self.task)

    @property
    def request(self) -> tuple[str, str]:
        """Equal for specs that need be run only once. One run may be asked for at several lengths."""
        return self.key, repr(self.settings)

    def __str__(self) -> str:
        return f"task {self.task.id!r}"


def describe(method: Method) -> str:
    return key_of({"name": method.name(), "version": method.version, "settings": method.identity()})


def users_classes(method: Method) -> list[type]:
    return [
        c for c in type(method).__mro__ if issubclass(c, Method) and not c.__module__.startswith("arclab.")
    ]
