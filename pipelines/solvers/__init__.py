"""How well arclab's own solvers do. No claim rests on these stages."""
