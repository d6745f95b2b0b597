"""Tasks and, apart from them, their answers, from public names, files, folders and zips."""

from collections.abc import Collection, Iterable
from contextlib import suppress
from pathlib import Path

from arc_tasks.checks import Grid, parse_answer
from arc_tasks.documents import LINES_SUFFIXES, warn_of_skipped
from arc_tasks.errors import InputError, counted, describe, located
from arc_tasks.public import name_of_copy
from arc_tasks.sources import Entry, Source, as_sources, entries_of, public_name
from arc_tasks.task import Answers, Task, grid_at


def load(source: Source) -> Task:
    """The one task that a public id, a file, a folder or a zip stands for.

    >>> task = load("0962bcdd")
    >>> len(task.demonstrations), len(task.test_inputs)
    (2, 1)
    """
    tasks = load_all([source])
    if len(tasks) > 1:
        raise InputError(f"{source}: holds {len(tasks):,} tasks, where one is needed")
    return tasks[0]


def load_all(sources: Source | Iterable[Source]) -> list[Task]:
    """Every task of the sources, once each, in the order given. A folder is read in order of name."""
    entries = _entries(sources, ("task", "challenges"), "tasks")
    return [task for task, _ in _distinct_tasks(entries).values()]


def load_answers(sources: Source | Iterable[Source], tasks: Collection[Task] = ()) -> Answers:
    """The test outputs of every task of the sources, from the tasks' own files or Kaggle's solutions.

    A bare id whose two public copies have different answers is refused, unless it is that of one of `tasks`.

    >>> load_answers(["arc1/27a28665"])
    {'27a28665': (((6,),), ((1,),), ((2,),))}
    >>> load_answers(["27a28665"], [load("arc2/27a28665")]) == load_answers(["arc2/27a28665"])
    True
    """
    entries = _entries(_unambiguous(sources, tasks), ("task", "challenges", "solutions"), "answers")
    distinct = _distinct_tasks(entry for entry in entries if entry.layout != "solutions")
    answers: Answers = {}
    places: dict[str, str] = {}
    for entry in entries:
        with located(entry.place):
            if not (outputs := _test_outputs(entry)):
                continue
            if answers.setdefault(entry.id, outputs) != outputs:
                raise InputError(f"the id {describe(entry.id)} has other answers in {places[entry.id]}")
            places.setdefault(entry.id, entry.place)
    for id, (task, entry) in distinct.items():
        if id in answers and len(answers[id]) != len(task.test_inputs):
            given, needed = counted(len(answers[id]), "answer"), counted(len(task.test_inputs), "test input")
            raise InputError(f"{places[id]}: {given}, but {entry.place} has {needed}")
        # Kaggle's folder never has the answers to its test challenges.
        if id not in answers and not (answers and _is_kaggle_test(entry)):
            raise InputError(
                f'{entry.place}: test[0] is missing the key "output"; name a file that has the answers'
            )
    return answers


def _unambiguous(sources: Source | Iterable[Source], tasks: Collection[Task]) -> list[Source]:
    return [
        name_of_copy(name, tasks) if (name := public_name(source)) else source
        for source in as_sources(sources)
    ]


def _entries(sources: Source | Iterable[Source], layouts: tuple[str, ...], wanted: str) -> list[Entry]:
    entries = []
    for source in as_sources(sources):
        found = list(entries_of(source))
        skipped = [f"{entry.place} ({entry.data})" for entry in found if entry.layout == "other"]
        if not (kept := [entry for entry in found if entry.layout in layouts]):
            if skipped:
                raise InputError(f"{source}: has no {wanted}, only such files as {skipped[0]}")
            holds = f"only a {found[0].layout} file" if found else "no .json files"
            raise InputError(f"{source}: has no {wanted} ({holds})")
        warn_of_skipped(skipped, "task")
        entries += kept
    return entries


def _distinct_tasks(entries: Iterable[Entry]) -> dict[str, tuple[Task, Entry]]:
    tasks: dict[str, tuple[Task, Entry]] = {}
    for entry in entries:
        with located(entry.place):
            task = Task.from_json(entry.id, entry.data)
            first_task, first = tasks.setdefault(entry.id, (task, entry))
            if task != first_task or not _may_repeat(first, entry):
                raise InputError(f"duplicate task id {describe(entry.id)}, already given by {first.place}")
    return tasks


def _may_repeat(first: Entry, second: Entry) -> bool:
    """Two files may not give one id, unless one is Kaggle's test challenges or an export as JSON Lines."""
    if first.file is None or second.file is None or first.file == second.file:
        return True
    exported = [file.suffix.lower() in LINES_SUFFIXES for file in (first.file, second.file)]
    return _is_kaggle_test(first) != _is_kaggle_test(second) or exported[0] != exported[1]


def _is_kaggle_test(entry: Entry) -> bool:
    return entry.file is not None and entry.file.name.lower().endswith("test_challenges.json")


def _test_outputs(entry: Entry) -> tuple[Grid, ...]:
    if entry.layout == "solutions":
        return parse_answer(entry.data)
    tests = entry.data["test"]
    if not any(test.get("output") is not None for test in tests):
        return ()
    return tuple(grid_at(test, "output", f"test[{i}]") for i, test in enumerate(tests))


def known_answers(sources: Source | Iterable[Source], tasks: Collection[Task] = ()) -> Answers:
    """Those that the sources hold. Unlike `load_answers`, it passes over whatever gives none."""
    answers: Answers = {}
    for source in _unambiguous(sources, tasks):
        if Path(source).is_fifo():  # it has been read for its tasks, and can't be read again
            continue
        with suppress(InputError):
            for entry in _entries([source], ("task", "challenges", "solutions"), "answers"):
                with suppress(InputError):
                    if outputs := _test_outputs(entry):
                        answers.setdefault(entry.id, outputs)
    return answers
