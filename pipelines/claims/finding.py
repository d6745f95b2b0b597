"""What a claim's rule gives, and how `claims.json` holds it."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np

from arc_diagnostics import Estimate
from pipelines.frames import plain

Verdict = Literal["reproduced", "not reproduced", "inconclusive", "not run at this scale"]


@dataclass(frozen=True)
class Finding:
    verdict: Verdict
    n: int = 0
    measured: Mapping[str, Any] = field(default_factory=dict)
    """Figures by name, the headline first. An `Estimate` brings its interval."""

    def to_json(self) -> dict[str, Any]:
        figures = self.measured.items()
        measured = {name: plain(f.value if isinstance(f, Estimate) else f) for name, f in figures}
        intervals = {
            name: [plain(f.low), plain(f.high)]
            for name, f in figures
            if isinstance(f, Estimate) and not math.isnan(f.low)
        }
        return {
            "measured": measured or None,
            "interval": intervals or None,
            "n": int(self.n),
            "verdict": self.verdict,
        }


NO_RUNS = Finding("inconclusive")


def verdict(met: bool | np.bool_ | None) -> Verdict:
    return "inconclusive" if met is None else "reproduced" if met else "not reproduced"
