"""What every solver answers with: ranked candidates for each test input."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from typing import Any

from arc_tasks import markup
from arc_tasks.checks import Grid, any_list, parse_answer, parse_grid, plain
from arc_tasks.errors import InputError, counted
from arc_tasks.task import Attempts, Task

Evidence = Mapping[str, float | int | str | bool]
"""Named facts that need no answer key, such as a program's length."""


@dataclass(frozen=True)
class Candidate:
    grid: Grid
    weight: float = 1.0
    """The share of its belief, from 0 to 1, that the solver puts on this grid. It isn't calibrated."""
    evidence: Evidence = field(default_factory=dict)

    def __post_init__(self) -> None:
        object.__setattr__(self, "grid", parse_grid(self.grid, "a candidate's grid"))
        object.__setattr__(self, "weight", float(self.weight))
        object.__setattr__(self, "evidence", {name: plain(fact) for name, fact in self.evidence.items()})


@dataclass(frozen=True)
class Prediction:
    """For each test input, one candidate or more, the best first.

    >>> one, two = ((1,),), ((2,),)
    >>> prediction = Prediction([[Candidate(one, 0.7), Candidate(two, 0.2)]])
    >>> prediction.attempts == ((one, two),), prediction.solves([two], within=1), prediction.solves([two])
    (True, False, True)
    """

    candidates: Sequence[Sequence[Candidate]]
    evidence: Evidence = field(default_factory=dict)
    """About the run as a whole."""
    support: float = 1.0
    """How much this prediction counts when it is pooled with others."""
    joint: bool = False
    """Whether the n-th candidates of all test inputs are one answer, which was ranked as a whole."""

    def __post_init__(self) -> None:
        columns = tuple(
            tuple(any_list(each, "a test input's entry", "candidates")) for each in self.candidates
        )
        if not all(isinstance(each, Candidate) for ranked in columns for each in ranked):
            raise InputError("a prediction needs a list of Candidate(grid, weight) for each test input")
        object.__setattr__(self, "candidates", columns)
        object.__setattr__(self, "evidence", {name: plain(fact) for name, fact in self.evidence.items()})
        object.__setattr__(self, "support", float(self.support))

    @classmethod
    def blank(cls, task: Task) -> "Prediction":
        """No answer yet: black grids of the inputs' sizes, which count for nothing in a pool."""
        grids = (((0,) * len(grid[0]),) * len(grid) for grid in task.test_inputs)
        return cls(tuple((Candidate(grid, 0.0),) for grid in grids), support=0.0)

    @classmethod
    def pool(cls, predictions: "Iterable[Prediction]") -> "Prediction":
        """Of several runs on one task. A grid's weight is its mean over them, weighted by their support.

        A tie goes to the grid that was given first. A grid keeps the evidence of the run that gave it most.
        """
        predictions = list(predictions)
        if len({len(prediction.candidates) for prediction in predictions}) != 1:
            raise InputError("a pool needs one prediction or more, all for the same test inputs")
        voters = [prediction for prediction in predictions if prediction.support] or predictions[:1]
        if len(voters) == 1:
            return voters[0]
        joint, tests = all(voter.joint for voter in voters), range(len(voters[0].candidates))
        groups = [tests] if joint else [[test] for test in tests]
        ranked = tuple(column for group in groups for column in _pool(voters, group))
        return cls(ranked, support=sum(voter.support for voter in voters), joint=joint)

    @property
    def attempts(self) -> tuple[Attempts, ...]:
        """The best two grids for each test input. An only candidate is given twice."""
        return tuple((ranked[0].grid, ranked[:2][-1].grid) for ranked in self.candidates)

    def ranks(self, answer: Sequence[Grid]) -> tuple[int | None, ...]:
        """Where each test input's true output is among its candidates, counted from 1."""
        if len(answer := parse_answer(answer)) != len(self.candidates):
            given, needed = counted(len(answer), "grid"), counted(len(self.candidates), "test input")
            raise InputError(f"the answer has {given}, but the prediction is for {needed}")
        return tuple(
            next((rank for rank, candidate in enumerate(ranked, 1) if candidate.grid == truth), None)
            for ranked, truth in zip(self.candidates, answer, strict=True)
        )

    def solves(self, answer: Sequence[Grid], *, within: int = 2) -> bool:
        """Pass@n: whether every true output is among the first `within` candidates."""
        return all(rank is not None and rank <= within for rank in self.ranks(answer))

    def best(self, count: int) -> "Prediction":
        if count < 1:
            raise InputError(f"count must be at least 1, not {count}")
        return replace(self, candidates=tuple(ranked[:count] for ranked in self.candidates))

    def changed(self, change: Callable[[Grid], Grid]) -> "Prediction":
        """With each candidate's grid changed."""
        columns = ([replace(each, grid=change(each.grid)) for each in ranked] for ranked in self.candidates)
        return replace(self, candidates=tuple(columns))

    def to_json(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def from_json(cls, data: Mapping[str, Any]) -> "Prediction":
        """The inverse of `to_json`."""
        candidates = [[Candidate(**each) for each in ranked] for ranked in data["candidates"]]
        return cls(candidates, data["evidence"], data["support"], data["joint"])

    def figures(
        self, test: int, places: Iterable[int], weight_name: str, truth: Grid | None = None
    ) -> list[str]:
        """HTML for each of these places, from 0, among one test input's candidates."""
        return [
            markup.figure(
                (candidate := self.candidates[test][n]).grid,
                f"{'Attempt' if n < 2 else 'Candidate'} {n + 1}",
                truth,
                markup.facts({weight_name: markup.share(candidate.weight)})
                + markup.facts(candidate.evidence),
                of="in the test",
            )
            for n in places
            if n < len(self.candidates[test])
        ]

    def _repr_html_(self, weight_name: str = "weight") -> str:
        """The best four for each test input."""
        return markup.facts(self.evidence) + "".join(
            f"<p><b>Test {test + 1}</b></p>{markup.row(self.figures(test, range(4), weight_name))}"
            for test in range(len(self.candidates))
        )


def _pool(voters: Sequence[Prediction], tests: Sequence[int]) -> Iterator[tuple[Candidate, ...]]:
    """The pooled candidates of each of these test inputs, which are ranked together."""
    support = sum(voter.support for voter in voters)
    votes: dict[tuple[Grid, ...], list[tuple[float, tuple[Candidate, ...]]]] = {}
    for voter in voters:
        for answer in zip(*(voter.candidates[test] for test in tests), strict=True):
            vote = answer[0].weight * voter.support / support
            votes.setdefault(tuple(candidate.grid for candidate in answer), []).append((vote, answer))
    pooled = []
    for given in votes.values():
        weight, (_, strongest) = sum(vote for vote, _ in given), max(given, key=lambda each: each[0])
        pooled.append([replace(candidate, weight=weight) for candidate in strongest])
    return zip(*sorted(pooled, key=lambda answer: -answer[0].weight), strict=True)
