"""Goes on from a user's program: fills its holes, repairs one part of it, and adds rules after it."""

import heapq
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import reduce
from itertools import count, product
from typing import NamedTuple

from program_search import limits, prices
from program_search.exploring import Explorer
from program_search.expressions import (
    COLOUR_CONSTANTS,
    GRID,
    INPUT,
    Call,
    Expression,
    Function,
    Hole,
    Variable,
    block,
    call,
    choice,
    number,
)
from program_search.findings import Finding, wrong_cells
from program_search.interpreter import Interpreter
from program_search.language import Slot
from program_search.nodes import Nodes
from program_search.primitives import OPERATIONS
from program_search.programs import Program

_NUMBERS = tuple(map(number, range(-3, 10)))


class Place(NamedTuple):
    path: tuple[int, ...]
    slot: Slot
    variables: tuple[Variable, ...]
    """Those that loops and functions around it have named."""


class Completer:
    """What the user wrote is free, so a program's bits are only those of what was added or changed."""

    def __init__(self, start: Program, explorer: Explorer) -> None:
        self.explorer, self._tree = explorer, _free(start.steps)
        self._interpreter = Interpreter()
        self._scored: set[Expression] = set()
        self._best: list[Finding] = []
        self._hardest = self._most_wrong = 0
        """A program is scored only if it beats the first one on that one's worst demonstration."""

    def look(self, budget: int) -> None:
        if self._best and not self._best[0].wrong_cells:
            return
        self.explorer.find_sizes(budget)
        explorer, nodes, tree = self.explorer, self.explorer.listed(budget), self._tree
        # A hole for a whole line, or for a rule's last conditions, is what the learner of rules fills.
        known = _changed(
            tree,
            [place.path for place in _places(tree) if place.slot.takes("Step") and _is_hole(tree, place)],
            None,
        )
        holes = [place for place in _places(known) if _is_hole(known, place)]
        self._score(_fillings(known, holes, nodes) if holes else _repairs(known, nodes), budget)
        first = next(
            (n for n, step in enumerate(tree.parts) if any(isinstance(each, Hole) for each in step.walk())),
            None,
        )
        starts = (
            [each.steps for each in self._best[:1]]
            + ([] if first is None else [tree.parts[:first]])
            + ([] if holes else [known.parts])
        )
        for steps in dict.fromkeys(starts):
            explorer.go_on(steps, nodes, limits.LONGEST_PROGRAM, budget)

    def _score(self, trees: Iterator[Expression], budget: int) -> None:
        problem, interpreter, statistics = self.explorer.problem, self._interpreter, self.explorer.statistics
        before, found, shortest = interpreter.work, self._best, limits.LONGEST_PROGRAM
        for tree in (tree for tree in trees if tree not in self._scored and _is_well_typed(tree)):
            if tree.bits > shortest + limits.SLACK or (
                found and (interpreter.work - before) * limits.NUMPY > budget
            ):
                break
            self._scored.add(tree)
            statistics.programs += 1
            program = Program(block(*tree.parts))
            if (
                found
                and wrong_cells(
                    program.run(problem.inputs[self._hardest], interpreter), problem.outputs[self._hardest]
                )
                > self._most_wrong
            ):
                continue
            results = [program.run(plane, interpreter) for plane in problem.inputs[: len(problem.outputs)]]
            if not found:
                wrong = list(map(wrong_cells, results, problem.outputs))
                self._hardest, self._most_wrong = wrong.index(max(wrong)), max(max(wrong) - 1, 0)
            found.append(Finding.of(tree.parts, problem, results))
            shortest = shortest if found[-1].wrong_cells else min(shortest, tree.bits)
        statistics.ticks["completing"] += (interpreter.work - before) * limits.NUMPY
        self._best = sorted(found, key=lambda each: (bool(each.wrong_cells), each.outlook))[: limits.PROGRAMS]
        self.explorer.add(self._best)


def _fillings(tree: Expression, holes: Sequence[Place], nodes: Nodes) -> Iterator[Expression]:
    """Shortest first."""
    choices = [_choices(place, nodes) for place in holes]
    queue, ties = [(0, 0, (0,) * len(holes), 0)] * all(choices), count(1)
    while queue:
        _, _, chosen, last = heapq.heappop(queue)
        filled = tree
        for place, options, n in zip(holes, choices, chosen, strict=True):
            filled = _changed(filled, [place.path], options[n])
        yield filled
        for hole in (hole for hole in range(last, len(holes)) if chosen[hole] + 1 < len(choices[hole])):
            further = (*chosen[:hole], chosen[hole] + 1, *chosen[hole + 1 :])
            heapq.heappush(
                queue,
                (
                    sum(options[n].bits for options, n in zip(choices, further, strict=True)),
                    next(ties),
                    further,
                    hole,
                ),
            )


def _repairs(tree: Expression, nodes: Nodes) -> Iterator[Expression]:
    """The program itself, and then each program that differs from it in one place, shortest first."""
    yield tree
    known: dict[object, list[Expression]] = {}

    def changes(place: Place) -> Iterator[Expression]:
        key = place.slot.kinds, place.slot.choices, place.variables
        options = (
            [None]
            if place.slot.takes("Step")
            else known.get(key) or known.setdefault(key, _choices(place, nodes))
        )
        price = prices.REPAIR + (0 if options == [None] else len(list(_at(tree, place).walk())) - 1)
        for option in options:
            if (changed := _changed(tree, [place.path], option)).parts:
                yield changed.with_parts(
                    (
                        replace(changed.parts[0], bits=changed.parts[0].bits + price),
                        *changed.parts[1:],
                    )
                )

    yield from heapq.merge(*map(changes, _places(tree)), key=lambda each: each.bits)


def _choices(place: Place, nodes: Nodes) -> list[Expression]:
    """What may stand in a slot, shortest first: listed expressions, and other operations on the shortest."""
    slot = place.slot
    if slot.choices:
        return [choice(each, slot.choices) for each in slot.choices]
    listed = {
        kind: nodes.of_kind(kind).shortest_first()
        for kind in ("Plane", "Mask", "Numbers", "Objects", "Colour", "Count")
    }
    pool = [*place.variables, INPUT, GRID, *COLOUR_CONSTANTS, *_NUMBERS]
    pool += [node.expression for each in listed.values() for node in each[: limits.BUILT_FROM]]
    found = list(pool)
    for is_last in (False, True):
        built = list(_built(pool, slot if is_last else None))
        pool = pool + built
        found += built
    found += [
        node.expression
        for kind, each in listed.items()
        if slot.takes(kind)
        for node in each[: limits.FILLINGS]
    ]
    return sorted(dict.fromkeys(each for each in found if slot.takes(each.kind)), key=lambda each: each.bits)


def _built(pool: Sequence[Expression], wanted: Slot | None) -> Iterator[Expression]:
    """Calls on the shortest of each kind. With no slot to fill, only those that aren't conditions."""
    by_kind: dict[str, list[Expression]] = {}
    for each in sorted(dict.fromkeys(pool), key=lambda each: each.bits):
        by_kind.setdefault(each.kind, []).append(each)
    for operation in OPERATIONS.values():
        is_wanted = any(map(wanted.takes, operation.results)) if wanted else not operation.phrase
        if (
            not is_wanted
            or operation.is_step
            or (operation.is_listed and operation.results != ("Count",))
            or any(slot.binds for slot in operation.slots)
        ):
            continue
        most = limits.BUILT_FROM * (2 if wanted else 1) // (1 if len(operation.slots) < 3 else 3)
        options: list[list[Expression]] = [
            [choice(each, slot.choices) for each in slot.choices]
            or [each for kind, some in by_kind.items() if slot.takes(kind) for each in some[:most]]
            for slot in operation.slots
        ]
        calls = (
            arguments
            for arguments in product(*options)
            if any(each.names for each in arguments) or not operation.phrase
        )
        for arguments in heapq.nsmallest(
            limits.FILLINGS, calls, key=lambda each: sum(part.bits for part in each)
        ):
            yield call(operation, *arguments)


def _places(
    tree: Expression,
    path: tuple[int, ...] = (),
    variables: tuple[Variable, ...] = (),
    slot: Slot | None = None,
) -> Iterator[Place]:
    if (
        slot
        and (isinstance(tree, Call) or not tree.parts)
        and not (tree.kind == "Step" and not isinstance(tree, Call | Hole))
    ):
        yield Place(path, slot, variables)
    variables += (tree.variable,) if isinstance(tree, Function) else ()
    for n, part in enumerate(tree.parts):
        inner = tree.operation.slots[n] if isinstance(tree, Call) else slot or Slot("", ("Step",))
        yield from _places(part, (*path, n), variables, inner)


def _at(tree: Expression, place: Place) -> Expression:
    return reduce(lambda part, n: part.parts[n], place.path, tree)


def _is_hole(tree: Expression, place: Place) -> bool:
    return isinstance(_at(tree, place), Hole)


def _changed(tree: Expression, paths: Sequence[tuple[int, ...]], new: Expression | None) -> Expression:
    """With `new` at these places. None drops a step."""
    parts = []
    for n, part in enumerate(tree.parts):
        below = [path[1:] for path in paths if path[0] == n]
        parts.append(new if () in below else _changed(part, below, new) if below else part)
    changed = tree.with_parts(tuple(filter(None, parts)))
    if isinstance(changed, Call):  # its kind may follow from its arguments'
        return call(changed.operation, *changed.arguments, bits=changed.bits)
    return replace(changed, kind=changed.parts[0].kind) if isinstance(changed, Function) else changed


def _is_well_typed(tree: Expression) -> bool:
    """A filling that differs from cell to cell may make a Mask of what must be a Truth."""
    calls = (each for each in tree.walk() if isinstance(each, Call))
    return all(
        slot.takes(part.kind)
        for each in calls
        for slot, part in zip(each.operation.slots, each.parts, strict=True)
    )


def _free(tree: Expression) -> Expression:
    return replace(tree.with_parts(tuple(map(_free, tree.parts))), bits=0)
