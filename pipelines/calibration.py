"""A run's chance of having solved its task: fitted on the training sample, checked on the evaluation one."""

from dataclasses import asdict

from arc_diagnostics import Calibration, auc, bootstrap_by_task
from pipelines.frames import Parts, plain, read_table, write_json
from pipelines.params.claims import ClaimsParams
from pipelines.tables import write_table

FORMAT = 1


def main(params: ClaimsParams, parts: Parts) -> None:
    runs = read_table("baseline/runs", parts["baseline"])
    runs = runs[~runs.diverged]  # the command gives these no chance
    train = runs[runs.split == "arc1/train"]
    fitted = Calibration.fit(train.confidence, train.distinct, train.solved)
    coefficients = {name: round(value, 4) for name, value in asdict(fitted).items()}

    runs = runs.assign(chance=Calibration(**coefficients).chance(runs.confidence, runs.distinct))
    write_table("calibration/runs", runs[["split", "task", "chance", "solved"]].to_dict("records"))

    check = runs[runs.split == "arc1/eval"]
    area = bootstrap_by_task(
        lambda _, chance, solved: auc(-chance, solved),
        *(check.task, check.chance, check.solved),
        seed=params.seed,
        resamples=params.resamples,
        confidence=params.confidence,
    )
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
    write_json("calibration/fit.json", {"format": FORMAT, "coefficients": coefficients, **found})
