"""The whole search: rounds of growing budgets, shared among a task's most promising views."""

from arc_tasks import Task
from program_search.exploring import Explorer
from program_search.language import read_primitives
from program_search.primitives import PRIMITIVES
from program_search.problems import problems_of
from program_search.results import Result, result_of
from program_search.settings import Settings

WORK = 6_000_000
"""The budget at effort 1. A unit is about a microsecond."""
FIRST_ROUND, GROWTH = 60_000, 5
NO_LIMIT = 200
"""In bits. A longer program is never the rule of a task."""


def search(task: Task, settings: Settings | None = None) -> Result:
    """Finds short programs that give the demonstrations' outputs, and ranks what they make of the tests."""
    settings = settings or Settings()
    primitives = [*(each for path in settings.primitives for each in read_primitives(path)), *PRIMITIVES]
    explorers = [Explorer(problem, primitives) for problem in problems_of(task)]
    budgets = _budgets(int(settings.effort * WORK))
    for round, budget in enumerate(budgets):
        chosen = explorers if round == 0 else sorted(explorers, key=_outlook)[:3]
        shares = [3, 1, 1][: len(chosen)] if round else [2] + [1] * (len(chosen) - 1)
        for explorer, share in zip(chosen, shares, strict=True):
            explorer.look(max(budget * share // sum(shares), FIRST_ROUND // 3), _shortest(explorers) + 4)
        if _shortest(explorers) <= 12 + 8 * round:
            break
    return result_of(task, explorers)


def _budgets(total: int) -> list[int]:
    budgets = [total * (GROWTH - 1) // GROWTH]
    while budgets[0] >= FIRST_ROUND * GROWTH:
        budgets.insert(0, budgets[0] // GROWTH)
    return budgets


def _shortest(explorers: list[Explorer]) -> int:
    """The bits of the shortest exact program."""
    exact = (each.bits for explorer in explorers for each in explorer.findings if not each.wrong_cells)
    return min(exact, default=NO_LIMIT)


def _outlook(explorer: Explorer) -> int:
    return min((finding.outlook for finding in explorer.findings), default=1 << 30)
