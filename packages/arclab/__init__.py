"""Many runs at once: on cores, GPUs or a cluster, with a store so that none is computed twice.

A `Lab` runs any `Method`; the built-in ones are in `arclab.methods`. Importing this doesn't import torch.
"""

from arclab.compressing.lab import Lab
from arclab.compressing.run import Run
from arclab.compressing.spec import RunSpec, rebuild
from arclab.execution.lab import RunsFailed
from arclab.execution.machine import Compute
from arclab.execution.method import Cost, Learner, Method
from arclab.execution.result import Result

__all__ = ["Compute", "Cost", "Lab", "Learner", "Method", "Result", "Run", "RunSpec", "RunsFailed", "rebuild"]
