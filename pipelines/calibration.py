"""A run's chance of having solved its task: fitted on the training sample, checked on the evaluation one."""

from dataclasses import asdict

from arc_diagnostics import Calibration, auc
from pipelines.estimates import by_task
from pipelines.frames import Parts, evaluation, plain, read_table, training, write_json
from pipelines.params.claims import ClaimsParams
from pipelines.tables import write_table


def main(params: ClaimsParams, parts: Parts) -> None:
    runs = read_table("baseline/runs", parts["baseline"])
    runs = runs[~runs.diverged]  # the command gives these no chance
    train = training(runs)
    fitted = Calibration.fit(train.confidence, train.distinct, train.solved)
    coefficients = {name: round(value, 4) for name, value in asdict(fitted).items()}

    runs = runs.assign(chance=Calibration(**coefficients).chance(runs.confidence, runs.distinct))
    write_table("calibration/runs", runs[["split", "task", "chance", "solved"]].to_dict("records"))

    check = evaluation(runs)
    area = by_task(params, lambda _, chance, solved: auc(-chance, solved), check, "chance", "solved")
    figures = {
        "steps": runs.steps.max(),
        "fitted_on": len(train),
        "checked_on": len(check),
        "auc": area.value,
        "auc_low": area.low,
        "auc_high": area.high,
        "mean_chance": check.chance.mean(),
        "solve_rate": check.solved.mean(),
        "brier": ((check.chance - check.solved) ** 2).mean(),
        "brier_of_training_rate": ((train.solved.mean() - check.solved) ** 2).mean(),
    }
    found = {name: plain(figure) for name, figure in figures.items()}
    write_json("calibration/fit.json", {"coefficients": coefficients, **found})
