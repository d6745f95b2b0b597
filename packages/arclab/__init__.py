"""Many runs at once: on cores, GPUs or a cluster, with a store so that none is computed twice.

Importing this package doesn't import torch.
"""

from arclab.compute import Compute
from arclab.lab import Lab, RunsFailed
from arclab.run import Run
from arclab.spec import RunSpec, rebuild

__all__ = ["Compute", "Lab", "Run", "RunSpec", "RunsFailed", "rebuild"]
