"""The search over objects, for all of a task's views. It shares nothing with the search over cells."""

import gc
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from program_search import limits
from program_search.by_objects.scenes import Scenes
from program_search.expressions import block, length_of
from program_search.findings import Finding
from program_search.interpreter import Interpreter
from program_search.language import Primitive
from program_search.nodes import Node
from program_search.problems import Problem
from program_search.programs import Program
from program_search.settings import Settings
from program_search.statistics import Statistics


class ObjectSearch:
    """Keeps each caller's scenes under its `key`, from one look to the next."""

    def __init__(self, primitives: Sequence[Primitive], settings: Settings) -> None:
        self._primitives, self._settings = primitives, settings
        self._scenes: dict[int, Scenes] = {}

    def look(
        self, key: int, problem: Problem, sizes: Sequence[Node], budget: int, limit: int
    ) -> tuple[list[Finding], Statistics]:
        if key not in self._scenes:
            self._scenes[key] = Scenes(problem, self._primitives, sizes, self._settings)
        scenes, interpreter, findings, statistics = self._scenes[key], Interpreter(), [], Statistics()
        with _no_collection():
            found = list(scenes.look(budget // limits.NUMPY, limit, statistics))
        for steps in sorted(found, key=lambda steps: length_of(block(*steps)))[: limits.OBJECT_PROGRAMS]:
            results = (Program(block(*steps)).run(plane, interpreter) for plane in problem.inputs)
            findings.append(Finding.of(steps, problem, results))
        statistics.ticks["objects"] = (scenes.values.work + interpreter.work) * limits.NUMPY
        scenes.values.work = 0
        return findings, statistics

    def forget(self, key: int) -> None:
        del self._scenes[key]


@contextmanager
def _no_collection() -> Iterator[None]:
    """Python's collector would go through the remembered values again and again, for a fifth of the time."""
    was_on = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_on:
            gc.enable()
