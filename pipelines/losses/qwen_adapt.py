"""T1, last: the losses on held-out tasks. Data, order, seeds, settings and decoding are the same for all."""

from dataclasses import replace
from typing import Any

from arc_diagnostics import Estimate
from arc_tasks.settings import Count, Number
from pipelines.losses.qwen import Params, draw_tasks
from pipelines.losses.qwen_measures import compare
from pipelines.report.drawing import GREY, estimates, label, panels
from pipelines.report.findings import Evidence, Finding, claim
from pipelines.report.sections import Content, listed, section, side, table
from pipelines.tables import read_json, read_rows, write_table
from pipelines.tracked import TrackedLab

SOLVED = ("solved_any", "solved_cutoff", "solved_best", "solved_top_two")
SHARES = ("cell_accuracy", "changed_cells", "log_likelihood")


def main(params: Params, lab: TrackedLab, part: str) -> None:
    tasks = draw_tasks(params.tasks)[0][params.parts.index(part) :: len(params.parts)]
    settings = params.searched(next(r["arm"] for r in read_rows("qwen_search/runs") if r["chosen"] == "True"))
    arms = {str(loss): replace(settings, loss=loss) for loss in params.losses}
    rows = compare(lab, params.tasks.held_out.split, tasks, arms, settings)
    write_table("qwen_adapt/runs", rows, part=part)


@claim(
    "The wrong-token loss solves more tasks than cross-entropy",
    published="{wrong_token_top_two} of {tasks} tasks solved, against {cross_entropy_top_two} with "
    "cross-entropy, by `{start}`",
    measured="{wrong_token_top_two} of {n} tasks solved, against {cross_entropy_top_two} with "
    "cross-entropy, by a model of {parameters:,} parameters",
    intervals="difference {gain:+.0p} points",
    rule="the interval of the wrong-token loss's gain over cross-entropy, in tasks solved with two "
    "attempts, is above {above}. Only `{start}` on {tasks} tasks of `{split}` gets a verdict",
)
def t1(evidence: Evidence, above: Number, start: str, split: str, tasks: Count) -> Finding:
    runs, search = evidence["qwen_adapt/runs"], evidence["qwen_search/runs"]
    if runs.empty:
        return Finding("not run at this scale")
    [model] = evidence["qwen_pretrain/run"].itertuples()
    arms = [arm for arm in runs.arm.unique() if arm != "cross_entropy"]
    names = {column: column.removeprefix("solved_") for column in (*SOLVED, *SHARES)}
    gains = {f"{arm}_{names[c]}_gain": _gain(evidence, runs, c, arm) for arm in arms for c in names}
    by_arm, chosen = runs.groupby("arm", sort=False), search.arm[search.chosen].iloc[0]
    counts = {f"{arm}_{names[column]}": n for column in SOLVED for arm, n in by_arm[column].sum().items()}
    means = {f"{arm}_{name}": mean for name in SHARES for arm, mean in by_arm[name].mean().items()}
    tuning = {f"development_{c}_gain": _gain(evidence, search, c, chosen, "unadapted") for c in SHARES}
    gain = gains["wrong_token_top_two_gain"]
    helps = bool(tuning["development_changed_cells_gain"].above(0))
    measured = {"gain": gain, "parameters": model.parameters, "adaptation_helps": helps}
    measured |= tuning | counts | means | gains
    at_scale = (model.start, *runs.split.unique(), gain.n) == (start, split, tasks)
    return Finding(gain.above(above) if at_scale else "not run at this scale", gain.n, measured)


def _gain(evidence: Evidence, runs: Any, column: str, arm: str, other: str = "cross_entropy") -> Estimate:
    """Over the tasks on which both have a figure: a copy has no likelihood, and some tasks change no cell."""
    pairs = runs.pivot(index="task", columns="arm", values=column)[[arm, other]].astype(float).dropna()
    return evidence.paired_gain(pairs.reset_index(), arm, other)


@section("The wrong-token loss", "T1")
def wrong_token(evidence: Evidence) -> Content:
    runs, search = evidence["qwen_adapt/runs"], evidence["qwen_search/runs"]
    [model], arms = evidence["qwen_pretrain/run"].itertuples(), list(runs.arm.unique())
    figure, row = panels(3, height=3.8, sharey=True)
    others = [arm for arm in arms if arm not in ("copy", "cross_entropy")]
    gains = (
        ("Tasks solved in two attempts", "top_two", 100, "percentage points"),
        ("Changed cells right", "changed_cells", 100, "percentage points"),
        ("True answer's log-likelihood", "log_likelihood", 1, "nats a token"),
    )
    for axes, (panel, name, scale, unit) in zip(row, gains, strict=True):
        axes.axvline(0, color=GREY, linestyle=":")
        estimates(axes, "T1", {arm.replace("_", " "): f"{arm}_{name}_gain" for arm in others}, scale=scale)
        label(axes, panel, f"gain over cross-entropy\n({unit})")

    method = (
        "The wrong-token loss gives extra weight to the tokens that a language model gets wrong. "
        f"A Qwen3 of {model.parameters:,} parameters is pretrained for {model.steps:,} steps on "
        f"{model.tasks} tasks. A fresh LoRA is then adapted to each of {runs.task.nunique()} held-out tasks "
        f"of {listed(runs.split.unique())}, with the same data, order, seeds and decoding under every loss. "
        f"The adaptation settings, named {listed(search.arm[search.chosen].unique())}, got the most changed "
        f"cells right of the {search.arm.nunique() - 2} tried under cross-entropy on {search.task.nunique()} "
        "development tasks. The pretraining, development and held-out tasks share no example."
    )
    if read_json("claims.json")["T1"]["verdict"] == "not run at this scale":
        method = f"**This is a small-scale result. T1 itself was not run at this scale.** {method}"
    counts = {"solved by any candidate": "any", "by a greedy or likely one": "cutoff"}
    counts |= {"by the shortlist": "best", "by the top two": "top_two"}
    means = {"cells right": "cell_accuracy:.1%", "changed cells right": "changed_cells:.1%"}
    means |= {"log-likelihood (nats a token)": "log_likelihood:.3f"}
    rows = [
        [arm.replace("_", " "), *(f"{{T1.{arm}_{name}}} of {{T1.n}}" for name in counts.values())]
        + [f"{{T1.{arm}_{name}}}" for name in means.values()]
        for arm in arms
    ]
    doubt = "**That is no clear gain, so the losses can't be told apart.** "
    return Content(
        figure,
        method,
        headline="A model of {T1.parameters:,} parameters solves {T1.wrong_token_top_two} of {T1.n} tasks "
        "with the wrong-token loss, and {T1.cross_entropy_top_two} with cross-entropy.",
        findings="On the development tasks, adaptation changes the share of changed cells right by "
        "{T1.development_changed_cells_gain!i:+.1p} points, and the true answer's log-likelihood by "
        "{T1.development_log_likelihood_gain!i:+.2f} nats a token. "
        + side("T1", "development_changed_cells_gain", "", doubt, doubt)
        + "The first four columns count solved held-out tasks, and the others are means over those tasks. A "
        "*likely* candidate is above the search's probability cutoff, and the *shortlist* is the best few "
        "after rescoring. `copy` answers with the input grid, and `unadapted` is the pretrained model.\n\n"
        + table(["method", *counts, *means], rows),
    )
