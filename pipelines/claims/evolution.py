"""E1 and E2: search against gradient descent."""

from pipelines.claims.finding import NO_RUNS, Finding, verdict
from pipelines.frames import Tables, in_subspace
from pipelines.params.claims import ClaimsParams


def e1(tables: Tables, params: ClaimsParams) -> Finding:
    """No search solves, and on every task the best scores of the two spaces' centres are close."""
    runs = tables["evolution/runs"].query("optimizer == 'es'")
    if runs.empty:
        return NO_RUNS
    small, full = in_subspace(runs), runs[runs.dimension.isna()]
    ratios = small.groupby("task").frozen_score.min() / full.groupby("task").frozen_score.min()
    solved = (runs.solved | runs.frozen_solved).sum()
    measured = {
        "runs_solved": solved,
        "runs_ever_right": runs.ever_right.sum(),
        "lowest_ratio": ratios.min(),
        "highest_ratio": ratios.max(),
        "diverged": runs.diverged.sum(),
    }
    close = ratios.between(1 / params.E1.factor, params.E1.factor).all()
    return Finding(verdict(close and not solved), len(runs), measured)


def e2(tables: Tables, params: ClaimsParams) -> Finding:
    """Adam, at its default step size, solves every task in the directions that were searched."""
    runs = tables["evolution/runs"]
    adam = runs[runs.optimizer == "adam"]
    default = adam[~adam.scaled]
    if default.empty:
        return NO_RUNS
    measured = {
        "tasks_solved": default.solved.sum(),
        "tasks_solved_with_scaled_steps": adam.solved[adam.scaled].sum(),
        "share_of_computation": default.passes.mean() / runs.passes[runs.optimizer == "es"].mean(),
    }
    return Finding(verdict(default.solved.all()), len(default), measured)
