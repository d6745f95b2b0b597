"""R1 and T1: whether another loss does better than cross-entropy."""

from collections.abc import Mapping
from typing import Any

from pipelines.report.drawing import GREY, estimates, label, panels
from pipelines.report.sections import Evidence, Section, headline, listed, number, table


def replica(evidence: Evidence) -> Section:
    runs = evidence.tables["replica/runs"]
    arms = list(runs.arm.unique())
    figure, [axes] = panels(1, height=3.4)
    axes.axvline(0, color=GREY, linestyle=":")
    gains = {_words(arm): "gain" if arm == "circular" else f"{arm}_gain" for arm in arms if arm != "one_hot"}
    estimates(axes, evidence.claims["R1"], gains, scale=100)
    label(axes, "", "gain over one-hot targets in changed test cells right (percentage points)")

    method = (
        "Replica targets give each colour several output classes in place of one. The source names no model, "
        "data or split, so the idea is tested on a model of our own. A small cellular automaton is trained "
        f"from scratch on each of {runs.task.nunique()} tasks whose outputs have the size of their inputs, "
        f"on {runs.seed.nunique()} seeds, with {len(arms)} "
        "[kinds of target](../docs/losses.md#comparing-the-losses-on-an-automaton). Each kind uses the "
        "learning rate that got the most changed test cells right on other tasks. A *changed* cell differs "
        "between input and output."
    )
    title = evidence.if_measured(
        "R1",
        f"Circular replica targets {_effect(evidence.claims['R1'])} one-hot targets: "
        "{gain!i:+.1p} points of changed cells right, over {n} tasks.",
    )
    columns = {"demonstration grids right": "demonstration_grids", "test grids right": "test_grids"}
    columns |= {"changed test cells right": "test_changed_cells"}
    rates = runs.groupby("arm").learning_rate.first()
    rows = [
        [
            _words(arm),
            number(rates[arm]),
            *(evidence.measured("R1", f"{{{arm}_{name}:.1%}}") for name in columns.values()),
        ]
        for arm in arms
    ]
    findings = [
        f"Each share is a mean over {len(runs) // len(arms)} runs, one for each task and seed.",
        table(["target", "learning rate", *columns], rows),
    ]
    return Section(
        "Replica losses", ("R1",), "replica", method, figure, headline(title), "\n\n".join(findings)
    )


def wrong_token(evidence: Evidence) -> Section:
    runs, search, claim = (
        evidence.tables["qwen_adapt/runs"],
        evidence.tables["qwen_search/runs"],
        evidence.claims["T1"],
    )
    [model], arms = evidence.tables["qwen_pretrain/run"].itertuples(), list(runs.arm.unique())
    figure, row = panels(3, height=3.8, sharey=True)
    others = [arm for arm in arms if arm not in ("copy", "cross_entropy")]
    gains = (
        ("Tasks solved in two attempts", "top_two", 100, "percentage points"),
        ("Changed cells right", "changed_cells", 100, "percentage points"),
        ("True answer's log-likelihood", "log_likelihood", 1, "nats a token"),
    )
    for axes, (panel, name, scale, unit) in zip(row, gains, strict=True):
        axes.axvline(0, color=GREY, linestyle=":")
        estimates(axes, claim, {_words(arm): f"{arm}_{name}_gain" for arm in others}, scale=scale)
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
    if claim["verdict"] == "not run at this scale":
        method = f"**This is a small-scale result. T1 itself was not run at this scale.** {method}"
    counts = {"solved by any candidate": "any", "by a greedy or likely one": "cutoff"}
    counts |= {"by the shortlist": "best", "by the top two": "top_two"}
    means = {"cells right": "cell_accuracy:.1%", "changed cells right": "changed_cells:.1%"}
    means |= {"log-likelihood (nats a token)": "log_likelihood:.3f"}
    rows = [
        [
            _words(arm),
            *(evidence.measured("T1", f"{{{arm}_{name}}} of {{n}}") for name in counts.values()),
            *(evidence.measured("T1", f"{{{arm}_{name}}}") for name in means.values()),
        ]
        for arm in arms
    ]
    title = evidence.if_measured(
        "T1",
        "A model of {parameters:,} parameters solves {wrong_token_top_two} of {n} tasks with the wrong-token "
        "loss, and {cross_entropy_top_two} with cross-entropy.",
    )
    findings = [
        evidence.measured(
            "T1",
            "On the development tasks, adaptation changes the share of changed cells right by "
            "{development_changed_cells_gain!i:+.1p} points, and the true answer's log-likelihood by "
            "{development_log_likelihood_gain!i:+.2f} nats a token. ",
        )
        + (
            ""
            if claim["measured"]["adaptation_helps"]
            else "**That is no clear gain, so the losses can't be told apart.** "
        )
        + "The first four columns count solved held-out tasks, and the others are means over those tasks. "
        "A *likely* candidate is above the search's probability cutoff, and the *shortlist* is the best few "
        "after rescoring. `copy` answers with the input grid, and `unadapted` is the pretrained model.",
        table(["method", *counts, *means], rows),
    ]
    text = "\n\n".join(findings)
    return Section("The wrong-token loss", ("T1",), "qwen_adapt", method, figure, headline(title), text)


def _effect(claim: Mapping[str, Any]) -> str:
    low, high = (claim["interval"] or {}).get("gain", (0, 0))
    return "beat" if low > 0 else "do worse than" if high < 0 else "show no clear gain over"


def _words(arm: str) -> str:
    return arm.replace("_", " ")
