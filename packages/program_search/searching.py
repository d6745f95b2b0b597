"""The whole search: rounds of growing budgets, shared among a task's most promising views."""

from arc_tasks import InputError, Task
from program_search.enumeration import MAX_BYTES, Language
from program_search.exploring import Explorer
from program_search.learning import SLACK
from program_search.primitives import PRIMITIVES
from program_search.problems import problems_of
from program_search.results import Result, result_of
from program_search.settings import Settings
from program_search.user_files import read_primitives

WORK = 8_000_000
"""The budget at effort 1. Here work is counted in millionths of a work unit: about microseconds."""
GLANCE = 25_000
"""The budget of the first look at each view."""
FIRST_ROUND, GROWTH = 100_000, 6
"""The least budget of the first round, and the factor from one round's to the next."""
SHARES = {1: (10,), 2: (7, 3)}
"""Tenths of a round, for one view or two."""
ENOUGH, ENOUGH_GROWTH = 6, 9
"""The search ends at an exact program of so many bits, and so many more after each round."""
NO_LIMIT = 200
"""In bits. A longer program is never the rule of a task."""
USUAL_SIDE, USUAL_EXAMPLES = 30, 12
"""The most that a public task has."""


def search(task: Task, settings: Settings | None = None) -> Result:
    """Finds short programs that give the demonstrations' outputs, and ranks what they make of the tests."""
    if not (isinstance(task, Task) and task.demonstrations and task.test_inputs):
        raise InputError(
            "the search needs a Task with demonstrations and test inputs, as arc_tasks.load gives"
        )
    settings = settings or Settings()
    total = int(settings.effort * WORK)
    language = _language(task, settings, total)
    explorers = [Explorer(problem, language) for problem in problems_of(task)]
    for explorer in explorers:
        if _shortest(explorers) > ENOUGH:
            explorer.look(min(GLANCE, total // (4 + len(explorers))), _shortest(explorers) + SLACK)
    for round, budget in enumerate(_budgets(total - sum(explorer.work for explorer in explorers))):
        if _shortest(explorers) <= ENOUGH + ENOUGH_GROWTH * round:
            break
        chosen = _most_promising(explorers)
        for explorer in set(explorers) - set(chosen):
            explorer.forget()
        for explorer, share in zip(chosen, SHARES[len(chosen)], strict=True):
            explorer.look(budget * share // 10, _shortest(explorers) + SLACK)
    return result_of(task, explorers)


def _language(task: Task, settings: Settings, total: int) -> Language:
    primitives = [*(each for path in settings.primitives for each in read_primitives(path)), *PRIMITIVES]
    if task.longest_side <= USUAL_SIDE and len(task.demonstrations) + len(task.test_inputs) <= USUAL_EXAMPLES:
        return Language(primitives, total // 30)
    # Large, busy grids have so many objects that one way of cutting them up could fill a whole listing.
    return Language(primitives, total // 30, bulkiest=MAX_BYTES // 16)


def _most_promising(explorers: list[Explorer]) -> list[Explorer]:
    """The first, and another if it looks nearly as good or better. The better of the two comes first."""
    first, rival = explorers[0], min(explorers[1:], key=_outlook, default=None)
    if rival is None or _outlook(rival) > _outlook(first) + 12:
        return [first]
    return [rival, first] if 10 * _outlook(rival) < 9 * _outlook(first) else [first, rival]


def _budgets(total: int) -> list[int]:
    budgets = [max(total, 0) * (GROWTH - 1) // GROWTH]
    while budgets[0] >= FIRST_ROUND * GROWTH:
        budgets.insert(0, budgets[0] // GROWTH)
    return budgets


def _shortest(explorers: list[Explorer]) -> int:
    """The bits of the shortest exact program."""
    exact = (each.bits for explorer in explorers for each in explorer.findings if not each.wrong_cells)
    return min(exact, default=NO_LIMIT)


def _outlook(explorer: Explorer) -> int:
    return min((finding.outlook for finding in explorer.findings), default=1 << 30)
