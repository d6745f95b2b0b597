"""Many runs at once: on cores, GPUs or a cluster, with a store so that none is computed twice.

A `Lab` runs any `Method`; the built-in ones are in `arclab.methods`. Names load on first use.
"""

from typing import TYPE_CHECKING

import lazy_loader

if TYPE_CHECKING:
    from arclab.execution.lab import Lab, RunsFailed
    from arclab.execution.method import Cost, Learner, Method
    from arclab.execution.records import Run
    from arclab.execution.result import Result
    from arclab.execution.workers import Compute
    from arclab.methods import RunSpec, rebuild

__getattr__, _, _ = lazy_loader.attach(
    __name__,
    submod_attrs={
        "execution.lab": ["Lab", "RunsFailed"],
        "execution.method": ["Cost", "Learner", "Method"],
        "execution.records": ["Run"],
        "execution.result": ["Result"],
        "execution.workers": ["Compute"],
        "methods": ["RunSpec", "rebuild"],  # a spec finds its method among those that are loaded
    },
)

__all__ = ["Compute", "Cost", "Lab", "Learner", "Method", "Result", "Run", "RunSpec", "RunsFailed", "rebuild"]
