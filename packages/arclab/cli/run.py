"""`arclab run` and `arclab operations`: trying a program that was written or edited by hand."""

import json
from collections.abc import Iterator, Sequence
from itertools import zip_longest
from pathlib import Path
from typing import Annotated, Any

import typer
from rich.text import Text

import arc_tasks
import program_search
from arc_tasks import Grid, InputError
from arc_tasks.drawing import PALETTE
from arc_tasks.errors import counted, located, printable
from arc_tasks.files import read_bytes
from arclab.cli import options
from arclab.cli.messages import FAILED, refusing, show, show_rich
from program_search import Program
from program_search.user_files import operations_with

_Primitives = Annotated[
    list[str] | None, typer.Option(metavar="FILE.py", help="A file with primitives of your own.")
]
_MOST_DRAWN = 3
"""A larger batch gets a line for each task."""


def read_program(path: str, primitives: Sequence[str] = ()) -> Program:
    with located(path), refusing():
        return program_search.parse(read_bytes(Path(path)).decode("utf-8-sig"), primitives)


def run(
    path: Annotated[str, typer.Argument(metavar="FILE.arc", help="A program, such as solve writes.")],
    sources: options.Tasks,
    as_json: options.JsonOption = False,
    primitives: _Primitives = None,
) -> None:
    """Run a program on tasks. It exits with 0 if every demonstration is right, and with 1 if not."""
    if (program := read_program(path, primitives or ())).has_holes:
        raise InputError(f"{path}: has a ? in it; `arclab solve --start` fills such holes")
    tasks = arc_tasks.load_all(sources)
    answers, verdicts = arc_tasks.known_answers(sources, tasks), {}
    for task in tasks:
        shown, known = len(task.demonstrations), answers.get(task.id, ())
        inputs = [*(each.input for each in task.demonstrations), *task.test_inputs]
        truths = [
            *(each.output for each in task.demonstrations),
            *(known if len(known) == len(task.test_inputs) else [None] * len(task.test_inputs)),
        ]
        outputs, faults = zip(*map(program.attempt, inputs), strict=True)
        right = [output == truth if truth else None for output, truth in zip(outputs, truths, strict=True)]
        verdicts[task.id] = {
            "demonstrations": right[:shown],
            "outputs": outputs[shown:],
            "tests": right[shown:],
            "demonstration_outputs": outputs[:shown],
            "faults": faults,
        }
        if not as_json:
            for n, example in enumerate(
                zip(inputs, outputs, truths, faults, strict=True) if len(tasks) <= _MOST_DRAWN else ()
            ):
                show_rich(
                    *_drawn(f"Demonstration {n + 1}" if n < shown else f"Test {n + 1 - shown}", *example)
                )
            show(
                f"{task.id}: {right[:shown].count(True)} of {counted(shown, 'demonstration')} right",
                as_one_line=True,
            )
    if as_json:
        show(json.dumps(verdicts))
    raise typer.Exit(0 if all(all(each["demonstrations"]) for each in verdicts.values()) else FAILED)


def operations(primitives: _Primitives = None) -> None:
    """List the words of the language of programs, with their meanings and their prices in bits."""
    with refusing():
        table = operations_with(primitives or ())
    for each in table.values():
        price = f"{each.name}, " * bool(each.phrase) + counted(each.bits, "bit")
        show(f"{each.usage}    [{price}]", as_one_line=True)
        show(f"    {' '.join((each.__doc__ or '').split())}", as_one_line=True)


def _drawn(
    title: str, given: Grid, output: Grid | None, truth: Grid | None, fault: str | None
) -> Iterator[Any]:
    """The grids side by side, with a * after each wrong cell."""
    wrong = _differences(output, truth)
    if fault or not truth:
        verdict = printable(fault or "the answer isn't known")
    else:
        verdict = (
            "right"
            if output == truth
            else "the wrong size"
            if wrong is None
            else f"{counted(len(wrong), 'wrong cell')}, marked *"
        )
    yield Text(f"{title}: {verdict}", style="bold")
    panels = {
        "input": (given, None),
        "program": (output, wrong),
        "expected": (truth if truth != output else None, None),
    }
    columns = [
        [Text(name), *(_row(grid, n, marked or set()) for n in range(len(grid)))]
        for name, (grid, marked) in panels.items()
        if grid
    ]
    widths = [max(map(len, column)) + 3 for column in columns]
    for parts in zip_longest(*columns, fillvalue=Text()):
        yield Text().join(part + " " * (width - len(part)) for part, width in zip(parts, widths, strict=True))
    yield ""


def _differences(output: Grid | None, truth: Grid | None) -> set[tuple[int, int]] | None:
    if not (output and truth and (len(output), len(output[0])) == (len(truth), len(truth[0]))):
        return None
    return {(r, c) for r, row in enumerate(output) for c, colour in enumerate(row) if colour != truth[r][c]}


def _row(grid: Grid, row: int, wrong: set[tuple[int, int]]) -> Text:
    cells = (
        (
            f"{colour or '.'}{'*' if (row, n) in wrong else ' '}",
            f"{'black' if colour in (3, 4, 5, 7, 8) else 'white'} on {PALETTE[colour]}",
        )
        for n, colour in enumerate(grid[row])
    )
    return Text.assemble(*cells)
