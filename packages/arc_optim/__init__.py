"""Random subspaces, evolution strategies and quantisation, for any model or flat vector."""

from arc_optim.seeds import generator

__all__ = ["generator"]
