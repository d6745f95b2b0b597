"""A small neural cellular automaton, trained on one ARC task at a time, on which to compare losses."""

from grid_automaton.accuracy import Accuracies, accuracies
from grid_automaton.arms import ARMS
from grid_automaton.grids import is_eligible
from grid_automaton.module import GridAutomaton
from grid_automaton.training import Fit, fit

__all__ = ["ARMS", "Accuracies", "Fit", "GridAutomaton", "accuracies", "fit", "is_eligible"]
