"""Many runs at once: on cores, GPUs or a cluster, with a store so that none is computed twice.

`Lab` runs CompressARC, and `arclab.adapting` has the same for language models.
Importing this package doesn't import torch.
"""

from arclab.compressing.lab import Lab
from arclab.compressing.run import Run
from arclab.compressing.spec import RunSpec, rebuild
from arclab.execution.compute import Compute
from arclab.execution.lab import RunsFailed

__all__ = ["Compute", "Lab", "Run", "RunSpec", "RunsFailed", "rebuild"]
