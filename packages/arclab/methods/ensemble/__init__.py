"""The program search and the conditioned solver, under one budget.

settings.py   the budgets
method.py     its cost, and the order in which a batch's tasks get their turns
run.py        what is done for one task, and when it stops
evidence.py   both solvers' candidates, with what speaks for each
chance.py     from that evidence to a chance of being right
"""

from arclab.methods.ensemble.method import EnsembleMethod

__all__ = ["EnsembleMethod"]
