"""A program at work on a task's examples, as a page shows it."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from arc_tasks import InputError, Prediction, Task
from arclab.execution.details import Trace
from program_search import Program, glossary, parse


def trace_of(program: Program, task: Task) -> Trace:
    inputs = [*(example.input for example in task.demonstrations), *task.test_inputs]
    return Trace(str(program).split("\n"), [[grid for _, grid in program.trace(given)] for given in inputs])


def explained(trace: Trace, title: str) -> Trace:
    lines = list(trace.lines)
    return replace(
        trace, title=title, words=list(map(glossary.explained, lines)), stages=glossary.stages(lines)
    )


def titled(
    stored: Sequence[Trace], prediction: Prediction, task: Task, primitives: Sequence[str]
) -> tuple[list[Trace], list[str]]:
    """A trace for each attempt, and then the other stored ones. One with no program gets a sentence."""
    known = {"\n".join(each.lines): each for each in stored}
    titles: dict[str, list[str]] = {}
    missing = []
    for test, ranked in enumerate(prediction.candidates, 1):
        for place, attempt in enumerate(ranked[:2], 1):
            name = f"attempt {place}" + f" at test {test}" * (len(prediction.candidates) > 1)
            if (text := str(attempt.evidence.get("program", ""))) and text not in known:
                with suppress(InputError):  # an earlier release's text
                    known[text] = trace_of(parse(text, primitives), task)
            if text in known:
                titles.setdefault(text, []).append(name)
            else:
                missing.append(
                    f"No program is traced for {name}" + (", which only a network gave." if not text else ".")
                )
    traces = [
        explained(known[text], f"The program of {' and '.join(names)}") for text, names in titles.items()
    ]
    return traces + [
        explained(each, "Another program") for text, each in known.items() if text not in titles
    ], missing
