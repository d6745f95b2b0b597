"""Turns what a search found into ranked answers."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from copy import deepcopy
from dataclasses import dataclass
from typing import Any

import numpy as np

from arc_tasks import Candidate, Grid, Prediction, Task
from program_search import limits
from program_search.chances import log_odds
from program_search.exploring import Explorer
from program_search.expressions import INPUT, call
from program_search.findings import Finding
from program_search.habits import Habits
from program_search.interpreter import Interpreter
from program_search.primitives.steps import start_with
from program_search.problems import Problem
from program_search.programs import Program, as_grid
from program_search.statistics import Statistics
from program_search.values import Plane


@dataclass(frozen=True)
class Hint:
    """A plane of the output's size that says much about the output."""

    program: Program
    grids: tuple[Grid, ...]
    """For each demonstration, and then for each test input."""

    @property
    def text(self) -> str:
        return str(self.program)


@dataclass(frozen=True)
class Result:
    prediction: Prediction
    """A candidate's weight is its chance of being right."""
    votes: Prediction
    """The same candidates. Their weights are shares, which sum to 1 however bad they all are."""
    programs: tuple[Program, ...]
    """By description length, the shortest first."""
    sizes: tuple[tuple[tuple[int, int], ...], ...]
    """For each test input, its output's likely rows and columns, the likeliest first."""
    planes: tuple[Hint, ...]
    work: int
    """In millionths of a work unit."""
    uses: Mapping[Grid, frozenset[str]]
    """For each answer to the first test input, the primitives of all the exact programs that give it."""
    statistics: Statistics


def result_of(task: Task, explorers: Sequence[Explorer], statistics: Statistics, *, habits: bool) -> Result:
    """The first explorer's view must keep the grids' sizes."""
    plain, first = Problem.of(task), explorers[0]
    findings = _best(each for explorer in explorers for each in _recounted(explorer, plain))
    shown, interpreter = len(plain.outputs), Interpreter()
    shared = Habits(plain.inputs, plain.outputs) if habits else None
    tests = [(plane, _by_answer(findings, plane, interpreter)) for plane in plain.inputs[shown:]]
    cells = sum(map(np.size, plain.outputs))
    both = [
        _ranked(voters, plane, shared, cells) if voters else (_guess(plain, plane),) * 2
        for plane, voters in tests
    ]
    candidates, votes = zip(*both, strict=True)
    uses = {
        grid: frozenset(name for each in group if not each.wrong_cells for name in each.program.primitives)
        for grid, group in tests[0][1].items()
    }
    sizes = []
    for test, ranked in enumerate(candidates, shown):
        shapes = [(len(each.grid), len(each.grid[0])) for each in ranked]
        surest = shapes[:1] if ranked[0].evidence["exact"] else []
        sizes.append(tuple(dict.fromkeys([*surest, *(size.values[test] for size in first.sizes), *shapes])))
    programs = tuple(finding.program for finding in findings)
    planes = [first.problem.program([call(start_with, node.expression)]) for node in first.planes]
    work = statistics.ticks.total() * 1_000_000 // limits.TICKS
    chance = math.prod(sum(each.weight for each in ranked[:2]) for ranked in candidates)
    evidence = {"exact": any(not each.wrong_cells for each in findings), "work": work, "chance": chance}
    return Result(
        Prediction(candidates, evidence),
        Prediction(votes, evidence),
        programs,
        tuple(sizes),
        _hints([*programs[:2], *planes], plain, interpreter),
        work,
        uses,
        deepcopy(statistics),
    )


def _hints(programs: Sequence[Program], plain: Problem, interpreter: Interpreter) -> tuple[Hint, ...]:
    hints: dict[tuple[Grid, ...], Hint] = {}
    for program in programs:
        grids = tuple(
            as_grid(plane) for given in plain.inputs if (plane := program.run(given, interpreter)) is not None
        )
        if len(grids) == len(plain.inputs):
            hints.setdefault(grids, Hint(program, grids))
    return tuple(hints.values())[: limits.PLANES]


def _best(findings: Iterable[Finding]) -> list[Finding]:
    distinct: dict[Program, Finding] = {}
    for finding in sorted(findings, key=lambda finding: finding.bits):
        if len(distinct) < limits.PROGRAMS:
            distinct.setdefault(finding.program, finding)
    return list(distinct.values())


def _recounted(explorer: Explorer, plain: Problem) -> Iterator[Finding]:
    """The findings, with their wrong cells counted on the task's own grids if the view has fewer."""
    if list(map(np.size, explorer.problem.outputs)) == list(map(np.size, plain.outputs)):
        yield from explorer.findings
        return
    interpreter = Interpreter()
    for finding in _best(explorer.findings):
        yield Finding.of(
            finding.program.steps.parts,
            plain,
            (finding.program.run(each, interpreter) for each in plain.inputs),
        )


def _by_answer(
    findings: Sequence[Finding], plane: Plane, interpreter: Interpreter
) -> dict[Grid, list[Finding]]:
    voters: dict[Grid, list[Finding]] = {}
    for finding in findings:
        if (output := finding.program.run(plane, interpreter)) is not None:
            voters.setdefault(as_grid(output), []).append(finding)
    return voters


def _ranked(
    voters: Mapping[Grid, Sequence[Finding]], plane: Plane, habits: Habits | None, cells: int
) -> tuple[tuple[Candidate, ...], ...]:
    """The likeliest answers, weighted by their chances; and the same, weighted by their shares of those."""
    column = [
        _evidence(group)
        | {"habits_broken": habits.broken_by(plane, np.array(grid, np.int8)) if habits else 0}
        for grid, group in voters.items()
    ]
    odds, grids = np.exp(log_odds(column, cells)), list(voters)
    order = np.argsort(-(odds / odds.sum()).round(9), kind="stable")[: limits.CANDIDATES]
    return tuple(
        tuple(Candidate(grids[n], round(float(odds[n] / total), 9), column[n]) for n in order)
        for total in (1 + odds.sum(), odds.sum())
    )


def _evidence(findings: Sequence[Finding]) -> dict[str, Any]:
    best = findings[0]
    return {
        "program": str(best.program),
        "bits": best.bits,
        "exact": not best.wrong_cells,
        "wrong_cells": best.wrong_cells,
        "wrong_examples": best.wrong_examples,
        "programs": len(findings),
    }


def _guess(plain: Problem, plane: Plane) -> tuple[Candidate, ...]:
    """When no program runs on an input: the input itself, with every cell counted as wrong."""
    evidence = _evidence([Finding.of((call(start_with, INPUT),), plain, [None] * len(plain.outputs))])
    return (Candidate(as_grid(plane), 0.0, evidence | {"programs": 0, "habits_broken": 0}),)
