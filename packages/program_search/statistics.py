"""What a search tried, and where its work went."""

from collections import Counter
from dataclasses import dataclass, field

from program_search import limits


@dataclass
class Statistics:
    views: int = 0
    rounds: int = 0
    level: int = 0
    """The bits up to which expressions were listed."""
    expressions: int = 0
    """All that were worked out, on all inputs at once."""
    conditions: int = 0
    programs: int = 0
    """Lists of rules, and ways to fill or repair the user's program, that were scored."""
    ticks: Counter[str] = field(default_factory=Counter)

    def add(self, part: "Statistics") -> None:
        """Counts what a part of a look has tried."""
        self.expressions += part.expressions
        self.conditions += part.conditions
        self.programs += part.programs
        self.ticks.update(part.ticks)

    @property
    def work(self) -> dict[str, float]:
        """In work units, by activity."""
        return {activity: ticks / limits.TICKS for activity, ticks in self.ticks.most_common() if ticks}
