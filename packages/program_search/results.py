"""Turns what a search found into ranked answers."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from arc_tasks import Candidate, Grid, Prediction, Task
from program_search.exploring import Explorer, Finding
from program_search.expressions import INPUT
from program_search.habits import Habits
from program_search.programs import Program, as_grid
from program_search.values import Plane

PROGRAMS, CANDIDATES, PLANES = 40, 8, 8
"""How many of each a result holds at most."""
HALVING = 4
"""So many more bits halve a program's vote."""
HABIT_BITS = 8
"""What an answer pays for each habit of the demonstrations that it breaks."""
VOTERS = 3
"""How many of the programs that give an answer vote for it."""


@dataclass(frozen=True)
class Hint:
    """A plane of the output's size that says much about the output."""

    text: str
    grids: tuple[Grid, ...]
    """For each demonstration, and then for each test input."""


@dataclass(frozen=True)
class Result:
    prediction: Prediction
    programs: tuple[Program, ...]
    """By description length, the shortest first."""
    sizes: tuple[tuple[tuple[int, int], ...], ...]
    """For each test input, its output's likely rows and columns, the likeliest first."""
    planes: tuple[Hint, ...]
    work: int


def result_of(task: Task, explorers: Sequence[Explorer]) -> Result:
    plain = next(explorer for explorer in explorers if not explorer.problem.views)
    distinct: dict[str, Finding] = {}
    for finding in sorted(
        (each for explorer in explorers for each in explorer.findings), key=lambda f: f.bits
    ):
        if len(distinct) < PROGRAMS:
            distinct.setdefault(str(finding.program), finding)
    findings = list(distinct.values())
    habits = Habits(plain.problem.inputs, plain.problem.outputs)
    tests = range(len(task.demonstrations), len(plain.problem.inputs))
    candidates = tuple(
        _vote(findings, plain.problem.inputs[test], habits) or _guess(task, plain, test) for test in tests
    )
    sizes = []
    for test, ranked in zip(tests, candidates, strict=True):
        shapes = [(len(each.grid), len(each.grid[0])) for each in ranked]
        exact = [shape for shape, each in zip(shapes, ranked, strict=True) if each.evidence["exact"]]
        sizes.append(
            tuple(dict.fromkeys([*exact[:1], *(size.values[test] for size in plain.sizes), *shapes]))
        )
    hints = tuple(
        Hint(str(node.expression), tuple(map(as_grid, node.values))) for node in plain.planes[:PLANES]
    )
    work = sum(explorer.work for explorer in explorers)
    evidence = {"exact": any(not finding.wrong_cells for finding in findings), "work": work}
    programs = tuple(finding.program for finding in findings)
    return Result(Prediction(candidates, evidence), programs, tuple(sizes), hints, work)


def _vote(findings: Sequence[Finding], plane: Plane, habits: Habits) -> tuple[Candidate, ...]:
    memory: dict[Any, Any] = {}
    voters: dict[Grid, list[Finding]] = {}
    for finding in findings:
        if (output := finding.program.run(plane, memory)) is not None:
            voters.setdefault(as_grid(output), []).append(finding)
    broken = {grid: habits.broken_by(plane, np.array(grid, np.int8)) for grid in voters}
    shortest = min((group[0].bits + HABIT_BITS * broken[grid] for grid, group in voters.items()), default=0)
    votes = {
        grid: sum(
            0.5 ** ((each.bits + HABIT_BITS * broken[grid] - shortest) / HALVING) for each in group[:VOTERS]
        )
        for grid, group in voters.items()
    }
    shares = {grid: round(vote / sum(votes.values()), 9) for grid, vote in votes.items()}
    ranked = sorted(shares, key=lambda grid: -shares[grid])[:CANDIDATES]
    return tuple(
        Candidate(grid, shares[grid], _evidence(voters[grid]) | {"habits_broken": broken[grid]})
        for grid in ranked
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


def _guess(task: Task, explorer: Explorer, test: int) -> tuple[Candidate, ...]:
    """When no program gives even the outputs' sizes: the input itself, with every cell counted as wrong."""
    cells = sum(output.size for output in explorer.problem.outputs)
    evidence = _evidence([Finding(Program((), INPUT), cells, len(task.demonstrations))])
    return (
        Candidate(
            as_grid(explorer.problem.inputs[test]), 0.0, evidence | {"programs": 0, "habits_broken": 0}
        ),
    )
