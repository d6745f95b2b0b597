"""Random subspaces, evolution strategies and quantisation, for any model or flat vector.

`arc_optim.lightning` runs evolution strategies under a Trainer. Importing this package doesn't load it.
"""

from arc_optim.evolution import Candidate, Evolution, EvolutionSettings, centred_ranks
from arc_optim.packed_models import pack_model, unpack_model
from arc_optim.packing import Unpacked, pack, unpack
from arc_optim.quantisation import quantise
from arc_optim.seeds import generator
from arc_optim.subspace import Subspace, SubspaceModel, step_scale

__all__ = [
    "Candidate",
    "Evolution",
    "EvolutionSettings",
    "Subspace",
    "SubspaceModel",
    "Unpacked",
    "centred_ranks",
    "generator",
    "pack",
    "pack_model",
    "quantise",
    "step_scale",
    "unpack",
    "unpack_model",
]
