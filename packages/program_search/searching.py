"""The whole search: rounds of growing budgets, shared among a task's most promising views."""

from dataclasses import replace

from arc_tasks import InputError, Task
from program_search import limits
from program_search.by_objects.search import ObjectSearch
from program_search.completing import Completer
from program_search.exploring import Explorer
from program_search.helper import Helper, here
from program_search.primitives import PRIMITIVES
from program_search.problems import Problem, problems_of
from program_search.results import Result, result_of
from program_search.settings import Settings
from program_search.statistics import Statistics
from program_search.translating import turned_back
from program_search.user_files import read_all


def search(task: Task, settings: Settings | None = None, *, cores: int = 1) -> Result:
    """Finds short programs that give the demonstrations' outputs, and ranks what they make of the tests."""
    return Search(task, settings, cores=cores).run()


class Search:
    """A search that keeps its state, so that more effort goes on from less.

    With two `cores` or more, a long search looks at objects in a second process. The result is the same.
    """

    def __init__(self, task: Task, settings: Settings | None = None, *, cores: int = 1) -> None:
        if not (isinstance(task, Task) and task.demonstrations and task.test_inputs):
            raise InputError(
                "the search needs a Task with demonstrations and test inputs, as arc_tasks.load gives"
            )
        self.task, self.settings, self.effort = task, (settings := settings or Settings()), 0.0
        self._form = settings.form_of(task)
        task = self._searched = self._form.task(task)
        own = read_all(settings.primitives)
        known = [*own.values(), *(each for each in PRIMITIVES if each.name not in own)]
        primitives = tuple(each for each in known if each.is_listed and each.name not in settings.without)
        problems = [Problem.of(task)] if "views" in settings.skip else problems_of(task, settings.without)
        self._statistics = Statistics(views=len(problems))
        # A user's primitives stay in this process, where their file has been run.
        is_shared = cores > 1 and settings.effort >= limits.HELPER_FROM and not own
        objects = ObjectSearch(primitives, settings)
        shared = (primitives, settings, self._statistics, Helper(objects) if is_shared else here(objects))
        self._explorers = [Explorer(each, *shared) for each in problems]
        self._completer = None
        if start := settings.program:
            self._completer = Completer(start, Explorer(Problem.of(task), *shared))

    def run(self, effort: float | None = None) -> Result:
        """Goes on to this effort in all, by default that of the settings."""
        effort = self.settings.effort if effort is None else replace(self.settings, effort=effort).effort
        if not self.effort:
            glance = min(limits.GLANCE, int(effort * limits.TICKS) // (limits.GLANCES + len(self._explorers)))
            self._complete(glance)
            for explorer in self._explorers:
                if not self._has_enough:
                    explorer.look(glance, self._shortest + limits.SLACK)
        for end in (
            end for end in (*(each for each in limits.ROUNDS if each < effort), effort) if end > self.effort
        ):
            if self._has_enough:
                break
            self._round(int((end - self.effort) * limits.TICKS))
            self.effort = end
        self.effort = max(self.effort, effort)
        result = result_of(
            self._searched, self._all, self._statistics, habits="habits" not in self.settings.skip
        )
        return turned_back(result, self._form, self.task)

    def _round(self, budget: int) -> None:
        self._statistics.rounds += 1
        self._complete(budget)
        chosen = self._most_promising()
        for explorer in set(self._explorers) - set(chosen):
            explorer.forget()
        for explorer, share in chosen.items():
            explorer.look(int(budget * share), self._shortest + limits.SLACK)

    def _complete(self, budget: int) -> None:
        if self._completer:
            self._completer.look(budget)

    def _most_promising(self) -> dict[Explorer, float]:
        """The first view, and another if it looks nearly as good or better, each with its share."""
        first, rival = self._explorers[0], min(self._explorers[1:], key=_outlook, default=None)
        if rival is None or _outlook(rival) > _outlook(first) + limits.RIVAL_BITS:
            return {first: 1}
        leader, other = (
            (rival, first) if _outlook(rival) < limits.RIVAL_LEAD * _outlook(first) else (first, rival)
        )
        return {leader: limits.LEADER_SHARE, other: 1 - limits.LEADER_SHARE}

    @property
    def _all(self) -> list[Explorer]:
        return self._explorers + ([self._completer.explorer] if self._completer else [])

    @property
    def _has_enough(self) -> bool:
        further = max(len(self.task.demonstrations) - limits.USUAL_DEMONSTRATIONS, 0) * bool(self.effort)
        rounds = sum(end <= self.effort for end in limits.ROUNDS)
        return self._shortest <= limits.ENOUGH[rounds] + limits.FURTHER_DEMONSTRATION * min(further, 3)

    @property
    def _shortest(self) -> int:
        """The bits of the shortest exact program."""
        exact = (each.bits for explorer in self._all for each in explorer.findings if not each.wrong_cells)
        return min(exact, default=limits.LONGEST_PROGRAM)


def _outlook(explorer: Explorer) -> float:
    return min((finding.outlook for finding in explorer.findings), default=1 << 30)
