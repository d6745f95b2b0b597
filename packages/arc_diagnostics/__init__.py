"""Diagnostics of a solver's answers, and the statistics that judge them. Only `.metrics` imports torch."""

from arc_diagnostics.answers import distinct_answers, holds, settled_from
from arc_diagnostics.calibration import Calibration
from arc_diagnostics.cells import cell_accuracies, cell_accuracy, error_rates, stuck_share
from arc_diagnostics.checkpoints import Choices, blinks, choose_checkpoints
from arc_diagnostics.ranking import (
    auc,
    competing,
    rank_correlation,
    within_task_auc,
    within_task_rank_correlation,
)
from arc_diagnostics.uncertainty import (
    Estimate,
    bootstrap_by_task,
    paired_difference,
    permutation_p_value,
    wilson,
)

__all__ = [
    "Calibration",
    "Choices",
    "Estimate",
    "auc",
    "blinks",
    "bootstrap_by_task",
    "cell_accuracies",
    "cell_accuracy",
    "choose_checkpoints",
    "competing",
    "distinct_answers",
    "error_rates",
    "holds",
    "paired_difference",
    "permutation_p_value",
    "rank_correlation",
    "settled_from",
    "stuck_share",
    "wilson",
    "within_task_auc",
    "within_task_rank_correlation",
]
