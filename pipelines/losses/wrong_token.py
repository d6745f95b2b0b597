"""T1: the wrong-token loss against cross-entropy, on a pretrained language model."""

import pandas as pd

from pipelines.losses.loss_gains import content, gains
from pipelines.losses.qwen import Comparison, ModelName
from pipelines.losses.qwen_measures import compare_losses
from pipelines.report.findings import Evidence, Finding, Plan, claim, some
from pipelines.report.sections import Content, section
from pipelines.tables import write_table
from pipelines.tracked import TrackedLab


class Params(Comparison):
    model: ModelName


def main(params: Params, lab: TrackedLab, part: str) -> None:
    rows = compare_losses(params, lab, params.model, part, "wrong_token_search/runs")
    write_table("wrong_token/runs", [{"model": params.model, **row} for row in rows], part=part)


def of_one_model(evidence: Evidence) -> pd.DataFrame:
    """After the model is changed, some parts have yet to run again."""
    runs = some(evidence["wrong_token/runs"])
    return runs[runs.model == runs.model.iloc[0]]


@claim(
    "The wrong-token loss solves more tasks than cross-entropy",
    published="{wrong_token} of {tasks} ARC-AGI-2 evaluation tasks solved, against {cross_entropy} with "
    "cross-entropy, by Qwen3-0.6B",
    measured="{wrong_token} of {n} tasks solved against {cross_entropy}, by `{model}`: a gain of "
    "{gain!i:+.0p} points. The true test outputs' log-likelihood, or minus their loss, changes by "
    "{log_likelihood_gain!i:+.3f} nats a token. The verdict is on this model and these tasks",
    rule="the gain in tasks solved with two attempts",
    form="+.0p",
    advice=(
        "Adapt with the wrong-token loss.",
        "Keep cross-entropy, unless a paired run on your own model says otherwise.",
    ),
)
def t1(evidence: Evidence, plan: Plan) -> Finding:
    runs = of_one_model(evidence)
    found, solved = gains(evidence, runs, "wrong_token"), runs.groupby("arm").solved_top_two.sum()
    measured = {"gain": found["solved_top_two"], "log_likelihood_gain": found["log_likelihood"]}
    return plan.judge({**measured, **solved[["wrong_token", "cross_entropy"]], "model": runs.model.iloc[0]})


@section("The wrong-token loss", "T1")
def wrong_token(evidence: Evidence) -> Content:
    runs = of_one_model(evidence)
    about = (
        "The wrong-token loss gives extra weight to the tokens that a language model gets wrong. The model "
        f"is `{runs.model.iloc[0]}`, with its vocabulary cut down to the grid tokens."
    )
    return content(evidence, runs, evidence["wrong_token_search/runs"], about)
