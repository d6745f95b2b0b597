"""Turns what a search found into ranked answers."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from arc_tasks import Candidate, Grid, Prediction, Task
from program_search.exploring import Explorer
from program_search.expressions import INPUT
from program_search.findings import Finding
from program_search.habits import Habits
from program_search.problems import Problem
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
EVEN_BITS, ODDS_BITS = 36, 8
"""On the design sets, a program of 36 bits is right about half the time, and 8 more halve its odds."""


@dataclass(frozen=True)
class Hint:
    """A plane of the output's size that says much about the output."""

    text: str
    grids: tuple[Grid, ...]
    """For each demonstration, and then for each test input."""


@dataclass(frozen=True)
class Result:
    prediction: Prediction
    """The candidates of `votes`, each weighted by how far it deserves belief."""
    votes: Prediction
    """A candidate's weight is its share of the programs' votes, however bad they all are."""
    programs: tuple[Program, ...]
    """By description length, the shortest first."""
    sizes: tuple[tuple[tuple[int, int], ...], ...]
    """For each test input, its output's likely rows and columns, the likeliest first."""
    planes: tuple[Hint, ...]
    work: int
    """In millionths of a work unit."""
    uses: Mapping[Grid, frozenset[str]]
    """For each answer to the first test input, the primitives of all the exact programs that give it."""


def result_of(task: Task, explorers: Sequence[Explorer]) -> Result:
    """The first explorer's view must keep the grids' sizes."""
    plain, first = Problem.of(task), explorers[0]
    findings = _best(each for explorer in explorers for each in _recounted(explorer, plain))
    habits, shown = Habits(plain.inputs, plain.outputs), len(plain.outputs)
    tests = [(plane, _by_answer(findings, plane)) for plane in plain.inputs[shown:]]
    candidates = tuple(_vote(voters, plane, habits) or _guess(plain, plane) for plane, voters in tests)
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
    planes = [Program(first.problem.views, node.expression) for node in first.planes[:PLANES]]
    work = sum(explorer.work for explorer in explorers)
    evidence = {"exact": any(not finding.wrong_cells for finding in findings), "work": work}
    votes = Prediction(candidates, evidence)
    return Result(
        believed(task, votes),
        votes,
        programs,
        tuple(sizes),
        _hints([*programs[:2], *planes], plain),
        work,
        uses,
    )


def believed(task: Task, votes: Prediction) -> Prediction:
    """The same candidates in the same order. Their weights leave room for every program being wrong."""
    spelled_out = math.log2(10) * sum(len(each.output) * len(each.output[0]) for each in task.demonstrations)
    columns = []
    for ranked in votes.candidates:
        bits = min(float(c.evidence["bits"]) + HABIT_BITS * int(c.evidence["habits_broken"]) for c in ranked)
        # A program that is no shorter than the outputs themselves would fit noise as well.
        doublings = max((bits - EVEN_BITS) / ODDS_BITS, (bits - spelled_out) / HALVING)
        belief = 1 / (1 + 2 ** min(doublings, 20))
        columns.append(tuple(replace(each, weight=belief * each.weight) for each in ranked))
    return replace(votes, candidates=tuple(columns))


def _hints(programs: Sequence[Program], plain: Problem) -> tuple[Hint, ...]:
    hints: dict[tuple[Grid, ...], Hint] = {}
    memories: list[dict[Any, Any]] = [{} for _ in plain.inputs]
    for program in programs:
        grids = tuple(
            as_grid(plane) for plane in map(program.run, plain.inputs, memories) if plane is not None
        )
        if len(grids) == len(plain.inputs):
            hints.setdefault(grids, Hint(str(program), grids))
    return tuple(hints.values())[:PLANES]


def _best(findings: Iterable[Finding]) -> list[Finding]:
    distinct: dict[str, Finding] = {}
    for finding in sorted(findings, key=lambda finding: finding.bits):
        if len(distinct) < PROGRAMS:
            distinct.setdefault(str(finding.program), finding)
    return list(distinct.values())


def _recounted(explorer: Explorer, plain: Problem) -> Iterator[Finding]:
    """The findings, with their wrong cells counted on the task's own grids if the view has fewer."""
    if list(map(np.size, explorer.problem.outputs)) == list(map(np.size, plain.outputs)):
        yield from explorer.findings
        return
    memories: list[dict[Any, Any]] = [{} for _ in plain.outputs]
    for finding in _best(explorer.findings):
        yield Finding.of(finding.program, map(finding.program.run, plain.inputs, memories), plain.outputs)


def _by_answer(findings: Sequence[Finding], plane: Plane) -> dict[Grid, list[Finding]]:
    memory: dict[Any, Any] = {}
    voters: dict[Grid, list[Finding]] = {}
    for finding in findings:
        if (output := finding.program.run(plane, memory)) is not None:
            voters.setdefault(as_grid(output), []).append(finding)
    return voters


def _vote(voters: Mapping[Grid, Sequence[Finding]], plane: Plane, habits: Habits) -> tuple[Candidate, ...]:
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


def _guess(plain: Problem, plane: Plane) -> tuple[Candidate, ...]:
    """When no program runs on an input: the input itself, with every cell counted as wrong."""
    evidence = _evidence([Finding(Program((), INPUT), sum(map(np.size, plain.outputs)), len(plain.outputs))])
    return (Candidate(as_grid(plane), 0.0, evidence | {"programs": 0, "habits_broken": 0}),)
